"""What a node asks of whatever takes its observations."""

from abc import ABC, abstractmethod
from threading import Thread
from typing import Any

from idsd.common.saved import Resumable
from idsd.config import Settings
from idsd.detect.model import Model
from idsd.flows.observation import ObservationArray
from idsd.outputs.metrics import Snapshot
from idsd.service.sources.source import Tables
from idsd.triage.filtering.marks import Mark


class Handler(ABC):
    """It may work on another thread, so `settle` or `drain` comes before any look at its state."""

    forwards = False  # to another process

    @abstractmethod
    def add(self, batch: ObservationArray) -> None: ...

    @abstractmethod
    def advance(self) -> None:
        """All observations up to the source's clock have been added."""

    @abstractmethod
    def finish(self) -> None: ...

    @abstractmethod
    def reload(self, model: Model, settings: Settings) -> None: ...

    @abstractmethod
    def close(self, deadline: float | None) -> None: ...

    @abstractmethod
    def stats(self) -> dict[str, Any]: ...

    @abstractmethod
    def snapshot(self) -> Snapshot: ...

    @abstractmethod
    def parts(self) -> dict[str, Resumable]: ...

    @property
    def is_busy(self) -> bool:
        return False

    def start(self) -> list[Thread]:
        """Gives the threads that it started."""
        return []

    def settle(self) -> None:
        """Waits for the batch that is being handled."""
        return

    def drain(self) -> None:
        """As `settle`, and also finishes with the rows that it has held back."""
        self.settle()

    def tick(self) -> None:
        """Called about once a second, after `settle`."""
        return

    def prepare_save(self) -> None:
        """Called after `drain`, just before the parts are saved."""
        return

    def hand_over(self, uid: int, gid: int) -> None:
        """Called before the process gives up root, and becomes this user."""
        return

    def warnings(self) -> dict[str, str]:
        return {}

    def set_marks(self, marks: list[Mark]) -> None:
        return

    def tables(self) -> Tables:
        return {}
