"""The host profiles on disk: in a state folder's checkpoint, or in a file of NumPy arrays.

`idsd learn` writes such a file into a model's folder. Earlier releases kept two in the state
folder, and saved them in turn.
"""

import contextlib
import logging
import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np

from idsd.common.errors import IdsdError
from idsd.common.saved import Arrays, group
from idsd.features.profiles.migration import upgraded
from idsd.features.profiles.rows import ROW_TYPES, Rows
from idsd.features.profiles.stage import Profiles
from idsd.store.checkpoints import DamagedStateError, open_private, read_checkpoint

log = logging.getLogger(__name__)
T = TypeVar("T")
Parts = Iterator[tuple[str, Rows]]  # each with its table's name

FILE_NAMES = ("profiles-a.npz", "profiles-b.npz")
# Rows are read by field name, so adding a field needs no new format. Changing one's meaning does.
FORMAT = 2
MAIN_JUDGE = "timelines/main"  # where a checkpoint has the stages whose hosts people are shown


class SavedProfiles:
    """The profiles as a part of a checkpoint. They outlast any change of their rows."""

    reads_older_layouts = True

    def __init__(self, profiles: Profiles) -> None:
        self._profiles = profiles

    def save(self) -> Arrays:
        return {"format": np.array(FORMAT), **self._profiles.rows()}

    def restore(self, saved: Arrays) -> None:
        # A released profile file (it has a `number`) has no timeline to keep out repeated traffic.
        self._profiles.load(_parts(saved, ROW_TYPES), skip_counted="number" in saved)


class SavedProfileNotes:
    """The profiles' other state. It is saved apart, so that a new layout of it loses no host."""

    def __init__(self, profiles: Profiles) -> None:
        self._profiles = profiles

    def save(self) -> Arrays:
        return self._profiles.notes()

    def restore(self, saved: Arrays) -> None:
        self._profiles.load_notes(saved)


def read_stage(folder: Path, stage: str, tables: Collection[str] | None = None) -> Arrays:
    """What one stage last saved in a state folder: all its arrays, or those named."""
    prefix = f"{MAIN_JUDGE}/{stage}"

    def is_wanted(name: str) -> bool:
        start, _, table = name.partition(f"{prefix}/")
        return not start and (tables is None or table in tables)

    return group(read_checkpoint(folder, is_wanted).arrays, prefix)


def read_latest(folder: Path, tables: Collection[str], use: Callable[[Parts], T]) -> T:
    """Reads these tables of the folder's profiles, and returns the result of `use`."""
    saved = read_stage(folder, "profiles", {"format", *tables}) or read_files(folder)
    return use(_parts(saved, tables))


def read_files(folder: Path) -> Arrays:
    """The later of the two files, unless it is damaged."""
    faults, found = [], []
    for path in (folder / name for name in FILE_NAMES):
        try:
            if path.stat().st_size:
                found.append((path, _read_file(path)))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError as error:
            raise IdsdError(f"cannot read {path}: {error.strerror}; only its owner can") from error
        except Exception as error:  # zipfile and NumPy raise a dozen types for a flipped bit
            faults.append(f"{path} is damaged ({error})")
    if not found:
        if faults:
            raise DamagedStateError("; ".join(faults))
        return {}
    path, saved = max(found, key=lambda each: int(each[1]["number"]))
    if faults:
        log.warning("%s; using the good copy in %s, which may be older", faults[0], path)
    _check_format(saved)
    return saved


def write_file(folder: Path, profiles: Profiles) -> None:
    try:
        (folder / FILE_NAMES[1]).unlink(missing_ok=True)
        with os.fdopen(open_private(folder / FILE_NAMES[0]), "wb") as file:
            file.truncate()
            np.savez(file, allow_pickle=False, format=FORMAT, number=1, **profiles.rows())
    except OSError as error:
        raise IdsdError(f"the host profiles cannot be saved: {error.strerror}") from error


def load_learned(folder: Path, profiles: Profiles, *, is_live: bool) -> None:
    """Starts from the profiles that `idsd learn` left in a model's folder, if it did."""
    try:
        profiles.load(_parts(read_files(folder), ROW_TYPES), skip_counted=not is_live)
    except IdsdError as error:
        log.warning("hosts are learned anew: %s", error)


def _read_file(path: Path) -> Arrays:
    with path.open("rb") as file, contextlib.closing(np.lib.npyio.NpzFile(file)) as saved:
        if fault := saved.zip and saved.zip.testzip():
            raise ValueError(f"a wrong checksum in {fault}")
        return {name: saved[name] for name in (*saved, "format", "number")}


def _check_format(saved: Arrays) -> None:
    if (version := int(saved.get("format", FORMAT))) > FORMAT:
        raise IdsdError(
            f"the host profiles have format {version}, from a newer idsd; upgrade idsd, "
            "or move them away to learn the hosts anew"
        )


def _parts(saved: Arrays, tables: Collection[str]) -> Parts:
    """A table of format 1 is in several parts, such as `hosts/0` and `hosts/50000`."""
    _check_format(saved)
    for name, rows in saved.items():
        if (table := name.partition("/")[0]) in tables and len(rows):
            yield table, upgraded(table, rows)
