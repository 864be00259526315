"""Puts log rows in start order, in bounded memory.

Zeek logs a connection when it ends, so a row can lie a day from its place, and a busy site's day
does not fit in memory. Sorted runs go to a nameless temporary file and are merged from there.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import IO

import numpy as np

from idsd.capture.blocks import LOG_ROW, judged_at
from idsd.common.errors import IdsdError
from idsd.common.ordering import Merge, Timed, Times, in_order, sort
from idsd.common.rows import Rows, take_rows

RUN_BYTES = 24 << 20  # sorted in memory at a time
BLOCK_ROWS = 4096
LONG_SECONDS = 10.0  # shorter rows without an ID may look alike and yet be distinct
IDENTITY = ["start", "src", "dst", "src_port", "dst_port", "protocol"]


def temporary_file() -> IO[bytes]:
    import tempfile  # slow to import, and only a large input needs it

    return tempfile.TemporaryFile()


@contextmanager
def temporary_file_errors(task: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise IdsdError(
            f"cannot {task} in a temporary file ({error.strerror}); set TMPDIR to a folder with"
            " room for the uncompressed input"
        ) from error


class RowSorter:
    """Takes rows with `add`. Iterating then yields them in blocks, once."""

    def __init__(self, row_type: np.dtype[np.void], run_bytes: int = RUN_BYTES) -> None:
        self._row_type = row_type
        self._run_rows = run_bytes // row_type.itemsize
        self._held: list[Rows] = []
        self._count = 0
        self._spill: IO[bytes] | None = None
        self._bounds = [0]  # of the runs in the temporary file, in rows

    def __len__(self) -> int:
        return self._count

    def add(self, rows: Rows) -> None:
        if len(rows):
            self._held.append(rows)
            self._count += len(rows)
        if self._count - self._bounds[-1] >= self._run_rows:
            self._write_run()

    def __iter__(self) -> Iterator[Rows]:
        if self._spill:
            self._write_run()
            step_rows = max(1, self._run_rows // 4 // len(self._bounds))
            merge = Merge(self._read_run(*bounds, step_rows) for bounds in pairwise(self._bounds))
            runs: Iterator[Rows] = (in_order(parts).rows for parts in merge)
        else:
            runs = iter([sorted_rows(self._held).rows] if self._held else [])
            self._held = []
        for rows in map(_without_repeats, runs) if self._row_type == LOG_ROW else runs:
            for at in range(0, len(rows), BLOCK_ROWS):
                yield rows[at : at + BLOCK_ROWS]

    def close(self) -> None:
        if self._spill:
            self._spill.close()

    def _write_run(self) -> None:
        if not self._held:
            return
        with temporary_file_errors("sort the logs"):
            self._spill = self._spill or temporary_file()
            self._spill.write(sorted_rows(self._held).rows.view(np.uint8).data)
            self._spill.flush()
        self._held = []
        self._bounds.append(self._count)

    def _read_run(self, start: int, end: int, step_rows: int) -> Iterator[Timed]:
        assert self._spill
        size = self._row_type.itemsize
        for at in range(start, end, step_rows):
            self._spill.seek(at * size)
            content = self._spill.read(min(step_rows, end - at) * size)
            yield timed_rows(np.frombuffer(content, self._row_type))


def timed_rows(rows: Rows) -> Timed:
    """For rows that are in order."""
    return Timed(_times(rows), rows)


def sorted_rows(batches: list[Rows]) -> Timed:
    return sort(np.concatenate([_times(rows) for rows in batches]), batches)


def _times(rows: Rows) -> Times:
    """Flow records are sorted here too, and have no delay."""
    return judged_at(rows) if "delay" in (rows.dtype.names or ()) else rows["start"]


def _without_repeats(rows: Rows) -> Rows:
    """Keeps the longest row of a connection that is logged twice.

    It may be in both TSV and JSON, or also in conn_long.log from the time when it was still open.
    """
    repeats_start = np.diff(rows["start"]) == 0
    if not repeats_start.any():
        return rows
    tied = np.flatnonzero(np.append(repeats_start, False) | np.insert(repeats_start, 0, False))
    ids, groups, sizes = np.unique(
        rows["connection"][tied], return_inverse=True, return_counts=True
    )
    short_ids = rows["connection"] * (rows["duration"] < LONG_SECONDS)
    tied = tied[((sizes > 1) & (ids > 0))[groups] | (rows["duration"][tied] >= LONG_SECONDS)]
    if not len(tied):
        return rows
    tied = tied[np.argsort(-rows["duration"][tied], kind="stable")]
    columns = [rows[name][tied].reshape(len(tied), -1).view(np.uint8) for name in IDENTITY]
    columns.append(short_ids[tied, None].view(np.uint8))
    longest = np.unique(np.hstack(columns), axis=0, return_index=True)[1]
    return take_rows(rows, np.delete(np.arange(len(rows)), np.delete(tied, longest)))
