"""The host profiles' file in the state folder: NumPy arrays of rows, replaced as a whole."""

import contextlib
import logging
import os
import threading
import time
import zipfile
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from idsd.common.errors import IdsdError
from idsd.features.profiles.rows import ROW_TYPES, Rows
from idsd.features.profiles.stage import Profiles

log = logging.getLogger(__name__)

FILE_NAME = "profiles.npz"
# Rows are read by field name, so adding a field needs no new format. Changing one's meaning does.
FORMAT = 1
PART_ROWS = 50_000  # a table is saved in parts, so that reading it needs little memory
# Saves are spaced so as to write this much on average, within these bounds.
BYTES_PER_SECOND = 50_000
SAVE_SECONDS = (5.0, 3600.0)
DAMAGE = (zipfile.BadZipFile, ValueError, TypeError, KeyError, EOFError, NotImplementedError)


class DamagedProfilesError(IdsdError):
    pass


def read_parts(file: IO[bytes], path: Path, tables: Collection[str]) -> Iterator[tuple[str, Rows]]:
    try:
        with np.lib.npyio.NpzFile(file) as saved:
            if (version := int(saved["format"])) > FORMAT:
                raise IdsdError(
                    f"{path} has format {version}, from a newer idsd; upgrade idsd, "
                    "or move the file away to learn the hosts anew"
                )
            for name in saved:
                if (table := name.partition("/")[0]) in tables:
                    yield table, _converted(saved[name], ROW_TYPES[table])
    except DAMAGE as error:
        raise DamagedProfilesError(f"{path} is damaged ({error})") from error


def _converted(rows: Rows, row_type: np.dtype[np.void]) -> Rows:
    if rows.dtype == row_type:
        return rows
    from numpy.lib.recfunctions import require_fields  # slow to import

    converted: Rows = require_fields(rows, row_type)
    return converted


def load_learned(folder: Path, profiles: Profiles, *, is_live: bool) -> None:
    """Starts from the profiles that `idsd learn` left in a model's folder, if it did."""
    path = folder / FILE_NAME
    try:
        with path.open("rb") as file:
            profiles.load(read_parts(file, path, ROW_TYPES), skip_counted=not is_live)
    except FileNotFoundError:
        pass
    except OSError as error:
        log.warning("cannot read %s (%s), so hosts are learned anew", path, error.strerror)


class ProfileWriter:
    """Saves the profiles now and then. The caller holds the folder's lock.

    All goes through the folder's descriptor, since the daemon's user may be unable to reach it by
    its path. A live sensor saves on a thread, straight from the tables: each row is whole in
    itself, so one that changes meanwhile does no harm.
    """

    def __init__(self, folder: Path, profiles: Profiles, *, is_live: bool) -> None:
        self._path, self._profiles, self._is_live = folder / FILE_NAME, profiles, is_live
        self._folder = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        self._opener = partial(os.open, mode=0o600, dir_fd=self._folder)
        self._thread: threading.Thread | None = None
        self._saved_at = time.monotonic()
        self.fault = ""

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
        os.close(self._folder)

    def load(self) -> None:
        try:
            with open(FILE_NAME, "rb", opener=self._opener) as file:
                parts = read_parts(file, self._path, ROW_TYPES)
                self._profiles.load(parts, skip_counted=not self._is_live)
        except FileNotFoundError:
            pass
        except DamagedProfilesError as error:
            self._profiles.clear()
            self._rename(FILE_NAME, f"{FILE_NAME}.damaged")
            log.warning(
                "%s; it is kept as %s.damaged, and hosts are learned anew", error, FILE_NAME
            )
        except OSError as error:
            raise IdsdError(f"cannot read {self._path}: {error.strerror}") from error

    def _save(self) -> None:
        parts = {
            f"{name}/{start}": rows[start : start + PART_ROWS]
            for name, rows in self._profiles.rows().items()
            for start in range(0, len(rows), PART_ROWS)
        }
        temporary = f"{FILE_NAME}.new"
        try:
            self._remove(temporary)
            with open(temporary, "xb", opener=self._opener) as file:
                if os.geteuid() == 0:  # or root's replay would lock the daemon's user out
                    owner = os.fstat(self._folder)
                    os.fchown(file.fileno(), owner.st_uid, owner.st_gid)
                np.savez(file, allow_pickle=False, format=FORMAT, **parts)
                file.flush()
                os.fsync(file.fileno())
            self._rename(temporary, FILE_NAME)
            self.fault = ""
        except OSError as error:
            self._remove(temporary)
            if not self.fault:
                log.warning("cannot save the host profiles in %s: %s", self._path, error.strerror)
            self.fault = f"the host profiles cannot be saved: {error.strerror}"

    def _rename(self, old: str, new: str) -> None:
        os.replace(old, new, src_dir_fd=self._folder, dst_dir_fd=self._folder)

    def _remove(self, name: str) -> None:
        with contextlib.suppress(OSError):
            os.unlink(name, dir_fd=self._folder)
