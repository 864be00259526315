"""Reads what releases before the checkpoint files kept, as if it came from a checkpoint."""

import contextlib
import logging
from pathlib import Path

import numpy as np

from idsd.common.saved import Arrays, nested
from idsd.store import profiles
from idsd.store.checkpoints import DamagedStateError
from idsd.store.writer import StoreWriter

log = logging.getLogger(__name__)

# Each name in the store's memory, with the array that now has the same content.
MEMORIES = {
    "followed_logs": "followed_logs/position",
    "bus_position": "bus_position/saved",
    "guessers": f"{profiles.MAIN_JUDGE}/guessers/saved",
}


def released_state(folder: Path, store: StoreWriter) -> Arrays:
    arrays: Arrays = {
        array: np.frombuffer(content, np.uint8)
        for name, array in MEMORIES.items()
        if (content := store.recall(name))
    }
    try:
        tables = profiles.read_files(folder)
    except DamagedStateError as error:
        for path in filter(Path.exists, (folder / name for name in profiles.FILE_NAMES)):
            path.replace(f"{path}.damaged")
        log.warning("%s; it is kept as .damaged, and hosts are learned anew", error)
        return arrays
    return arrays | nested({f"{profiles.MAIN_JUDGE}/profiles": tables})


def forget_released_state(folder: Path, store: StoreWriter) -> None:
    """Call it once a checkpoint exists. Otherwise, deleting the checkpoints would revive it."""
    for name in MEMORIES:
        if store.recall(name):
            store.remember(name, b"")
    for name in profiles.FILE_NAMES:
        with contextlib.suppress(OSError):
            (folder / name).unlink()
