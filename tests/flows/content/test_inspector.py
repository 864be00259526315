import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idsd.flows.content.inspector import Inspector
from tests.flows.content.scripts import (
    CLEARTEXT,
    CLIENT,
    DONE,
    FTP,
    SERVER,
    fed,
    found,
    inspect,
    inspect_segments,
    segments,
    ssh,
)

SCRIPTS = [*CLEARTEXT.values(), ssh("C44 s44 C68 s52 C84 s52")]


@pytest.mark.parametrize("name", CLEARTEXT)
def test_a_byte_at_a_time(name):
    assert inspect_segments(segments(CLEARTEXT[name], 1)) == inspect(CLEARTEXT[name])


@settings(max_examples=400)
@given(st.sampled_from(list(CLEARTEXT)), st.randoms(use_true_random=True))
def test_any_cutting_overlap_repetition_and_slight_reordering_gives_the_same(name, random):
    streams, pieces = {CLIENT: b"", SERVER: b""}, []
    for side, data in CLEARTEXT[name]:
        at, turn = len(streams[side]), []
        streams[side] += data
        while at < len(streams[side]):
            start = max(at - random.choice([0, 0, 1, 30]), 0)
            at += random.choice([1, 2, 7, 40, 500])
            piece = streams[side][start:at]
            turn.append((side, start, piece, len(piece)))
        for first in range(0, len(turn), 4):
            near = turn[first : first + 4]
            pieces += random.sample(near, len(near))
            pieces += random.choices(pieces, k=random.randrange(2))
    assert inspect_segments(pieces) == inspect(CLEARTEXT[name])


fragments = st.sampled_from([data for script in SCRIPTS for _, data in script])
noise = st.tuples(
    st.booleans(),
    st.integers(-3, 3) | st.integers(-(2**33), 2**33),
    st.lists(fragments | st.binary(max_size=300), max_size=4).map(b"".join),
    st.sampled_from([0, 0, 1, 65_000]),
)


@settings(max_examples=400)
@given(st.sampled_from(SCRIPTS), st.integers(0, 12), st.lists(noise, max_size=20))
def test_hostile_segments_raise_nothing_and_take_nothing_back(script, turns, hostile):
    inspector, opening = Inspector(1), segments(script[:turns])
    harness = fed(opening, inspector=inspector)
    ends = {CLIENT: 0, SERVER: 0} | {side: offset + size for side, offset, _, size in opening}
    for side, jump, data, uncaptured in hostile:
        before = harness.findings["refused_logins"]
        harness.feed(side, ends[side] + jump, data, len(data) + uncaptured)
        ends[side] += len(data) + uncaptured
        assert harness.findings["refused_logins"] >= before
    harness.close()
    assert inspector.used == 0


@pytest.mark.parametrize(
    ("opening", "expected"),
    [
        (b"\x16\x03\x01\x02\x00\x01", {"application": "tls"}),
        (b"\x10\x0c\0\x04MQTT\x04\x02\0\x3c\0\0", {}),
        (b"AMQP\0\0\x09\x01", {}),
        (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", {}),
    ],
    ids=["tls", "mqtt", "amqp", "http/2"],
)
def test_lets_go_of_other_protocols_at_once_and_evicts_nothing_for_them(opening, expected):
    inspector = Inspector(1)
    fed(segments(FTP[:1]), inspector=inspector)
    harness = fed(segments([(CLIENT, opening)]), inspector=inspector, flow_id=2)
    assert (harness.slot, found(harness)) == (DONE, expected)
    assert (inspector.used, inspector.evicted) == (1, 0)


@pytest.mark.parametrize(("idle_per_segment", "evicted"), [(2, 1 + 28 - 8), (20, 14 + 280 - 8)])
def test_a_flood_of_idle_connections_does_not_blind_it(idle_per_segment, evicted):
    """The lighter flood leaves the active connection alone. The heavier one evicts it often."""
    inspector = Inspector(8)
    harness = fed([], inspector=inspector, flow_id=0)
    for turn, piece in enumerate(segments(FTP)):
        harness.feed(*piece)
        for idle in range(idle_per_segment):
            fed(segments(FTP[:1]), inspector=inspector, flow_id=1 + turn * 100 + idle)
    assert (inspector.used, inspector.evicted) == (8, evicted)
    assert found(harness)["logged_in"] == 1
    if idle_per_segment < inspector.capacity:
        assert found(harness) == inspect(FTP)


def test_closing_twice_or_after_eviction_leaves_others_alone():
    inspector = Inspector(1)
    first, _, last = (fed(segments(FTP[:1]), 21, inspector, flow_id) for flow_id in range(3))
    assert first.slot == last.slot
    first.close()
    first.close()
    assert inspector.used == 1
    last.close()
    last.close()
    assert inspector.used == 0


def test_logins_in_the_darpa_sample(idsd, public_data):
    output = idsd("features", "--format", "json", public_data / "mixed/darpa98.tcpdump.gz").stdout
    rows = {
        (row["src_port"], row["dest_port"]): row for row in map(json.loads, output.splitlines())
    }
    checked = {"guess": 0, "-": 0}
    for line in (public_data / "mixed/darpa98.list").read_text().splitlines():
        _, _, _, _, service, source_port, port, *_, label = line.split()
        if service in ("telnet", "ftp") and label in checked:
            row = rows[int(source_port), int(port)]
            assert row["num_failed_logins" if label == "guess" else "logged_in"] > 0, line
            checked[label] += 1
    assert checked == {"guess": 4, "-": 27}
