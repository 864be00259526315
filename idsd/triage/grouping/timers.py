"""When each incident is next looked at."""

import heapq
import itertools
import math
from collections.abc import Iterator, Mapping

from idsd.triage.grouping.state import IncidentState


class Timers:
    """`states` are the current incidents, by slot. The timer of one that has left is ignored."""

    def __init__(self, states: Mapping[int, IncidentState]) -> None:
        self._states = states
        self._heap: list[tuple[float, int, IncidentState]] = []
        self._turns = itertools.count()  # timers with the same time fire in the order of setting

    @property
    def next_due(self) -> float:
        return self._heap[0][0] if self._heap else math.inf

    def set(self, state: IncidentState, clock: float) -> None:
        if len(self._heap) > 2 * len(self._states) + 100:
            self._heap = sorted(each for each in self._heap if self._is_current(each[2]))
        heapq.heappush(self._heap, (clock, next(self._turns), state))

    def take_due(self, clock: float) -> Iterator[tuple[float, IncidentState]]:
        """Includes the timers that are set meanwhile, if they are due too."""
        while self._heap and self._heap[0][0] <= clock:
            due, _, state = heapq.heappop(self._heap)
            if self._is_current(state):
                yield due, state

    def cancel_unsettled(self) -> None:
        self._heap = sorted(each for each in self._heap if each[2].has_settled)

    def pending(self) -> list[tuple[float, int]]:
        """Each timer's time and slot, in the order in which they will fire."""
        return [
            (due, state.slot) for due, _, state in sorted(self._heap) if self._is_current(state)
        ]

    def _is_current(self, state: IncidentState) -> bool:
        return self._states.get(state.slot) is state
