import gzip
import os
import time
from contextlib import closing

import numpy as np
import pytest

from idsd.capture.blocks import judged_at
from idsd.capture.logs import tail
from idsd.capture.logs.follower import LogFollower
from idsd.capture.logs.reader import MAX_LINE_BYTES
from idsd.common.errors import IdsdError
from tests.capture.captures import QUERY, ROW, START, json_lines, tsv


class Zeek:
    """Writes rows whose source ports count up, a second apart, into zeekctl's folders."""

    def __init__(self, folder, build):
        self.path = folder / "current/conn.log"
        self.path.parent.mkdir()
        self.archive = folder / "2025-03-01"
        self.archive.mkdir()
        self.build = build
        self.written = 0

    def write(self, count=3):
        numbers = range(self.written, self.written + count)
        content = self.build([ROW | {"ts": START + n, "id.orig_p": n} for n in numbers])
        lines = content.splitlines(keepends=True)
        is_new = not self.path.exists() or not self.path.stat().st_size
        with self.path.open("ab") as file:
            file.writelines(line for line in lines if is_new or not line.startswith(b"#"))
        self.written += count
        time.sleep(0.01)  # so that files differ in their times

    def rename(self):
        self.path.rename(self.path.with_name(f"conn.2025-03-01-{self.written}.log"))

    def compress(self):
        archived = self.archive / f"conn.{self.written}:00:00.log.gz"
        archived.write_bytes(gzip.compress(self.path.read_bytes()))
        self.path.unlink()

    def copy_and_truncate(self):
        self.path.with_name(f"conn.log.{self.written}").write_bytes(self.path.read_bytes())
        self.path.write_bytes(b"")


@pytest.fixture(params=[tsv, json_lines])
def zeek(request, tmp_path, monkeypatch):
    monkeypatch.setattr(tail, "SEARCH_SECONDS", 0)
    return Zeek(tmp_path, request.param)


def poll(follower):
    blocks = [follower.poll(time.time())]
    while follower.has_backlog:
        blocks.append(follower.poll(time.time()))
    return blocks


def ports(blocks):
    return [port for block in blocks for port in block.rows["src_port"].tolist()]


ROTATIONS = [Zeek.rename, Zeek.compress, Zeek.copy_and_truncate]


@pytest.mark.parametrize("rotate", ROTATIONS)
def test_rotations_lose_and_repeat_no_row(zeek, tmp_path, rotate):
    with closing(LogFollower([str(tmp_path)])) as follower:
        blocks = poll(follower)
        for rotations in (1, 3, 1):
            zeek.write()
            blocks += poll(follower)
            for _ in range(rotations):
                zeek.write()
                rotate(zeek)
            blocks += poll(follower)
        zeek.write()
        assert ports([*blocks, *poll(follower), follower.drain()]) == list(range(zeek.written))


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("rotate", [*ROTATIONS, Zeek.write])
def test_a_restart_loses_and_repeats_no_row(zeek, rotate, is_killed):
    blocks = []
    zeek.write(20)
    for _ in range(3):
        with closing(LogFollower([str(zeek.path)])) as follower:
            if blocks:
                follower.resume(blocks[-1].checkpoint())
            blocks += poll(follower)
            if not is_killed or zeek.written > 40:
                blocks.append(follower.drain())
            expected = zeek.written
        for _ in range(2):
            zeek.write()
            rotate(zeek)
        zeek.write(5)
    assert ports(blocks) == list(range(expected))


def test_older_files_are_not_read_at_the_first_start(zeek):
    zeek.write()
    os.utime(zeek.path, (START, START))
    zeek.rename()
    zeek.write()
    with closing(LogFollower([str(zeek.path)])) as follower:
        assert ports([follower.drain()]) == [3, 4, 5]


def test_a_half_written_line_waits_for_its_end(tmp_path):
    content, path = json_lines([ROW | {"id.orig_p": n} for n in range(2)]), tmp_path / "conn.log"
    with closing(LogFollower([str(path)])) as follower, path.open("wb", buffering=0) as file:
        blocks = []
        for at in range(0, len(content), 50):
            file.write(content[at : at + 50])
            blocks += poll(follower)
        time.sleep(tail.SEARCH_SECONDS)
        assert ports([*blocks, follower.drain()]) == [0, 1] and follower.bad_lines.count == 0


def test_a_backlog_of_both_logs_keeps_its_spacing(tmp_path):
    times = START + np.arange(30_000) / 10
    (tmp_path / "conn.log").write_bytes(tsv([ROW | {"ts": at} for at in times]))
    (tmp_path / "dns.log").write_bytes(tsv([QUERY | {"ts": at} for at in times[::2]], "dns"))
    with closing(LogFollower([str(tmp_path)])) as follower:
        blocks = [*poll(follower), follower.drain()]
    for field, starts in (("rows", times), ("messages", times[::2])):
        judged = np.concatenate([judged_at(getattr(block, field)) for block in blocks])
        assert np.allclose(judged - starts, 8)


