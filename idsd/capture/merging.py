"""Merges captures and sorted logs by time, with a bounded number of files open."""

import struct
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, pairwise
from operator import attrgetter
from typing import IO, NamedTuple

import numpy as np

from idsd.capture.blocks import FRAME, LOG_MESSAGE, Block, FrameBlock, LogBlock
from idsd.capture.buffers import join_frames
from idsd.capture.sorting import temporary_file, temporary_file_errors, timed_rows
from idsd.common.ordering import Merge, Timed
from idsd.common.rows import Rows

MAX_OPEN_FILES = 64
SPILLED_PIECE_BYTES = 256 << 10
PIECE_HEADER = struct.Struct("QQ")  # its frames, and their bytes


class Capture(NamedTuple):
    start: float
    open: Callable[[int], Iterator[Timed]]  # given the number of files that are open already


def timed_frames(blocks: Iterable[FrameBlock]) -> Iterator[Timed]:
    """Keeps the file's order. One frame with a wrong timestamp does not hold back the rest."""
    latest = -np.inf
    filled = (block for block in blocks if len(block.frames))
    for block, following in pairwise(chain(filled, [None])):
        assert block is not None
        after = following.frames["time"][0] if following else np.nan
        stamps = np.append(block.frames["time"], after)
        times = np.fmax.accumulate(np.fmax(np.fmin(stamps[:-1], stamps[1:]), latest))
        latest = times[-1]
        yield Timed(times, block.frames, block.data)


def merge(captures: Sequence[Capture], logs: Iterable[Iterable[Rows]]) -> Iterator[Block]:
    """Opens each capture when its time comes. `logs` are sorted, one of each row type.

    When too many captures overlap, the open ones are merged into a temporary file to their ends,
    which is read back from there.
    """
    waiting = deque(sorted(captures, key=attrgetter("start")))
    files = Merge()
    others = Merge(map(timed_rows, log) for log in logs)
    with ExitStack() as stack:
        spill = None
        while waiting or files or others:
            horizon = min(others.horizon, files.horizon)
            if waiting and waiting[0].start <= horizon:
                if len(files) == MAX_OPEN_FILES:
                    with temporary_file_errors("merge the captures"):
                        spill = spill or stack.enter_context(temporary_file())
                        others.add(_spill(files, spill))
                files.add(waiting.popleft().open(len(files)))
            else:
                yield from _blocks(others.take(horizon) + files.take(horizon))


def _merged_frames(parts: list[Timed]) -> Timed:
    times = np.concatenate([part.times for part in parts])
    order = times.argsort(kind="stable")
    block = join_frames([FrameBlock(part.data, part.rows) for part in parts])
    return Timed(times[order], block.frames.take(order), block.data)


def _blocks(parts: list[Timed]) -> Iterator[Block]:
    captures = [part for part in parts if part.rows.dtype == FRAME]
    logs = [part for part in parts if part.rows.dtype != FRAME]
    if not captures:
        yield _log_block(logs)
        return
    frames = captures[0] if len(captures) == 1 else _merged_frames(captures)
    # Frames and rows take turns. A row follows the frames of its own time.
    turns = [frames.times.searchsorted(log.times, "right") for log in logs]
    done = 0
    for turn in np.unique(np.concatenate(turns)).tolist() if logs else ():
        if turn > done:
            yield FrameBlock(frames.data, frames.rows[done:turn])
        done = turn
        yield _log_block(
            log.cut(*its_turns.searchsorted([turn, turn + 1]))
            for log, its_turns in zip(logs, turns, strict=True)
        )
    if done < len(frames.rows):
        yield FrameBlock(frames.data, frames.rows[done:])


def _log_block(parts: Iterable[Timed]) -> LogBlock:
    block = LogBlock()
    for times, rows, _ in parts:
        if rows.dtype != LOG_MESSAGE:
            block = LogBlock(rows, block.messages, block.complete_until)
        elif len(rows):
            block = LogBlock(block.rows, rows, float(times[-1]))
    return block


def _spill(captures: Merge, file: IO[bytes]) -> Iterator[Timed]:
    """Appends all that the captures have left to the file, and returns its reader."""
    start = file.seek(0, 2)
    for period in captures:
        for parts in _small_periods(period):
            times, rows, data = _merged_frames(parts)
            file.writelines([PIECE_HEADER.pack(len(rows), len(data)), times.data, rows.data, data])
    file.flush()
    end = file.tell()

    def pieces(position: int) -> Iterator[Timed]:
        while position < end:
            file.seek(position)
            count, size = PIECE_HEADER.unpack(file.read(PIECE_HEADER.size))
            times = np.frombuffer(file.read(8 * count))
            rows, data = np.frombuffer(file.read(FRAME.itemsize * count), FRAME), file.read(size)
            position = file.tell()
            yield Timed(times, rows, data)

    return pieces(start)


def _small_periods(parts: list[Timed]) -> Iterator[list[Timed]]:
    """Splits by time, since one piece of each spilled group of files is in memory at once."""
    times = np.sort(np.concatenate([part.times for part in parts]))
    size = sum(int(part.rows["captured"].sum()) + part.rows.nbytes for part in parts)
    step = max(1, len(times) * SPILLED_PIECE_BYTES // size)
    limits = np.unique(times[::step])
    cuts = [[*part.times.searchsorted(limits).tolist(), len(part.times)] for part in parts]
    for n in range(len(limits)):
        yield [
            it.cut(at[n], at[n + 1])
            for it, at in zip(parts, cuts, strict=True)
            if at[n] < at[n + 1]
        ]
