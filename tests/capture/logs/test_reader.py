import gzip
import ipaddress
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idsd.capture.blocks import (
    HISTORY_LETTERS,
    NO_RESPONSE,
    ORIGINATOR,
    RESPONDER,
    SHOWS_SERVICE,
    STATES,
)
from idsd.capture.files import FileSource
from idsd.capture.logs.reader import MAX_LINE_BYTES
from idsd.common.errors import IdsdError
from tests.capture.captures import QUERY, ROW, json_lines, tsv


def test_every_field_of_a_row(read):
    (row,) = read.rows(tsv([ROW]))
    assert ipaddress.ip_address(row["src"].tobytes()) == ipaddress.ip_address("::ffff:192.0.2.1")
    assert ipaddress.ip_address(row["dst"].tobytes()) == ipaddress.ip_address("::ffff:192.0.2.2")
    assert {
        name: row[name] for name in row.dtype.names if name not in ("src", "dst", "connection")
    } == {
        **{"start": 1700000000.5, "duration": 1.25, "src_bytes": 100, "dst_bytes": 200},
        **{"src_packets": 5, "dst_packets": 4, "src_port": 40000, "dst_port": 2222},
        "history": sum(1 << HISTORY_LETTERS.index(letter) for letter in "ShADadFf"),
        **{"protocol": 6, "state": STATES.index("SF"), "recognised_port": 22},
        **{"local": 0, "dropped": 0, "traits": SHOWS_SERVICE, "src_mac": 0, "delay": 0},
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
    "json, ISO time with an offset": json_lines([ROW | {"ts": "2023-11-15T00:13:20.5+02:00"}]),
    "json, exponents": json_lines([ROW]).replace(b"1.25", b"125e-2"),
    "json, nested extras": json_lines([{"a": [{"ts": 1}, '"},'], "history": None, **ROW}]),
    "json, backslashes": json_lines([{"a": "\\", "b": '\\",', "c": ["\\\\", '"\\'], **ROW}]),
    "json, no last line feed": json_lines([ROW]).strip(),
    "json, milliseconds": json_lines([ROW | {"ts": 1700000000500}]),
    "json, underscores": json_lines([ROW]).replace(b'"id.', b'"id_'),
}


@pytest.mark.parametrize("form", SAME_ROW)
def test_every_form_gives_the_same_row(read, form):
    assert np.array_equal(read.rows(SAME_ROW[form]), read.rows(tsv([ROW])))


def test_unset_values_are_zero(read):
    unset = ("service", "duration", "orig_bytes", "history")
    absent = {name: value for name, value in ROW.items() if name not in unset}
    rows = read.rows(tsv([ROW | dict.fromkeys(unset, "-")]), json_lines([absent | {"uid": "C2"}]))
    assert rows[["recognised_port", "duration", "src_bytes", "history"]].tolist() == [(0,) * 4] * 2


ONE_PACKET = {"orig_bytes": "-", "orig_pkts": 1, "orig_ip_bytes": 60}


@pytest.mark.parametrize(
    ("change", "field", "value"),
    [
        ({"proto": "icmp"}, "protocol", 1),
        ({"proto": "icmp", "id.orig_h": "fe80::1", "id.resp_h": "ff02::2"}, "protocol", 58),
        ({"proto": "unknown_transport", "ip_proto": 47}, "protocol", 47),
        ({"service": "ssl,smtp"}, "recognised_port", 25),
        ({"service": "-http"}, "recognised_port", 0),
        ({"local_orig": True, "local_resp": False}, "local", ORIGINATOR),
        ({"local_orig": "-", "local_resp": "T"}, "local", RESPONDER),
        ({"history": "^hCadtCf"}, "dropped", ORIGINATOR),
        ({"history": "Sc"}, "dropped", RESPONDER),
        ({"orig_ip_bytes": 999}, "src_bytes", 100),
        (ONE_PACKET | {"proto": "udp"}, "src_bytes", 32),
        (ONE_PACKET | {"proto": "icmp", "id.orig_h": "::1", "id.resp_h": "::2"}, "src_bytes", 12),
        (ONE_PACKET | {"history": "S"}, "src_bytes", 0),
        (ONE_PACKET | {"history": "D"}, "src_bytes", 20),
    ],
)
def test_fields_that_are_derived(read, change, field, value):
    rows = read.rows(tsv([ROW | change]), json_lines([ROW | change | {"uid": "C2"}]))
    assert rows[field].tolist() == [value, value]


@given(st.floats(0, 2**32), st.sampled_from(["{!r}", "{:.6f}", "{:e}"]))
def test_numbers_are_read_as_python_reads_them(read, number, form):
    text = form.format(number * 0.999)
    (row,) = read.rows(tsv([ROW | {"duration": text}]))
    assert row["duration"] == pytest.approx(float(text), rel=1e-15)