def test_rows_are_released_while_the_log_is_quiet(zeek):
    zeek.write()
    with closing(LogFollower([str(zeek.path)])) as follower:
        now = time.time()
        assert [len(follower.poll(now + wait).rows) for wait in (0, 7.5, 8.5)] == [0, 2, 1]


def test_a_log_whose_clock_goes_back_is_not_squeezed(tmp_path):
    path = tmp_path / "conn.log"
    path.write_bytes(json_lines([ROW | {"ts": START + 10**6}]))
    with closing(LogFollower([str(path)])) as follower:
        blocks = poll(follower)
        with path.open("ab") as file:
            file.write(json_lines([ROW | {"ts": START + 100 * n} for n in range(9)]))
        blocks += [*poll(follower), follower.drain()]
    assert np.concatenate([block.rows["delay"] for block in blocks]).tolist() == [8] * 10


def test_what_cannot_be_followed_is_refused(tmp_path):
    with pytest.raises(IdsdError, match="no such log or folder"):
        LogFollower([str(tmp_path / "absent/conn.log")])
    (path := tmp_path / "conn.log.gz").write_bytes(gzip.compress(tsv([ROW])))
    with pytest.raises(IdsdError, match="not an uncompressed log"):
        LogFollower([str(path)]).check_access()


def test_a_file_that_turns_out_to_be_another_log_is_down(tmp_path, caplog):
    (tmp_path / "conn.log").write_bytes(tsv([{"ts": 1}], path="weird"))
    with closing(LogFollower([str(tmp_path)])) as follower:
        poll(follower)
        assert [status.up for status in follower.status()] == [False]
    assert "is another log" in caplog.text


def truncate_under_the_writer(zeek, has_hole):
    """logrotate's copytruncate. Zeek writes no new header, and may go on at its old offset."""
    size = zeek.path.stat().st_size
    zeek.copy_and_truncate()
    header_free = zeek.build([ROW | {"ts": START + zeek.written, "id.orig_p": zeek.written}])
    row = next(line for line in header_free.splitlines(True) if not line.startswith(b"#"))
    with zeek.path.open("r+b") as file:
        file.seek((size + 2 * MAX_LINE_BYTES) * has_hole)
        file.write(row)
    zeek.written += 1


@pytest.mark.parametrize("has_hole", [False, True])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_log_that_is_truncated_gets_no_new_header(zeek, has_hole, restarts):
    zeek.write()
    follower = LogFollower([str(zeek.path)])
    blocks = poll(follower)
    for _ in range(3):
        zeek.write()
        truncate_under_the_writer(zeek, has_hole)
        zeek.write()
        if restarts:
            follower.close()
            follower = LogFollower([str(zeek.path)])
            follower.check_access()
            follower.resume(blocks[-1].checkpoint())
        blocks += poll(follower)
        assert [status.up for status in follower.status()] == [True]
    with closing(follower):
        assert ports([*blocks, follower.drain()]) == list(range(zeek.written))
    assert follower.bad_lines.count == 0


def test_at_the_first_start_a_lost_header_is_found_in_a_rotated_file(zeek):
    zeek.write()
    truncate_under_the_writer(zeek, has_hole=False)
    os.utime(zeek.path.with_name("conn.log.3"), (START, START))
    with closing(LogFollower([str(zeek.path)])) as follower:
        assert ports([follower.drain()]) == [3]


def test_a_log_with_no_header_anywhere_is_down_until_it_gets_one(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(tail, "SEARCH_SECONDS", 0)
    zeek = Zeek(tmp_path, tsv)
    zeek.write()
    truncate_under_the_writer(zeek, has_hole=False)
    zeek.path.with_name("conn.log.3").unlink()
    with closing(LogFollower([str(zeek.path)])) as follower:
        follower.check_access()
        poll(follower)
        assert not follower.status()[0].up and "has rows but no header" in caplog.text
        zeek.path.unlink()
        zeek.write()
        assert ports([follower.drain()]) == [4, 5, 6] and follower.status()[0].up


def test_a_row_from_the_future_leaves_a_backlog_its_spacing(tmp_path):
    times = [START + 10 * n for n in range(200)]
    times[50] = time.time() + 365 * 86_400
    (tmp_path / "conn.log").write_bytes(tsv([ROW | {"ts": each} for each in times]))
    with closing(LogFollower([str(tmp_path)])) as follower:
        rows = np.concatenate([block.rows for block in (*poll(follower), follower.drain())])
    assert len(rows) == 200
    assert np.ptp(rows["delay"][rows["start"] < time.time()]) == 0
