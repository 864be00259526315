"""Keeps a detector's marks in step with the fleet's, which are in the bus's key-value store."""

import contextlib
import logging
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from idsd.common.errors import IdsdError
from idsd.store.reader import StoreReader, open_store
from idsd.triage.filtering.marks import Mark

if TYPE_CHECKING:
    from idsd.fleet.bus import Bus

log = logging.getLogger(__name__)

Marks = dict[str, Mark]  # by incident


class SharedMarks:
    """A mark that was set or cleared in any detector's store reaches all the others.

    `agreed` is what this store and the bus both had at the last `sync`, which tells the side that
    has changed since. If both have, the local change wins. A cleared mark is null on the bus, so a
    bus that has lost its data is filled again and clears nothing.
    """

    def __init__(self, folder: Path | None, agreed: Marks) -> None:
        self.agreed = agreed
        self.has_synced = False
        self._folder = folder
        self._remote: dict[str, Mark | None] = {}
        self._revision = -1
        self._fault = ""
        self._held = contextlib.ExitStack()
        self._store: StoreReader | None = None
        with contextlib.suppress(IdsdError):
            self._open()  # while still root, since the daemon's user may not reach the folder

    def sync(self, bus: "Bus") -> None:
        if (revision := bus.marks_revision()) != self._revision:
            self._remote, self._revision = _decoded(bus.marks()), revision
        try:
            local = self._exchange(bus)
        except IdsdError as error:
            if str(error) != self._fault:
                log.warning("marks are not being shared: %s", error)
            self._fault = str(error)
            return
        if local != self.agreed:
            self.agreed = local
        self.has_synced = True

    def _exchange(self, bus: "Bus") -> Marks:
        if store := self._open():
            local = {mark.incident_id: mark for mark in store.marks()}
            for key in {*local, *self.agreed, *self._remote}:
                own, theirs = local.get(key), self._remote.get(key)
                if own == theirs:
                    continue
                if own != self.agreed.get(key) or key not in self._remote:
                    bus.put_mark(key, msgspec.json.encode(own))
                    self._remote[key] = own
                else:
                    store.save_marks({key: theirs})
        return {key: mark for key, mark in self._remote.items() if mark}

    def _open(self) -> StoreReader | None:
        if self._folder and not self._store:
            self._store = self._held.enter_context(open_store(self._folder, "write"))
        return self._store


def _decoded(entries: dict[str, bytes]) -> dict[str, Mark | None]:
    marks: dict[str, Mark | None] = {}
    for key, content in entries.items():
        try:
            mark = msgspec.json.decode(content or b"null", type=Mark | None)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            log.warning("the mark on %s on the bus is refused: %s", key, error)
            continue
        if mark is None or mark.incident_id == key:
            marks[key] = mark
    return marks
