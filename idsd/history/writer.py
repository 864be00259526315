"""Takes the pipeline's records, and writes the history on a thread of its own."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from idsd.common.errors import IdsdError
from idsd.common.table import TableUse
from idsd.features.records import Records
from idsd.history import parquet
from idsd.history.archive import Archive
from idsd.history.collector import Collector
from idsd.history.files import FOLDER_NAME, hand_over
from idsd.history.rows import Rows
from idsd.history.settings import HistorySettings

log = logging.getLogger(__name__)

PIECE_ROWS = 120_000  # a busy sensor writes a file early when it has this many
BATCH_ROWS = 8192
WRITE_SECONDS = 30.0  # so a crash loses at most this much
WAITING_PIECES = 4


class HistoryWriter:
    """Call `add` for each batch, `tick` periodically and `close` at the end, never two at once.

    No fault of the disk reaches the caller: rows are then counted as lost, and `fault` says why.
    A live sensor never waits for the disk either. A replay does, since its input can wait.
    """

    def __init__(
        self, state: Path, settings: HistorySettings, sensor: str, *, is_live: bool, seed: int = 0
    ) -> None:
        self._state, self.fault = state, ""
        # By an observation's `sensor`. A detector adds the names of its fleet.
        self.sensors: Callable[[], Sequence[str]] = lambda: (sensor,)
        self._is_live = is_live
        self._collector = Collector(PIECE_ROWS, BATCH_ROWS, seed)
        self._archive = Archive(state / FOLDER_NAME, settings)
        self._thread = ThreadPoolExecutor(1, "history")
        self._writing: Future[None] = Future()  # the latest
        self._writing.set_result(None)
        self._room = threading.Semaphore(WAITING_PIECES)
        self._due = time.monotonic() + WRITE_SECONDS
        self._has_news = False
        self._written = self._failed = self._dropped = self._errors = 0

    @property
    def folder(self) -> Path:
        return self._archive.folder

    def hand_over(self, uid: int, gid: int) -> None:
        """Prepares for the process to give up root, and become this user."""
        with contextlib.suppress(OSError):  # the first write reports it
            self._archive.folder = hand_over(self.folder, uid, gid)

    def keep_shard(self, index: int, count: int) -> None:
        self._collector.shard, self._collector.shards = index, count

    def add(self, records: Records) -> None:
        observations = records.observations
        services = np.ascontiguousarray(records.column("service"))
        for at in range(0, len(records), BATCH_ROWS):
            part = slice(at, at + BATCH_ROWS)
            self._collector.add(observations[part], services[part])
            self._has_news = True
            if self._collector.rows.count >= PIECE_ROWS:
                self._submit(self._collector.take(False), None)

    def tick(self) -> None:
        if time.monotonic() >= self._due:
            self.flush()

    def flush(self) -> Future[None]:
        """Starts to write all that has been added, with the connections that are still open."""
        self._due = time.monotonic() + WRITE_SECONDS
        if self._has_news:
            self._has_news = False
            self._submit(self._collector.take(True), self._collector.open_rows())
        return self._writing

    def close(self) -> None:
        """It may be called twice."""
        self._is_live = False  # now there is time to wait
        self._has_news |= self._collector.open.used > 0
        self._collector.end_all()
        self.flush()
        self._thread.shutdown()

    def counters(self) -> dict[str, int]:
        return {
            "written": self._written,
            "summarised": self._collector.summarised,
            "lost": self._failed + self._dropped,
            "errors": self._errors + self._archive.damaged,
            "bytes": self._archive.size,
        }

    def tables(self) -> dict[str, TableUse]:
        return {"history_open_connections": self._collector.open.use()}

    def _submit(self, ended: Rows, still_open: Rows | None) -> None:
        if self._room.acquire(blocking=not self._is_live):
            self._writing = self._thread.submit(
                self._write, ended, still_open, tuple(self.sensors())
            )
        else:
            self._dropped += ended.count
            self._note_fault("the disk is too slow")

    def _write(self, ended: Rows, still_open: Rows | None, sensors: Sequence[str]) -> None:
        archive, unwritten = self._archive, ended.count
        try:
            if ended.count:
                archive.add(parquet.to_batch(ended, sensors))
                self._written, unwritten = self._written + ended.count, 0
            if still_open is not None:
                archive.set_open(
                    parquet.to_batch(still_open, sensors) if still_open.count else None
                )
            archive.merge()
            self.fault = ""
        except Exception as error:  # whatever it is, detection goes on
            self._failed += unwritten
            self._errors += 1
            is_expected = isinstance(error, OSError | IdsdError)
            self._note_fault(getattr(error, "strerror", None) or str(error), not is_expected)
        finally:
            with contextlib.suppress(OSError):  # on a full disk too, where it makes room
                archive.prune()
            self._room.release()

    def _note_fault(self, cause: str, with_traceback: bool = False) -> None:
        fault = f"cannot write the history in {self._state / FOLDER_NAME}: {cause}"
        if fault != self.fault:
            log.warning("%s; detection goes on", fault, exc_info=with_traceback)
        self.fault = fault
