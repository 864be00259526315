"""Puts log rows in start order, in bounded memory.

Zeek logs a connection when it ends, so a row can lie a day from its place, and a busy site's day
does not fit in memory. Sorted runs go to a nameless temporary file and are merged from there.
"""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import IO

import numpy as np
from numpy.typing import NDArray

from idsd.capture.blocks import LOG_ROW
from idsd.common.errors import IdsdError

RUN_ROWS = 1 << 18  # 25 MB
BLOCK_ROWS = 4096

Rows = NDArray[np.void]


def in_start_order(batches: Iterable[Rows], run_rows: int = RUN_ROWS) -> Iterator[Rows]:
    try:
        for rows in _sort(batches, run_rows):
            for at in range(0, len(rows), BLOCK_ROWS):
                yield rows[at : at + BLOCK_ROWS]
    except OSError as error:
        raise IdsdError(
            f"cannot sort the log in a temporary file ({error.strerror}); set TMPDIR to a folder"
            f" with room for {LOG_ROW.itemsize} bytes a row"
        ) from error


def _sort(batches: Iterable[Rows], run_rows: int) -> Iterator[Rows]:
    with ExitStack() as stack:
        spill = None
        bounds = [0]  # of the runs in the spill file, in rows
        for run in _runs(batches, run_rows):
            if spill is None and len(run) < run_rows:
                yield run
                return
            spill = spill or stack.enter_context(tempfile.TemporaryFile())
            spill.write(run.view(np.uint8).data)
            bounds.append(bounds[-1] + len(run))
        if spill:
            yield from _merge(spill, bounds, max(1, run_rows // len(bounds)))


def _runs(batches: Iterable[Rows], run_rows: int) -> Iterator[Rows]:
    held, count = [], 0
    for batch in batches:
        held.append(batch)
        count += len(batch)
        if count >= run_rows:
            yield _sorted(held)
            held, count = [], 0
    if count:
        yield _sorted(held)


def _sorted(parts: list[Rows]) -> Rows:
    rows = np.concatenate(parts, dtype=LOG_ROW)
    return rows.take(np.argsort(rows["start"], kind="stable"))


def _merge(spill: IO[bytes], bounds: list[int], step_rows: int) -> Iterator[Rows]:
    """Holds the head of each run, and gives out all up to the head that ends earliest."""
    positions, ends = bounds[:-1], bounds[1:]
    heads = [np.empty(0, LOG_ROW)] * len(ends)
    firsts, lasts = np.zeros(len(ends)), np.zeros(len(ends))

    def refill(run: int) -> None:
        if not len(heads[run]):
            count = min(step_rows, ends[run] - positions[run])
            spill.seek(positions[run] * LOG_ROW.itemsize)
            heads[run] = np.frombuffer(spill.read(count * LOG_ROW.itemsize), LOG_ROW)
            positions[run] += count
        starts = heads[run]["start"]
        firsts[run], lasts[run] = (starts[0], starts[-1]) if len(starts) else (np.inf, np.inf)

    for run in range(len(ends)):
        refill(run)
    while (horizon := lasts.min()) < np.inf:
        parts = []
        for run in np.flatnonzero(firsts <= horizon).tolist():
            cut = np.searchsorted(heads[run]["start"], horizon, side="right")
            parts.append(heads[run][:cut])
            heads[run] = heads[run][cut:]
            refill(run)
        yield _sorted(parts)
