import json

import pytest
from click.testing import CliRunner

from lab import __main__ as command
from lab.recorder import write_table


@pytest.mark.parametrize(
    ("options", "recorded"),
    [([], ["failover-01"]), (["--replace"], ["failover-00", "failover-01"])],
)
def test_recordings_in_the_cache_are_kept(tmp_path, monkeypatch, options, recorded):
    folder, calls = tmp_path / "idsd/lab/train-2", []
    folder.mkdir(parents=True)
    (folder / "failover-00.json").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("os.geteuid", lambda: 0)
    monkeypatch.setattr(command, "record_all", lambda *arguments: calls.append(arguments))
    CliRunner().invoke(command.record, ["--seed", "2", "--only", "failover-0[01]", *options])
    ((takes, _, out, _),) = calls
    assert ([take.name for take in takes], out) == (recorded, folder)


def test_an_empty_cache_gives_no_table(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    result = CliRunner().invoke(command.table, ["--out", tmp_path / "table"])
    assert "has no recordings" in result.output
    assert not (tmp_path / "table").exists()


def test_a_forger_is_listed_by_kind_address_and_mac(tmp_path):
    mac = "02:00:00:00:01:05"
    attack = {"class": "r2l", "kind": "spoofing", "attackers": ["10.0.0.5/32"], "mac": mac}
    label = {"family": "forgery", "attacks": [attack | {"victims": ["10.0.0.0/24"]}]}
    (tmp_path / "forgery-00.json").write_text(json.dumps(label))
    write_table(tmp_path)
    row = (tmp_path / "traffic.tsv").read_text().splitlines()[1]
    assert row.split("\t") == ["forgery-00.pcap.gz", "spoofing", f"10.0.0.5|{mac}", "-", "forgery"]
