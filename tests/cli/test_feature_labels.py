import csv
import gzip
import json
import time

import pytest
from click.testing import CliRunner

from idsd.cli import cli
from idsd.training.general.table import read_labelled

FIELDS = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto service duration orig_bytes"
FIELDS = f"{FIELDS} resp_bytes conn_state history orig_pkts resp_pkts".split()
ROWS = [
    [1700000000.000001, "C1", "10.0.0.5", 4000, "192.0.2.9", 80, "tcp"],
    [1700000000.000001, "C2", "10.0.0.5", 4001, "192.0.2.9", 23, "tcp"],
    [1700000060.5, "C3", "fd00::1", 5353, "fd00::2", 53, "udp"],
    [1700000120.25, "C4", "10.0.0.6", 8, "10.0.0.5", 0, "icmp"],
]
ROWS = [[*row, "http", 0.5, 10, 20, "SF", "Dd", 1, 1] for row in ROWS]
LABELS = [("Benign", "-"), ("Malicious", "C&C"), ("Benign", "-"), ("Malicious", '=cmd|"x",y')]
CARRIED = {
    "4000": ("Benign", ""),
    "4001": ("Malicious", "C&C"),
    "5353": ("Benign", ""),
    "8": ("Malicious", "cmd_x_y"),
}


def log(form):
    if form == "json":
        names = [*FIELDS, "label", "detailed-label"]
        rows = (
            dict(zip(names, [*it, *own], strict=True)) for it, own in zip(ROWS, LABELS, strict=True)
        )
        return "".join(json.dumps(row) + "\n" for row in rows)
    lines = ["\t".join(map(str, row)) for row in (["#fields", *FIELDS], *ROWS)]
    if form != "unlabelled":
        ends = [("label", "detailed-label"), *LABELS]
        lines = [form.join([line, *end]) for line, end in zip(lines, ends, strict=True)]
    return "#separator \\x09\n#path\tconn\n" + "\n".join(lines) + "\n"


@pytest.fixture
def features(tmp_path):
    def run(form, *options, rules=None, status=0):
        (tmp_path / "conn.log.gz").write_bytes(gzip.compress(log(form).encode()))
        if rules is not None:
            (tmp_path / "labels.csv").write_text(rules)
            options += ("--labels", str(tmp_path / "labels.csv"))
        result = CliRunner().invoke(cli, ["features", str(tmp_path / "conn.log.gz"), *options])
        assert result.exit_code == status, result.output
        return result

    return run


def rows(result):
    return list(csv.DictReader(result.stdout.splitlines()))


@pytest.mark.parametrize("form", ["\t", "   ", "json"])
def test_a_logs_labels_are_carried_as_plain_words(form, features):
    carried = {it["src_port"]: (it["label"], it["detailed_label"]) for it in rows(features(form))}
    assert carried == CARRIED


@pytest.mark.parametrize("layout", ["csv", "arff", "json", "kdd"])
def test_every_layout_can_be_trained_on(layout, features, tmp_path):
    (tmp_path / "table").write_text(features("\t", "--format", layout).stdout)
    table, _ = read_labelled([str(tmp_path / "table")], "42" if layout == "kdd" else "label", [])
    assert sorted(table.labels[at] for at in table.truth) == ["Malicious"] * 2 + ["normal"] * 2


def test_without_labels_there_is_no_such_column(features):
    assert "label" not in rows(features("unlabelled"))[0]


def test_the_first_row_of_a_file_of_hosts_and_times_that_matches_gives_the_label(features):
    rules = (
        "\ufeffLabel;Host;Peer;Port;Start;End\r\n"
        "telnet;10.0.0.5;192.0.2.0/24;23\r\n"
        "late;10.0.0.0/24;;;2023-11-14T22:14:00Z;1700000200\r\n"
        "lookup;fd00::2\r\n"
        "never;10.9.9.9\r\n"
    )
    result = features("unlabelled", rules=rules)
    labels = {it["src_port"]: it["label"] for it in rows(result)}
    assert labels == {"4000": "normal", "4001": "telnet", "5353": "lookup", "8": "late"}
    assert "row 5 matches no connection" in result.stderr


def test_an_end_without_a_time_includes_its_day(features):
    day = time.strftime("%Y-%m-%d", time.localtime(ROWS[0][0]))
    rules = f"host;label;port;start;end;comment\n10.0.0.5;web;80.0;{day};{day};{'a,' * 20}\n"
    assert rows(features("unlabelled", rules=rules))[0]["label"] == "web"


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("ip,label\n10.0.0.5,x\n", "row 1: the first row must be a header"),
        ("host,label,pear\n10.0.0.5,x,10.0.0.6\n", "row 1: unknown column 'pear'"),
        ("host,label,start\n10.0.0.5,x,45244\n", "row 2: '45244' is not a time"),
        ("host,label,end\n10.0.0.5,x,1700000000000\n", "is not a time"),
        ("host,label,start,end\n10.0.0.5,x,2024-02-02,2024-02-01\n", "ends before it starts"),
        ("host,label\n10.0.0.555,x\n", "row 2: '10.0.0.555' does not appear to be"),
        ("host,label,start\n10.0.0.5,x,01/02/2024\n", "row 2: '01/02/2024' is not a time"),
        ("host,label\n10.0.0.5\n", "row 2: needs a host and a label"),
        ("host,label\n", "must have from 1 to"),
    ],
)
def test_a_faulty_file_of_labels_is_refused(rules, message, features):
    assert message in features("unlabelled", rules=rules, status=1).output
