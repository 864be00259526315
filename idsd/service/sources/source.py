"""What a node asks of the source of its observations."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from threading import Thread
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from idsd.common.saved import Resumable
from idsd.flows.observation import ObservationArray
from idsd.outputs.metrics import Snapshot
from idsd.service.judge import Judge
from idsd.triage.alerts import Alert
from idsd.triage.filtering.marks import Mark

if TYPE_CHECKING:
    from idsd.history.writer import HistoryWriter

Input = TypeVar("Input")
Tables = dict[str, tuple[int, int, int]]  # each one's entries in use, capacity and evictions


class Source(ABC, Generic[Input]):
    """Turns its input into batches of observations, in the order of their `clock`."""

    @abstractmethod
    def feed(self, item: Input) -> Iterable[ObservationArray]:
        """It may keep the last few observations for `take`."""

    @abstractmethod
    def take(self) -> ObservationArray: ...

    @abstractmethod
    def finish(self) -> Iterable[ObservationArray]:
        """All that it still holds, since no input will follow."""

    @property
    @abstractmethod
    def clock(self) -> float:
        """The time up to which all observations have been given, or 0 before the first."""

    @property
    def date(self) -> float:
        """`clock` in seconds since the epoch. They differ once the input's time has stepped."""
        return self.clock

    @abstractmethod
    def stats(self) -> dict[str, Any]:
        """At least `frames`, `connections` and `warnings`."""

    @abstractmethod
    def snapshot(self) -> Snapshot: ...

    @abstractmethod
    def parts(self) -> dict[str, Resumable]: ...

    def tables(self) -> Tables:
        return {}

    def start(self) -> list[Thread]:
        """Gives the threads that it started."""
        return []

    def close(self) -> None:
        return

    # Only a fleet needs the rest.

    def prepare(self, judge: Judge) -> None:
        return

    def prepare_history(self, history: "HistoryWriter") -> None:
        return

    def annotate(self, alerts: list[Alert]) -> list[Alert]:
        return alerts

    def new_marks(self) -> list[Mark] | None:
        """All marks, if they have changed since the last call."""
        return None
