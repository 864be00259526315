"""Saves a node's parts to its state folder, and restores them at the next start."""

import contextlib
import logging
import secrets
import threading
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from idsd.common.saved import Arrays, Resumable, restore_parts, save_parts
from idsd.service.state.released import forget_released_state, released_state
from idsd.store.checkpoints import (
    FILE_NAMES,
    CheckpointWriter,
    DamagedStateError,
    Loaded,
    Prepared,
    read_checkpoint,
)
from idsd.store.writer import StoreWriter

log = logging.getLogger(__name__)

# Saves are as frequent as these two budgets allow, within these bounds.
SAVE_SECONDS = (5.0, 45.0)
BYTES_PER_SECOND = 20_000
SHARE_OF_TIME = 0.005
# A sensor that forwards logs saves this often: a detector counts twice what it reads again.
FORWARDED_LOG_SECONDS = 1.0


class Saver:
    """All parts are saved at one moment, so the input's position always fits the counts.

    `store` holds the folder's lock. A live node writes on a thread, and only copies what changed.
    """

    def __init__(self, folder: Path, store: StoreWriter, *, is_live: bool) -> None:
        self._folder, self._store, self._is_live = folder, store, is_live
        loaded = _load(folder)
        self._writer = CheckpointWriter(folder, loaded)
        self._saved = loaded.arrays if loaded.number else released_state(folder, store)
        self._saved.setdefault("seed", np.array([secrets.randbits(63)], np.uint64))
        self.seed = int(self._saved["seed"][0])
        self._parts: Mapping[str, Resumable] = {}
        self._thread: threading.Thread | None = None
        self._due = time.monotonic() + SAVE_SECONDS[0]
        if loaded.number:
            forget_released_state(folder, store)

    @property
    def fault(self) -> str:
        return self._writer.fault

    def resume(self, parts: Mapping[str, Resumable]) -> None:
        """Arrays that no part uses stay saved, such as a daemon's log position during a replay."""
        self._parts = parts
        restore_parts(parts, self._saved)
        self._saved = {
            name: array for name, array in self._saved.items() if name.split("/")[0] not in parts
        }

    def is_due(self) -> bool:
        return time.monotonic() >= self._due and not (self._thread and self._thread.is_alive())

    def save(self) -> None:
        if self._thread:
            self._thread.join()
        began = time.thread_time()
        prepared = self._writer.prepare(self._arrays())
        seconds = time.thread_time() - began
        affordable = seconds / SHARE_OF_TIME, self._writer.latest_bytes / BYTES_PER_SECOND
        self._due = time.monotonic() + min(max(*affordable, SAVE_SECONDS[0]), SAVE_SECONDS[1])
        if {"spool", "followed_logs"} <= self._parts.keys():
            self._due = time.monotonic() + FORWARDED_LOG_SECONDS
        work = prepared, self._store.outbox.latest
        if self._is_live:
            self._thread = threading.Thread(target=self._write, args=work, name="save", daemon=True)
            self._thread.start()
        else:
            self._write(*work)

    def close(self, *, saves: bool) -> None:
        if self._thread:
            self._thread.join()
        if saves:
            self._write(self._writer.prepare(self._arrays()), self._store.outbox.latest)
        self._writer.close()

    def _arrays(self) -> Arrays:
        return self._saved | save_parts(self._parts)

    def _write(self, prepared: Prepared, latest_alert: int) -> None:
        if self._writer.write(prepared):
            self._store.outbox.saved = latest_alert


def _load(folder: Path) -> Loaded:
    try:
        return read_checkpoint(folder)
    except DamagedStateError as error:
        for path in (folder / name for name in FILE_NAMES):
            with contextlib.suppress(OSError):
                if path.stat().st_size:
                    path.replace(f"{path}.damaged")
        log.warning("%s; it is kept as .damaged, and hosts are learned anew", error)
        return Loaded({})
