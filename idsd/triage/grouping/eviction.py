"""Which incident gives way when a family has as many as the settings allow."""

from collections.abc import Iterator

from idsd.triage.grouping.state import IncidentState

Rank = tuple[bool, int, int]


def rank_of(state: IncidentState) -> Rank:
    """What is announced outranks what is suppressed; then severity counts, then who attacks."""
    return state.cause is None, -state.severity, state.totals.importance


class Room:
    """One family's incidents, open or about to open, by rank and then by their latest activity."""

    def __init__(self) -> None:
        self._ranks: dict[IncidentState, Rank] = {}
        self._by_rank: dict[Rank, dict[IncidentState, None]] = {}

    def __len__(self) -> int:
        return len(self._ranks)

    def __iter__(self) -> Iterator[IncidentState]:
        """The least recently active first."""
        return iter(self._ranks)

    def touch(self, state: IncidentState) -> None:
        """Adds an incident, or notes that it is active and may have another rank."""
        if state in self._ranks:
            self.remove(state)
        self._ranks[state] = rank = rank_of(state)
        self._by_rank.setdefault(rank, {})[state] = None

    def remove(self, state: IncidentState) -> None:
        rank = self._ranks.pop(state)
        del self._by_rank[rank][state]
        if not self._by_rank[rank]:
            del self._by_rank[rank]

    def weakest(self) -> IncidentState:
        return next(iter(self._by_rank[min(self._by_rank)]))
