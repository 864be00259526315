import gzip
import os
import random
import sys
import threading
import tracemalloc

import pytest

from idsd.capture.blocks import FrameBlock, LogBlock
from idsd.capture.files import CutOffError, FileSource
from idsd.common.errors import IdsdError
from tests.capture.captures import ROW, frames_in, pcap, pcapng, section, tsv

NOISE = [random.Random(n).randbytes(1000) for n in range(500)]


@pytest.fixture
def pipe(monkeypatch):
    """The far end of standard input."""
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as far_end:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield far_end


def test_files_come_in_order_and_their_bytes_are_counted(read):
    two_members = gzip.compress(pcapng([b"b"])) + gzip.compress(pcapng([b"c"]))
    contents = (pcap([b"a"]), two_members, tsv([ROW]), pcap([b"d"]))
    source = FileSource(read.save(*contents))
    assert source.bytes_read == 0
    *captures, log, last = source
    assert [frame[0] for frame in frames_in([*captures, last])] == [b"a", b"b", b"c", b"d"]
    assert isinstance(log, LogBlock) and isinstance(last, FrameBlock)
    assert source.bytes_read == source.total_bytes == sum(map(len, contents))


@pytest.mark.parametrize("content", [pcap([]), pcapng([]), section()])
def test_a_capture_without_frames_is_no_error(read, content):
    assert read.attempt(content) == ([], None)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (gzip.compress(b"", mtime=0), "is empty"),
        (b"0,tcp,http,SF,181,5450", "is not a pcap"),
        (b"#!/bin/sh\necho\n", "#fields"),
        (b"\x28\xb5\x2f\xfd....", "zstdcat"),
        (pcap([b"x"], link_type=147), "link type 147"),
    ],
)
def test_an_unusable_file_is_refused_before_any_is_read(read, content, words):
    with pytest.raises(IdsdError, match=f"input1.*{words}"):
        FileSource(read.save(pcap([b"good"]), content))


def test_paths_that_are_no_files(tmp_path):
    with pytest.raises(IdsdError, match=r"cannot read .*absent: No such file"):
        FileSource([tmp_path / "absent"])
    with pytest.raises(IdsdError, match="is a directory"):
        FileSource([tmp_path])


def test_the_files_after_a_cut_one_are_read(read):
    blocks, error = read.attempt(pcap([b"a", b"lost"])[:-1], pcap([])[:10], pcap([b"b"]))
    assert [frame[0] for frame in frames_in(blocks)] == [b"a", b"b"]
    assert isinstance(error, CutOffError)
    assert "input0 is cut off" in str(error) and "1 more" in str(error)


def test_cut_gzip_gives_what_it_holds(read):
    content = gzip.compress(pcap(NOISE))
    blocks, error = read.attempt(content[: len(content) // 2])
    assert [frame[0] for frame in frames_in(blocks)][:245] == NOISE[:245]
    assert isinstance(error, CutOffError) and "cut off" in str(error)


@pytest.mark.parametrize("at", [2, 10, -6])
def test_damaged_gzip_is_named(read, at):
    content = bytearray(gzip.compress(pcap(NOISE)))
    content[at] ^= 0x06
    assert "damaged gzip" in str(read.attempt(content)[1])


@pytest.mark.parametrize("build", [pcap, pcapng])
def test_a_slow_pipe_gives_each_frame_as_it_arrives(pipe, build):
    source = FileSource(["-"])
    blocks = iter(source)
    watchdog = threading.Timer(5, pipe.close)
    watchdog.start()
    sent = 0
    for count in (1, 2, 3):
        sent += pipe.write(build(NOISE[:count])[sent:])
        assert frames_in([next(blocks)])[0][0] == NOISE[count - 1]
    assert not pipe.closed and source.total_bytes is None
    watchdog.cancel()
    pipe.close()
    assert list(blocks) == []


def test_gzip_that_trickles_through_a_pipe(pipe):
    def trickle():
        with pipe:
            for byte in gzip.compress(pcap(NOISE[:3])):
                pipe.write(bytes([byte]))

    threading.Thread(target=trickle).start()
    assert [frame[0] for frame in frames_in(FileSource(["-"]))] == NOISE[:3]


def test_memory_does_not_follow_the_size_of_the_file(read):
    source = FileSource(read.save(pcap(NOISE * 80)))
    tracemalloc.start()
    count = sum(len(block.frames) for block in source)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 40_000 and peak < 5_000_000
