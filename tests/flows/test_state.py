import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.packets import CLIENT, SERVER, START, Conversation, tcp, udp
from tests.records import connections, pick

LETTERS = {"S": "S", "H": "SA", "A": "A", "D": "PA", "F": "FA", "R": "R"}


def script(history, **options):
    """Zeek's history letters, upper case for the client."""
    talk = Conversation(**options)
    for letter in history:
        payload = b"0123456789" if letter in "Dd" else b""
        talk.segment(int(letter.islower()), LETTERS[letter.upper()], payload)
    return talk.packets


@pytest.mark.parametrize(
    ("history", "flag"),
    [
        ("S", "S0"),
        ("Sr", "REJ"),
        ("ShRr", "REJ"),
        ("Sh", "S1"),
        ("ShADad", "S1"),
        ("ShADadFf", "SF"),
        ("ShADadFfR", "SF"),
        ("ShADF", "S2"),
        ("ShADf", "S3"),
        ("ShR", "RSTO"),
        ("ShADadFR", "RSTO"),
        ("ShADr", "RSTR"),
        ("SR", "RSTOS0"),
        ("SADR", "OTH"),
        ("SADF", "SH"),
        ("hdf", "OTH"),
        ("Ar", "OTH"),
        ("DdA", "OTH"),
        ("hADdFf", "SF"),
    ],
)
def test_states_and_roles_are_zeeks(history, flag):
    (row,) = connections(script(history))
    assert pick(row, "src_ip", "flag") == (CLIENT, flag)
    assert pick(row, "src_bytes", "dst_bytes") == (10 * history.count("D"), 10 * history.count("d"))


@pytest.mark.parametrize(
    ("history", "failed"),
    [
        *((history, 1) for history in ("S", "Sr", "Sh", "ShR", "A", "Ar", "F", "h")),
        *((history, 0) for history in ("ShA", "SAD", "hd", "Aa", "ddd", "Da")),
    ],
)
def test_a_conversation_is_told_from_a_probe_in_any_view(history, failed):
    assert connections(script(history))[0]["failed"] == failed


def test_a_download_seen_only_through_its_acks_is_no_probe():
    acks = [(START + n, tcp(CLIENT, 40000, SERVER, 9000, "A", 1, 1460 * n)) for n in range(3)]
    assert connections(acks)[0]["failed"] == 0


def test_random_numbers_in_one_five_tuple_are_no_conversation():
    flood = [
        (START + n / 1000, tcp(CLIENT, 7, SERVER, 80, "A", n**3 * 2654435761, n**2 * 2246822519))
        for n in range(500)
    ]
    assert pick(connections(flood)[0], "failed", "src_packets") == (1, 500)


def test_a_retransmission_adds_nothing_and_a_lost_segment_still_counts():
    packets = script("ShADDDFfA", gap=0.05)
    packets[4] = (packets[4][0], packets[3][1])
    assert pick(connections(packets)[0], "flag", "src_bytes") == ("SF", 30)


def test_bytes_count_across_the_wrap_of_sequence_numbers():
    assert connections(script("ShADDDFf", seq=2**32 - 15))[0]["src_bytes"] == 30


def test_a_syn_is_a_retry_unless_its_number_is_new_or_the_connection_closed():
    def syns(*seqs):
        return [(START + n, tcp(CLIENT, 1, SERVER, 80, "S", seq)) for n, seq in enumerate(seqs)]

    assert len(connections(syns(5, 5, 5))) == 1
    assert len(connections(syns(5, 6, 7))) == 3
    twice = script("Sr") + script("Sr", time=START + 0.5)
    assert [row["flag"] for row in connections(twice)] == ["REJ", "REJ"]


def test_a_udp_reply_seen_first_still_names_the_client():
    (row,) = connections([(START, udp(SERVER, 53, CLIENT, 40000, b"answer"))])
    assert pick(row, "src_ip", "flag", "dst_bytes", "reversed") == (CLIENT, "SF", 6, 1)


@given(st.sampled_from([80, 9000]), st.sets(st.integers(0, 9), max_size=4))
def test_swapping_neighbours_changes_neither_roles_state_nor_bytes(port, swaps):
    packets = script("ShADDddAFfA", port=port)
    frames = [frame for _, frame in packets]
    for at in swaps - {at + 1 for at in swaps}:
        frames[at], frames[at + 1] = frames[at + 1], frames[at]
    (row,) = connections([(time, frame) for (time, _), frame in zip(packets, frames, strict=True)])
    assert pick(row, "src_ip", "flag", "src_bytes", "dst_bytes") == (CLIENT, "SF", 20, 20)


NUMBERS = st.one_of(st.integers(0, 40), st.integers(0, 2**32 - 1))
SEGMENTS = st.tuples(
    st.booleans(), st.sets(st.sampled_from("FSRPAU")), NUMBERS, NUMBERS, st.binary(max_size=20)
)


@given(st.lists(st.tuples(st.sampled_from([0.02, 1, 7, 400]), SEGMENTS), max_size=30))
def test_any_segments_are_each_counted_once(segments):
    packets, time = [], START
    for gap, (is_reply, *segment) in segments:
        time += gap
        ends = (SERVER, 23, CLIENT, 4000) if is_reply else (CLIENT, 4000, SERVER, 23)
        packets.append((time, tcp(*ends, *segment)))
    rows = connections(packets)
    assert sum(row["src_packets"] + row["dst_packets"] for row in rows) == len(packets)
    assert all(
        row["duration"] >= 0 and max(row["src_bytes"], row["dst_bytes"]) < 2**40 for row in rows
    )


def test_a_reset_between_the_two_fins_is_a_clean_close():
    talk = Conversation().open().send(b"bye").segment(0, "FA").segment(0, "R").segment(1, "FA")
    assert [row["flag"] for row in connections(talk.packets)] == ["SF"]


def test_an_ack_after_a_lone_syn_ack_comes_from_the_originator():
    talk = Conversation(port=40100).open().send(b"hello").close()
    (row,) = connections(talk.packets[1:])
    assert pick(row, "src_ip", "dest_port", "src_bytes", "reversed") == (CLIENT, 40100, 5, 0)
