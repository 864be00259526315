"""Finds the incidents that involve the same hosts."""

import itertools

from idsd.triage.grouping.side_effects import COMPARED_SAMPLES
from idsd.triage.grouping.state import IncidentState

MAX_NEIGHBOURS = 16  # incidents of one host that a new one is compared with


class Anchors:
    """An index of incidents by their anchor: the address that all their alarms share."""

    def __init__(self) -> None:
        self._states: dict[bytes, dict[int, IncidentState]] = {}

    def add(self, state: IncidentState) -> None:
        self._states.setdefault(state.anchor, {})[state.slot] = state

    def remove(self, state: IncidentState) -> None:
        del self._states[state.anchor][state.slot]
        if not self._states[state.anchor]:
            del self._states[state.anchor]

    def neighbours(self, state: IncidentState) -> list[IncidentState]:
        """The latest incidents that may share an end with this one."""
        samples = state.spread_samples(COMPARED_SAMPLES)
        anchors = dict.fromkeys(end for each in samples for end in (each.source, each.target, b""))
        return [
            other
            for anchor in anchors
            for other in itertools.islice(
                reversed(self._states.get(anchor, {}).values()), MAX_NEIGHBOURS
            )
            if other is not state
        ]
