import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from idsd.capture.files import FileSource
from idsd.detect.model import load_model
from idsd.detect.verdicts import DOS, NORMAL, PROBE
from idsd.service.pipeline import Pipeline
from idsd.training.default.corpus import read_samples, sample_of, write_samples
from idsd.training.default.detectors import NAMES
from idsd.training.default.recipe import Rows
from idsd.training.default.recordings import UNKNOWN, Recording
from tests.packets import CLIENT, SERVER, merged, port_scan, syn_flood, web_visit, write_pcap

ROOT = Path(__file__).parents[3]
LAB_TABLE = ROOT / "lab/tables/train.csv.xz"


def recording(path, packets, expect, attacker="-", victim="-"):
    return Recording(write_pcap(path, packets), expect, attacker, victim, "lab", may_train=True)


def test_only_the_attackers_connections_are_labelled(tmp_path):
    packets = merged(port_scan(ports=range(50)), web_visit("10.0.0.7"))
    scan = recording(tmp_path / "scan.pcap", packets, "probe", CLIENT, SERVER)
    assert sorted(scan.truth(scan.records())) == [PROBE] * 50 + [UNKNOWN]


def test_a_sample_is_small_keeps_the_peak_and_survives_the_table(tmp_path):
    flood = recording(tmp_path / "flood-00.pcap", syn_flood(count=1500), "dos", victim=SERVER)
    sample = sample_of(flood)
    write_samples([sample], tmp_path / "table.csv.xz")
    (read,) = read_samples(tmp_path / "table.csv.xz")
    assert (read.name, set(read.classes)) == ("flood-00", {DOS})
    assert len(read.classes) < 300
    assert read.attributes.max() > 1200
    model = load_model("default")
    assert (model.judge(read.attributes).classes == model.judge(sample.attributes).classes).all()


def test_a_take_and_its_copies_are_never_split():
    samples = read_samples(LAB_TABLE)
    origins = {sample.name: sample.origin for sample in samples}
    copies = [name for name in origins if name.endswith(("-oneway", "-midstream"))]
    assert copies
    assert all(origins[name] == name.rpartition("-")[0] for name in copies)
    for seen, held in Rows.of(samples).folds():
        assert not set(seen.origins) & set(held.origins)


def test_no_judge_of_the_shipped_model_reads_the_service():
    assert set(load_model("default").attributes) == set(NAMES) - {"service"}


def test_the_documented_command_rebuilds_the_shipped_model(public_data, tmp_path):
    command = [
        sys.executable,
        "-m",
        "idsd.training.default",
        public_data,
        "--out",
        tmp_path / "new",
    ]
    subprocess.run(command, check=True, cwd=ROOT)
    rows = Rows.of(read_samples(LAB_TABLE))
    rebuilt, shipped = (
        load_model(name).judge(rows.attributes) for name in (tmp_path / "new", "default")
    )
    assert np.mean(rebuilt.classes == shipped.classes) > 0.995
    assert np.mean(rebuilt.classes[rows.classes == NORMAL] != NORMAL) < 0.01


@pytest.mark.parametrize("name", ["darpa98.tcpdump.gz", "westermo.pcap.gz"])
def test_mixed_captures_show_scans_and_guessing_from_the_attacker_alone(name, public_data):
    attacker = "192.168.1.30" if "darpa" in name else "198.18.134.99"
    found = incidents(public_data / "mixed" / name)
    assert {(each.kdd_class, each.attacker.address) for each in found} == {
        ("probe", attacker),
        ("r2l", attacker),
    }
    assert any(each.signature == "Port scan" and each.counts.ports >= 15 for each in found)
    assert sum(each.kind == "password_guessing" for each in found) == 1


def test_a_day_on_the_open_internet_ranks_the_heavy_guessers_above_the_noise(public_data):
    found = incidents(public_data / "mixed/exposed-server.conn.log.gz")
    raised = [each.attacker.address for each in found if each.severity < 4]
    assert len(found) <= 30 and len(raised) <= 10
    assert {"170.64.237.193", "89.32.41.104", "183.81.169.238"} <= set(raised)


def incidents(capture):
    alerts = Pipeline(load_model("default")).run(FileSource([str(capture)]))
    return [alert.incident for alert in alerts if alert.phase == "ended"]
