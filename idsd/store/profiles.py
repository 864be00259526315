"""The host profiles in the state folder: two files of NumPy arrays, which are saved in turn.

The daemon's user may have no right to the folder, and so cannot replace a file by renaming. It
overwrites the older of two that it opened at the start, and a broken save leaves the other.
"""

import contextlib
import logging
import os
import threading
import time
import zipfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np

from idsd.common.errors import IdsdError
from idsd.features.profiles.rows import ROW_TYPES, Rows
from idsd.features.profiles.stage import Profiles

log = logging.getLogger(__name__)
T = TypeVar("T")
Parts = Iterator[tuple[str, Rows]]  # each with its table's name

FILE_NAMES = ("profiles-a.npz", "profiles-b.npz")
# Rows are read by field name, so adding a field needs no new format. Changing one's meaning does.
FORMAT = 1
PART_ROWS = 50_000  # a table is saved in parts, so that reading it needs little memory
# Saves are spaced so as to write this much on average, within these bounds.
BYTES_PER_SECOND = 50_000
SAVE_SECONDS = (5.0, 3600.0)
DAMAGE = (zipfile.BadZipFile, ValueError, TypeError, KeyError, EOFError, NotImplementedError)


class DamagedProfilesError(IdsdError):
    pass


def read_latest(folder: Path, tables: Collection[str], use: Callable[[Parts], T]) -> tuple[T, int]:
    """What `use` makes of the latest whole save, and that save's number: 0 if there is none.

    If a save turns out damaged, `use` starts over with the one before.
    """
    faults: list[str] = []
    saves = {}
    with contextlib.ExitStack() as stack:
        for path in (folder / name for name in FILE_NAMES):
            with _noting_damage(path, faults), contextlib.suppress(FileNotFoundError):
                if path.stat().st_size:
                    saved = stack.enter_context(
                        np.lib.npyio.NpzFile(stack.enter_context(path.open("rb")))
                    )
                    if (version := int(saved["format"])) > FORMAT:
                        raise IdsdError(
                            f"{path} has format {version}, from a newer idsd; upgrade idsd, "
                            "or move the profiles away to learn the hosts anew"
                        )
                    saves[int(saved["number"])] = path, saved
        for number, (path, saved) in sorted(saves.items(), reverse=True):
            with _noting_damage(path, faults):
                names = ((name.partition("/")[0], name) for name in saved)
                parts = (
                    (table, _converted(saved[name], table))
                    for table, name in names
                    if table in tables
                )
                return use(parts), number
    if faults:
        raise DamagedProfilesError("; ".join(faults))
    return use(iter(())), 0


@contextlib.contextmanager
def _noting_damage(path: Path, faults: list[str]) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        faults.append(f"{path} is damaged ({error})")
    except OSError as error:
        raise IdsdError(f"cannot read {path}: {error.strerror}; only its owner can") from error


def _converted(rows: Rows, table: str) -> Rows:
    if rows.dtype == ROW_TYPES[table]:
        return rows
    from numpy.lib.recfunctions import require_fields  # slow to import

    converted: Rows = require_fields(rows, ROW_TYPES[table])
    return converted


def _load(folder: Path, profiles: Profiles, is_live: bool) -> int:
    def load(parts: Parts) -> None:
        try:
            profiles.load(parts, skip_counted=not is_live)
        except DAMAGE:
            profiles.clear()
            raise

    return read_latest(folder, ROW_TYPES, load)[1]


def load_learned(folder: Path, profiles: Profiles, *, is_live: bool) -> None:
    """Starts from the profiles that `idsd learn` left in a model's folder, if it did."""
    try:
        _load(folder, profiles, is_live)
    except IdsdError as error:
        log.warning("hosts are learned anew: %s", error)


class ProfileWriter:
    """Loads the profiles, or with `replaces` drops the saved ones, and saves them now and then.

    The caller holds the folder's lock. A live sensor saves on a thread, straight from the tables:
    each row is whole in itself, so one that changes meanwhile does no harm.
    """

    def __init__(
        self, folder: Path, profiles: Profiles, *, is_live: bool, replaces: bool = False
    ) -> None:
        self._folder, self._profiles, self._is_live = folder, profiles, is_live
        self._thread: threading.Thread | None = None
        self._saved_at = time.monotonic()
        self.fault = ""
        try:
            self._number = 0 if replaces else self._load()
            self._files = [_open(folder / name, replaces) for name in FILE_NAMES]
        except OSError as error:
            raise IdsdError(f"cannot write {error.filename}: {error.strerror}") from error

    def tick(self) -> None:
        seconds = time.monotonic() - self._saved_at
        if seconds < SAVE_SECONDS[0] or (self._thread and self._thread.is_alive()):
            return
        size = sum(rows.nbytes for rows in self._profiles.rows().values())
        if seconds < min(size / BYTES_PER_SECOND, SAVE_SECONDS[1]):
            return
        self._saved_at = time.monotonic()
        if self._is_live:
            self._thread = threading.Thread(target=self._save, name="profiles", daemon=True)
            self._thread.start()
        else:
            self._save()

    def close(self) -> None:
        if self._thread:
            self._thread.join()
        self._save()
        for descriptor in self._files:
            os.close(descriptor)

    def _load(self) -> int:
        try:
            return _load(self._folder, self._profiles, self._is_live)
        except DamagedProfilesError as error:
            for path in filter(Path.exists, (self._folder / name for name in FILE_NAMES)):
                path.replace(f"{path}.damaged")
            log.warning("%s; it is kept as .damaged, and hosts are learned anew", error)
            return 0

    def _save(self) -> None:
        parts = {
            f"{name}/{start}": rows[start : start + PART_ROWS]
            for name, rows in self._profiles.rows().items()
            for start in range(0, len(rows), PART_ROWS)
        }
        descriptor = self._files[self._number % len(FILE_NAMES)]
        try:
            if not os.fstat(descriptor).st_nlink:
                raise FileNotFoundError(0, "their file was deleted; restart idsd")
            with open(descriptor, "wb", closefd=False) as file:
                file.truncate(file.seek(0))
                np.savez(file, allow_pickle=False, format=FORMAT, number=self._number + 1, **parts)
            os.fsync(descriptor)
        except OSError as error:
            if not self.fault:
                log.warning("cannot save the host profiles in %s: %s", self._folder, error.strerror)
            self.fault = f"the host profiles cannot be saved: {error.strerror}"
        else:
            self._number, self.fault = self._number + 1, ""


def _open(path: Path, empties: bool) -> int:
    descriptor = os.open(
        path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_TRUNC * empties, 0o600
    )
    if os.geteuid() == 0:  # or root's replay would lock out the user whose folder it is
        owner = path.parent.stat()
        with contextlib.suppress(PermissionError):
            os.fchown(descriptor, owner.st_uid, owner.st_gid)
    return descriptor
