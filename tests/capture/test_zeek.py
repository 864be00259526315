import gzip
import ipaddress
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idsd.capture.blocks import HISTORY_LETTERS, STATES
from idsd.capture.files import CutOffError, FileSource
from idsd.capture.zeek import MAX_LINE_BYTES
from idsd.common.errors import IdsdError
from tests.capture.captures import ROW, tsv


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def test_every_field_of_a_row(read):
    (row,) = read.rows(tsv([ROW]))
    assert ipaddress.ip_address(row["src"].tobytes()) == ipaddress.ip_address("::ffff:192.0.2.1")
    assert ipaddress.ip_address(row["dst"].tobytes()) == ipaddress.ip_address("::ffff:192.0.2.2")
    assert {name: row[name] for name in row.dtype.names if name not in ("src", "dst")} == {
        **{"start": 1700000000.5, "duration": 1.25, "src_bytes": 100, "dst_bytes": 200},
        **{"src_packets": 5, "dst_packets": 4, "src_port": 40000, "dst_port": 2222},
        "history": sum(1 << HISTORY_LETTERS.index(letter) for letter in "ShADadFf"),
        **{"protocol": 6, "state": STATES.index("SF"), "recognised_port": 22},
        **{"local": 0, "dropped": 0, "delay": 0},
    }


SAME_ROW = {
    "gzip": gzip.compress(tsv([ROW])),
    "windows": b"\xef\xbb\xbf" + tsv([ROW]).replace(b"\n", b"\r\n"),
    "columns reversed": tsv([dict(reversed(ROW.items()))]),
    "labels": tsv([ROW])
    .replace(b"\ttunnel_parents", b"   label   detail")
    .replace(b"4\t-", b"4   Benign   -"),
    "other separator": tsv([ROW]).replace(b"\\x09", b"|").replace(b"\t", b"|"),
    "still being written": tsv([ROW]).partition(b"\n#close")[0],
    "json": json_lines([ROW]),
    "json, ISO time": json_lines([ROW | {"ts": "2023-11-14T22:13:20.500000Z"}]),
    "json, milliseconds": json_lines([ROW | {"ts": 1700000000500}]),
    "json, underscores": json_lines([ROW]).replace(b'"id.', b'"id_'),
}


@pytest.mark.parametrize("form", SAME_ROW)
def test_every_form_gives_the_same_row(read, form):
    assert np.array_equal(read.rows(SAME_ROW[form]), read.rows(tsv([ROW])))


def test_unset_values_are_zero(read):
    unset = ("service", "duration", "orig_bytes", "history")
    absent = {name: value for name, value in ROW.items() if name not in unset}
    rows = read.rows(tsv([ROW | dict.fromkeys(unset, "-")]), json_lines([absent]))
    assert rows[["recognised_port", "duration", "src_bytes", "history"]].tolist() == [(0,) * 4] * 2


@pytest.mark.parametrize(
    ("change", "field", "value"),
    [
        ({"proto": "icmp"}, "protocol", 1),
        ({"proto": "icmp", "id.orig_h": "fe80::1", "id.resp_h": "ff02::2"}, "protocol", 58),
        ({"proto": "unknown_transport", "ip_proto": 47}, "protocol", 47),
        ({"service": "ssl,smtp"}, "recognised_port", 25),
        ({"service": "-http"}, "recognised_port", 0),
    ],
)
def test_protocols_and_services(read, change, field, value):
    assert read.rows(tsv([ROW | change]))[field].tolist() == [value]


def test_rows_come_in_start_order_across_headers_and_files(read):
    def at(*seconds):
        return [ROW | {"ts": 1_700_000_000 + second} for second in seconds]

    joined = tsv(at(86_400, 5)) + tsv([dict(reversed(row.items())) for row in at(3)])
    starts = read.rows(joined, json_lines(at(4, 0)))["start"] - 1_700_000_000
    assert starts.tolist() == [0, 3, 4, 5, 86_400]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        *(("ts", "nan"), ("ts", "2023-11-14T22:13:20"), ("id.orig_h", "host.example")),
        *(("id.resp_p", 65536), ("orig_bytes", -1), ("proto", "TCP"), ("conn_state", "\x1b[2J")),
    ],
)
def test_a_bad_value_is_named_after_the_rows_before_it(read, column, value):
    for build, line in ((tsv, 6), (json_lines, 2)):
        blocks, error = read.attempt(build([ROW, ROW | {column: value}]))
        assert [len(block.rows) for block in blocks] == [1]
        assert isinstance(error, CutOffError) and f"line {line}: column {column}" in str(error)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (tsv([{"ts": 1, "query": "example.org"}], path="dns"), "Zeek's 'dns.log'"),
        (json_lines([{"_path": "http", "ts": 1}]), "Zeek's 'http.log'"),
        (json_lines([{k: v for k, v in ROW.items() if k != "conn_state"}]), "no conn_state"),
    ],
)
def test_another_log_is_refused_at_once(read, content, words):
    with pytest.raises(IdsdError, match=words):
        FileSource(read.save(content))


@pytest.mark.parametrize("build", [tsv, json_lines])
def test_a_log_that_is_cut_off(read, build):
    blocks, error = read.attempt(build([ROW, ROW])[:-60])
    assert [len(block.rows) for block in blocks] == [1]
    assert "is cut off in line" in str(error)


def test_two_rows_on_one_line_are_not_taken_for_one(read):
    glued = tsv([ROW, ROW]).replace(b"\t-\n17", b"\t-17")
    assert "line 5: 31 columns, where #fields names 16" in str(read.attempt(glued)[1])


def test_an_endless_line_is_refused(read):
    assert "limit" in str(read.attempt(tsv([ROW]) + b"x" * 3 * MAX_LINE_BYTES)[1])


VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just(":"), inner),
)


@settings(max_examples=400)
@given(
    st.sampled_from([tsv, json_lines]),
    st.dictionaries(st.sampled_from([*ROW, "ip_proto", "_path"]), VALUES, max_size=2),
    st.integers(0, 300),
    st.binary(max_size=2),
)
def test_any_row_is_sound_or_refused(read, build, change, at, inserted):
    content = build([ROW | change])
    for block in read.attempt(content[:at] + inserted + content[at:])[0]:
        assert (block.rows["start"] >= 0).all() and (block.rows["duration"] >= 0).all()


def test_a_real_day_of_24_joined_logs(public_data):
    source = FileSource([public_data / "mixed/exposed-server.conn.log.gz"])
    starts = np.concatenate([block.rows["start"] for block in source])
    assert len(starts) == 31_367 and (np.diff(starts) >= 0).all()
