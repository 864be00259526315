"""The detection thread: judges one batch while the caller's thread fills the next."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from idsd.flows.observation import ObservationArray
from idsd.flows.workers import usable_cores
from idsd.triage.alerts import Alert


class JudgeThread:
    """Judges batches in order, and emits their alerts on the caller's thread.

    The caller must `settle` before it reads or changes the state of detection.
    """

    def __init__(
        self,
        judge: Callable[[ObservationArray], list[Alert]],
        emit: Callable[[list[Alert]], None],
        has_thread: bool = True,
    ) -> None:
        self._judge, self._emit = judge, emit
        has_thread = has_thread and usable_cores() > 1
        self._pool = ThreadPoolExecutor(1, "detection") if has_thread else None
        self._running: Future[list[Alert]] | None = None

    @property
    def is_busy(self) -> bool:
        return self._running is not None and not self._running.done()

    def add(self, batch: ObservationArray) -> None:
        self.settle()
        if self._pool:
            self._running = self._pool.submit(self._judge, batch)
        else:
            self._emit(self._judge(batch))

    def settle(self) -> None:
        """Waits for the batch that is being judged."""
        running, self._running = self._running, None
        if running:
            self._emit(running.result())

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
