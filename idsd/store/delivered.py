"""How far each of a daemon's outputs has come in the store's outbox."""

import contextlib
import logging
import os
from collections.abc import Iterable
from pathlib import Path
from threading import Lock

import msgspec

from idsd.common.errors import IdsdError
from idsd.store.checkpoints import open_private

log = logging.getLogger(__name__)

FILE_NAME = "delivered.json"
FILE_BYTES = 512  # it is written in place, and a disk writes one sector whole


class Delivered:
    """A file of its own, so that an output's thread can note an alert the moment it is out.

    Noted any later, the alert would be sent again after a crash.
    """

    def __init__(self, folder: Path) -> None:
        path, self._lock = folder / FILE_NAME, Lock()
        try:
            self._file: int | None = open_private(path)
            content = path.read_bytes()
        except OSError as error:
            raise IdsdError(f"cannot write {path}: {error.strerror}") from error
        try:
            self.positions = msgspec.json.decode(content or b"{}", type=dict[str, int])
        except (msgspec.DecodeError, UnicodeDecodeError):
            log.warning("%s is damaged, so only new alerts are sent", path)
            self.positions = {}

    def note(self, output: str, position: int) -> None:
        with self._lock:
            self._write(self.positions | {output: position})

    def note_all(self, positions: Iterable[tuple[str, int]]) -> None:
        """Forgets all other outputs. It iterates under the lock, so that none can overtake it."""
        with self._lock:
            self._write(dict(positions))

    def close(self) -> None:
        with self._lock:
            if self._file is not None:
                os.close(self._file)
            self._file = None

    def _write(self, positions: dict[str, int]) -> None:
        with contextlib.suppress(OSError):  # the store reports a failing disk
            if positions != self.positions and self._file is not None:
                os.pwrite(self._file, msgspec.json.encode(positions).ljust(FILE_BYTES), 0)
                self.positions = positions
