import bz2
import gzip
import lzma
import os
import random
import re
import sys
import threading
import tracemalloc
from functools import partial
from importlib import import_module

import pytest

from idsd.capture.buffers import LARGE_BUFFER_BYTES
from idsd.capture.files import CutOffError, FileSource
from idsd.common.errors import IdsdError
from tests.capture.captures import ROW, frames_in, pcap, pcapng, section, tsv

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
NOISE = [random.Random(n).randbytes(1000) for n in range(500)]


@pytest.fixture
def pipe(monkeypatch):
    """The far end of standard input."""
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as far_end:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield far_end


def test_the_bytes_of_all_files_are_counted(read):
    two_members = gzip.compress(pcapng([b"b"])) + gzip.compress(pcapng([b"c"]))
    contents = (pcap([b"a"]), two_members, tsv([ROW]), pcap([b"d"]))
    source = FileSource(read.save(*contents))
    assert source.bytes_read == 0
    *captures, log = source
    assert [frame[0] for frame in frames_in(captures)] == [b"b", b"c", b"a", b"d"]
    assert len(log.rows) == 1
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
        (b"\x04\x22\x4d\x18....", "lz4cat"),
        (gzip.compress(bz2.compress(pcap([])), mtime=0), "compressed twice"),
        (pcap([b"x"], link_type=147), "link type 147"),
    ],
)
def test_an_unusable_file_is_refused_alone_and_passed_over_among_others(
    read, caplog, content, words
):
    with pytest.raises(IdsdError, match=f"input0.*{words}"):
        FileSource(read.save(content))
    assert [frame[0] for frame in read.frames(pcap([b"good"]), content)] == [b"good"]
    assert re.search(f"passed over .*input1.*{words}", caplog.text)


def test_paths_that_hold_nothing(read, tmp_path):
    with pytest.raises(IdsdError, match=r"cannot read .*absent: No such file"):
        FileSource([*read.save(pcap([])), tmp_path / "absent"])
    with pytest.raises(IdsdError, match="found no capture"):
        FileSource([tmp_path])


def test_a_folder_is_read_with_its_subfolders_and_each_file_once(tmp_path, caplog):
    (day := tmp_path / "2025-03-01").mkdir()
    (day / "conn.log.gz").write_bytes(gzip.compress(tsv([ROW])))
    for hour in range(12):
        (day / f"http.{hour}.log").write_bytes(tsv([{"ts": 1}], path="http"))
    (tmp_path / "current").symlink_to(day)
    (day / "up").symlink_to(tmp_path)
    os.mkfifo(day / "pipe")
    source = FileSource([tmp_path, day / "conn.log.gz"])
    assert sum(len(block.rows) for block in source) == 1
    assert source.passed_over == 13 and len(caplog.messages) == 2 and "and 2 more" in caplog.text


def test_the_files_after_a_cut_one_are_read(read):
    blocks, error = read.attempt(pcap([b"a", b"lost"])[:-1], pcap([])[:10], pcap([b"b"]))
    assert [frame[0] for frame in frames_in(blocks)] == [b"a", b"b"]
    assert isinstance(error, CutOffError)
    assert "is cut off" in str(error) and "1 more" in str(error)


COMPRESSORS = {
    "gzip": gzip.compress,
    "zstd": zstd.compress,
    "xz": partial(lzma.compress, preset=0),
    "bzip2": partial(bz2.compress, compresslevel=1),
}


@pytest.mark.parametrize("name", COMPRESSORS)
def test_compressed_parts_that_were_joined(read, name):
    content = pcap(NOISE)
    joined = COMPRESSORS[name](content[:5000]) + COMPRESSORS[name](content[5000:])
    assert [frame[0] for frame in read.frames(joined)] == NOISE


@pytest.mark.parametrize(
    ("name", "frames"), [("gzip", 245), ("zstd", 120), ("xz", 235), ("bzip2", 190)]
)
def test_a_cut_compressed_file_gives_its_whole_blocks(read, name, frames):
    content = COMPRESSORS[name](pcap(NOISE))
    blocks, error = read.attempt(content[: len(content) // 2])
    assert [frame[0] for frame in frames_in(blocks)][:frames] == NOISE[:frames]
    assert isinstance(error, CutOffError) and f"cut off: its {name} data" in str(error)


@pytest.mark.parametrize("name", COMPRESSORS)
def test_damaged_compressed_data_is_named(read, name):
    content = COMPRESSORS[name](pcap([]))[:4] + b"\xff" * 500
    assert f"damaged {name}" in str(read.attempt(content)[1])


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
    assert count == 40_000 and peak < 3 * LARGE_BUFFER_BYTES  # of 40 MB


def test_a_connection_that_was_also_logged_while_open_counts_once_at_its_longest(tmp_path):
    ended, still_open = ROW | {"duration": 5000}, ROW | {"id.orig_p": 7, "duration": 1800}
    interim = [row | {"duration": 600} for row in (ended, still_open)]
    (tmp_path / "conn.log").write_bytes(
        tsv([ended, ROW | {"id.orig_p": 8}, ROW | {"id.orig_p": 8, "uid": "C2"}])
    )
    (tmp_path / "conn_long.log").write_bytes(tsv([*interim, still_open], path="conn_long"))
    durations = [each for block in FileSource([tmp_path]) for each in block.rows["duration"]]
    assert sorted(durations) == [1.25, 1.25, 1800, 5000]