def test_lookups_in_both_forms(read):
    unanswered = QUERY | {"query": "A\\x00\\xff.test", "qtype": 10, "rcode": "-", "answers": "-"}
    as_tsv = tsv([QUERY | {"answers": "192.0.2.7,TXT 3 a\\x2cb"}, unanswered], path="dns")
    as_json = json_lines([QUERY | {"answers": ["192.0.2.7", 'TXT 4 a,"b']}, unanswered])
    for content in (as_tsv, as_json):
        (block,) = FileSource(read.save(content))
        lookups = block.messages
        assert [bytes(row["name"][: row["name_length"]]) for row in lookups] == [
            b"www.example.org",
            b"a\x00\xff.test",
        ]
        assert lookups[["dst_port", "query_type", "response_code", "answers"]].tolist() == [
            (53, 1, 0, 2),
            (53, 10, NO_RESPONSE, 0),
        ]
        assert not len(block.rows) and block.complete_until == QUERY["ts"]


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
def test_a_bad_value_is_named_and_reading_goes_on(read, caplog, column, value):
    for build, line in ((tsv, 6), (json_lines, 2)):
        assert len(read.rows(build([ROW, ROW | {column: value}, ROW | {"uid": "C2"}]))) == 2
        assert f"input0, line {line}: column {column}" in caplog.messages[-1]
        assert caplog.messages[-1].isprintable()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (tsv([ROW, ROW])[:-60], "line 6: it has 8 columns"),
        (json_lines([ROW, ROW])[:-60], "line 2: it is not one whole JSON object"),
        (json_lines([ROW, ROW])[60:], "line 1: it is not a JSON object"),
        (json_lines([ROW] * 3).replace(b"}\n", b"}", 1), "line 1: it is not one whole"),
        (tsv([ROW] * 3).replace(b"\t-\n17", b"\t-17", 1), "line 5: it has 31 columns, and #fields"),
        (tsv([ROW]) + tsv([{"ts": 1}], path="weird"), "line 11: its part of the file is another"),
        (tsv([ROW]).replace(b"\n17", b"\n" + b"x" * 3 * MAX_LINE_BYTES + b"\n17"), "the limit"),
    ],
    ids=["cut", "cut json", "no start", "glued json", "glued", "another log", "endless"],
)
def test_a_bad_line_is_counted_and_named(read, caplog, content, words):
    source = FileSource(read.save(content))
    assert sum(len(block.rows) for block in source) == source.bad_lines.count == 1
    assert words in caplog.text


def test_only_the_first_bad_lines_are_named(read, caplog):
    assert len(read.rows(tsv([ROW | {"ts": "x"}] * 500 + [ROW]))) == 1
    assert len(caplog.messages) == 21 and "500 bad lines" in caplog.messages[-1]


def test_a_log_of_nothing_but_bad_lines_is_an_error(read):
    assert "no line of the log" in str(read.attempt(tsv([ROW | {"ts": "Monday"}]))[1])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (tsv([{"ts": 1, "uri": "/"}], path="weird"), "another log"),
        (json_lines([{"ts": 1, "name": "bad_checksum"}]), "another log"),
        (tsv([{k: v for k, v in ROW.items() if k != "conn_state"}]), "no conn_state"),
    ],
)
def test_another_log_is_refused_at_once(read, content, words):
    with pytest.raises(IdsdError, match=words):
        FileSource(read.save(content))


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


@pytest.mark.parametrize("first", ["loaded_scripts", "dns", "conn"])
def test_a_json_log_may_mix_paths_in_any_order(read, first):
    logs = {
        "loaded_scripts": [{"name": f"{number}.zeek"} for number in range(500)],
        "dns": [QUERY],
        "conn": [ROW],
        "weird": [ROW | {"uid": "C2"}],
    }
    rows = [row | {"_path": path} for path in dict.fromkeys([first, *logs]) for row in logs[path]]
    source = FileSource(read.save(json_lines(rows)))
    blocks = list(source)
    assert [sum(len(getattr(it, name)) for it in blocks) for name in ("rows", "messages")] == [1, 1]
    assert source.bad_lines.count == 0


def test_json_rows_without_a_path_are_told_by_their_keys(read, caplog):
    source = FileSource(read.save(json_lines([QUERY, {"ts": 1, "name": "bad_checksum"}, ROW])))
    assert sum(len(block.rows) + len(block.messages) for block in source) == 2
    assert "line 2: its keys are not those of any log" in caplog.text


def test_files_that_name_only_other_paths_are_an_error(read):
    weird, files = (json_lines([ROW | {"_path": path}]) for path in ("weird", "files"))
    assert "is another log" in str(read.attempt(weird)[1])
    assert "found no capture and no log" in str(read.attempt(weird, files)[1])
    assert len(read.rows(weird, tsv([ROW]))) == 1


@given(
    st.datetimes(datetime.fromisoformat("1971-01-02"), datetime.fromisoformat("2105-01-01")),
    st.integers(-14 * 60, 14 * 60).map(lambda minutes: timezone(timedelta(minutes=minutes))),
)
def test_times_are_read_as_python_reads_them(read, moment, zone):
    moment = moment.replace(tzinfo=zone)
    (row,) = read.rows(json_lines([ROW | {"ts": f"{moment:%Y-%m-%dT%H:%M:%S.%f%z}"}]))
    assert row["start"] == pytest.approx(moment.timestamp(), abs=1e-6)
