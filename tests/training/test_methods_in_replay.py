"""From a capture to a labelled table, to a model, and back into the daemon."""

import json

import pytest

from idsd.training.recipe import train_model
from idsd.training.tables import read_tables
from tests.packets import START, merged, port_scan, web_visit, write_pcap

SCANNER = "10.0.0.66"


def capture(path, visits, ports):
    browsing = [web_visit(sport=41000 + n, time=START + n, size=900 * n) for n in range(1, visits)]
    return write_pcap(path, merged(*browsing, port_scan(SCANNER, ports=ports, time=START + 99)))


@pytest.fixture(scope="module")
def table(idsd, tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    header, *rows = idsd("features", capture(folder / "a", 40, range(100, 160))).stdout.splitlines()
    labelled = [f"{row},{'probe' if SCANNER in row else 'normal'}" for row in rows]
    (folder / "rows.csv").write_text("\n".join([f"{header},label", *labelled]))
    return read_tables([folder / "rows.csv"], labelled=True)


@pytest.mark.parametrize("method", ["csvm-linear", "cobweb"])
def test_replay_finds_a_scan_with_a_model_trained_on_features(idsd, table, method, tmp_path):
    train_model(table, method).save(tmp_path / "model")
    later = capture(tmp_path / "b", 20, range(2000, 2300))
    lines = idsd("replay", later, "--model", tmp_path / "model", "--format", "json").stdout
    *alerts, _ = map(json.loads, lines.splitlines())
    found = {(each["src_ip"], *each["alert"]["metadata"]["kdd_class"]) for each in alerts}
    assert found == {(SCANNER, "probe")}
