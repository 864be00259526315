"""Runs trackers side by side, and merges their rows into the order that one would give alone."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from idsd.common.rows import interleave_rows, join_rows
from idsd.flows.observation import OBSERVATION, ObservationArray
from idsd.flows.observer import Observer

MAX_DEFAULT_WORKERS = 4  # each decodes every frame, so more add little
MERGED_BATCH_ROWS = 8192

# A worker's task. It pauses whenever the worker's observer is full.
Task = Iterator[None]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_workers() -> int:
    """Leaves a core each to capture and detection. A second worker costs more CPU time in all."""
    return min(max(usable_cores() // 2 - 1, 1), MAX_DEFAULT_WORKERS)


class LoneWorker:
    """Works on the caller's thread."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer

    def run(self, tasks: Sequence[Task]) -> Iterator[ObservationArray]:
        return (self.take() for _ in tasks[0])

    def take(self) -> ObservationArray:
        return self._observer.take()


class _Rows(NamedTuple):
    """A worker's rows that wait to be merged."""

    observations: ObservationArray
    turns: NDArray[np.uint64]

    def last_place(self) -> tuple[float, int]:
        return float(self.observations["clock"][-1]), int(self.turns[-1])

    def count_up_to(self, clock: float, turn: int) -> int:
        clocks = self.observations["clock"]
        is_later = (clocks > clock) | ((clocks == clock) & (self.turns > turn))
        return int(is_later.argmax()) if is_later.any() else len(clocks)


class Workers:
    """Runs a task for each observer, in rounds. No thread works between the rounds.

    A round resumes the tasks whose rows have all been merged. Rows are then merged up to the last
    one of the paused task that is furthest behind, so at most a batch for each worker waits.
    """

    def __init__(self, observers: Sequence[Observer]) -> None:
        self._observers = observers
        self._pool = ThreadPoolExecutor(len(observers) - 1, "flows")
        self._merged: list[ObservationArray] = []

    def run(self, tasks: Sequence[Task]) -> Iterator[ObservationArray]:
        """Yields full batches only. `take` gives the rest."""
        paused = set(range(len(tasks)))
        waiting: dict[int, _Rows] = {}
        while paused:
            resumed = sorted(paused - waiting.keys())
            others = [self._pool.submit(_finishes, tasks[at]) for at in resumed[1:]]
            finished = [_finishes(tasks[resumed[0]]), *(each.result() for each in others)]
            for at, is_finished in zip(resumed, finished, strict=True):
                if is_finished:
                    paused.remove(at)
                if len(turns := self._observers[at].turns()):
                    waiting[at] = _Rows(self._observers[at].take(), turns)
            if waiting:
                end = min((waiting[at].last_place() for at in paused), default=(np.inf, 0))
                self._merge(waiting, end)
            if sum(map(len, self._merged)) >= MERGED_BATCH_ROWS:
                yield self.take()

    def take(self) -> ObservationArray:
        merged, self._merged = self._merged, []
        return join_rows(merged) if merged else np.empty(0, OBSERVATION)

    def _merge(self, waiting: dict[int, _Rows], end: tuple[float, int]) -> None:
        parts, turns = [], []
        for at in sorted(waiting):
            rows = waiting.pop(at)
            count = rows.count_up_to(*end)
            parts.append(rows.observations[:count])
            turns.append(rows.turns[:count])
            if count < len(rows.turns):
                waiting[at] = _Rows(rows.observations[count:], rows.turns[count:])
        clocks = np.concatenate([part["clock"] for part in parts])
        self._merged.append(interleave_rows(parts, np.lexsort((np.concatenate(turns), clocks))))


def _finishes(task: Task) -> bool:
    """Runs it up to its next pause or its end."""
    return next(task, True) is True
