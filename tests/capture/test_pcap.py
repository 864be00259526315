import csv
import math
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idsd.capture.blocks import LinkType
from idsd.capture.files import CutOffError, FileSource
from idsd.capture.framing import MAX_BLOCK_BYTES, MAX_FRAME_BYTES
from tests.capture.captures import (
    START,
    block,
    frames_in,
    interface,
    packet,
    pcap,
    pcapng,
    section,
)

FRAME_LISTS = st.lists(st.binary(max_size=80), max_size=8)
FORMATS = st.sampled_from([pcap, pcapng])


def payloads(frames):
    return [frame[0] for frame in frames]


def test_frame_counts_are_wiresharks(public_data):
    with (public_data / "formats.tsv").open() as table:
        expected = {
            row["file"]: int(row["frames"]) for row in csv.DictReader(table, delimiter="\t")
        }
    counted = {name: len(frames_in(FileSource([public_data / name]))) for name in expected}
    assert expected and counted == expected


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("magic", "fraction", "extra"),
    [(0xA1B2C3D4, 0.25, b""), (0xA1B23C4D, 0.00025, b""), (0xA1B2CD34, 0.25, bytes(8))],
)
def test_every_pcap_magic(read, order, magic, fraction, extra):
    frames = read.frames(pcap([b"one", b"three"], order, magic, extra=extra))
    assert frames == [(b"one", START + fraction, 1), (b"three", START + 1 + fraction, 1)]


@pytest.mark.parametrize(("field", "link_type"), [(12, 101), (14, 101), (0x24000001, 1)])
def test_old_raw_numbers_and_checksum_bits_in_the_link_type(read, field, link_type):
    assert read.frames(pcap([b"x"], link_type=field))[0][2] == link_type


def test_a_snapped_frame_keeps_its_length_on_the_wire(read):
    (only,), _ = read.attempt(pcap([]) + struct.pack("<4I", START, 0, 3, 1500) + b"abc")
    assert only.frames[["captured", "length"]].tolist() == [(3, 1500)]


def test_each_interface_has_its_own_link_type_and_clock(read):
    content = [
        *(section(), interface(LinkType.ETHERNET), interface(LinkType.LINUX_SLL, resolution=9)),
        packet(b"nano", START * 10**9 + 500_000_000, position=1),
        packet(b"micro", START * 10**6 + 750_000),
        section(">"),
        interface(LinkType.RAW, ">", resolution=128 + 10, offset=START),
        packet(b"binary", 1024 + 256, order=">"),
    ]
    assert read.frames(b"".join(content)) == [
        (b"nano", START + 0.5, LinkType.LINUX_SLL),
        (b"micro", START + 0.75, LinkType.ETHERNET),
        (b"binary", START + 1.25, LinkType.RAW),
    ]


def test_simple_obsolete_and_unknown_blocks(read):
    simple = block(3, struct.pack("<I", 100) + b"short")
    obsolete = block(2, struct.pack("<HH4I", 0, 7, 0, 2_000_000, 3, 3) + b"old")
    content = section() + interface(snap_length=5) + simple + block(0xBAD, b"other") + obsolete
    first, second = read.frames(content)
    assert first[0] == b"short" and math.isnan(first[1])
    assert second == (b"old", 2.0, 1)


def test_an_absurd_time_is_no_time(read):
    assert math.isnan(read.frames(section() + interface() + packet(b"x", 2**63))[0][1])


def test_an_unknown_link_type_is_an_error_unless_other_frames_can_be_decoded(read):
    private = section() + interface(147) + interface(1) + packet(b"private")
    for content in (pcap([b"private"], link_type=147), private):
        assert "link type 147" in str(read.attempt(content)[1])
    assert [frame[2] for frame in read.frames(private + packet(b"wire", position=1))] == [147, 1]


@pytest.mark.parametrize(
    ("build", "damage", "words"),
    [
        (pcap, struct.pack("<4I", 1, 0, MAX_FRAME_BYTES + 1, 0), "the limit is 1,048,576"),
        (pcap, bytes(4096), "zeros"),
        (pcapng, struct.pack("<3I", 6, MAX_BLOCK_BYTES + 4, 0), "the limit is 16,777,216"),
        (pcapng, bytes(4096), "lengths differ"),
        (pcapng, packet(b"x")[:-4] + bytes(4), "lengths differ"),
        (pcapng, packet(b"x", position=1), "has no interface"),
        (pcapng, section() + packet(b"x"), "has no interface"),
        (pcapng, block(6, struct.pack("<5I", 0, 0, 0, 99, 99)), "overruns"),
        (pcapng, block(1, b""), "malformed"),
        (pcapng, interface(resolution=100), "malformed"),
        (pcapng, block(0x0A0D0D0A, bytes(16)), "byte-order mark"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named_after_the_frames_before_it(read, build, damage, words):
    blocks, error = read.attempt(build([b"good"]) + damage)
    assert payloads(frames_in(blocks)) == [b"good"]
    assert isinstance(error, CutOffError) and words in str(error)


@pytest.mark.parametrize("build", [pcap, pcapng])
def test_blocks_stay_valid_while_the_reader_moves_on(read, build):
    frames = [n.to_bytes(4) * (n % 400) for n in range(6000)] + [b"tiny"] * 40_000
    frames.insert(3000, b"L" * MAX_FRAME_BYTES)
    assert payloads(read.frames(build(frames))) == frames


@given(FORMATS, FRAME_LISTS, st.data())
def test_a_cut_anywhere_gives_the_whole_frames_and_says_so(read, build, frames, data):
    content = build(frames)
    cut = data.draw(st.integers(len(build([])), len(content)))
    whole = max(n for n in range(len(frames) + 1) if len(build(frames[:n])) <= cut)
    blocks, error = read.attempt(content[:cut])
    assert payloads(frames_in(blocks)) == frames[:whole]
    assert ("cut off" in str(error)) == (cut != len(build(frames[:whole])))


@settings(max_examples=500)
@given(FORMATS, FRAME_LISTS, st.data())
def test_changed_bytes_never_give_a_frame_outside_its_block(read, build, frames, data):
    content = bytearray(build(frames))
    places = st.integers(0, len(content) - 1)
    for at, byte in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=6)):
        content[at] = byte
    for found in read.attempt(content)[0]:
        for time, offset, captured, length, *_ in found.frames.tolist():
            assert offset + captured <= len(found.data) and captured <= length
            assert not time < 0
