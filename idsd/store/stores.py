"""Several stores, such as those of a fleet's detectors, read as one."""

import contextlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Literal, NamedTuple

from idsd.common.errors import IdsdError
from idsd.store.reader import MAX_IDS, DamagedRowError, Query, StoreReader, open_store
from idsd.store.rows import Summary
from idsd.triage.alerts import Incident
from idsd.triage.filtering.marks import Mark

log = logging.getLogger(__name__)


class UnknownIncidentError(IdsdError):
    pass


class HostIncidents(NamedTuple):
    """The incidents that are filed under one host: the worst first, and among equals the latest."""

    host: str  # empty for those of several hosts
    rows: list[tuple[str, str, int, float]]  # as `StoreReader.outline` gives them

    @property
    def ids(self) -> list[str]:
        return [row[0] for row in self.rows]

    @property
    def severity(self) -> int:
        return self.rows[0][2]

    @property
    def by_severity(self) -> Counter[int]:
        return Counter(row[2] for row in self.rows)


class Stores:
    """An incident or a mark that is in more than one of them counts once."""

    def __init__(self, readers: Sequence[StoreReader]) -> None:
        self.readers = readers
        self.folders = [reader.folder for reader in readers]
        self._found_in: dict[str, StoreReader] = {}  # by incident

    def find(self, query: Query) -> list[Summary]:
        """Oldest first."""
        found = self._merge((reader, reader.find(query)) for reader in self.readers)
        found.sort(key=attrgetter("start"))
        return found[-query.limit :] if query.limit else found

    def by_host(self, query: Query) -> list[HostIncidents]:
        """The host with the worst incident comes first."""
        found = [row for reader in self.readers for row in reader.outline(query)]
        if len(self.readers) > 1:
            found = list({row[0]: row for row in reversed(found)}.values())
        found.sort(key=itemgetter(3), reverse=True)
        found.sort(key=itemgetter(2))
        groups = defaultdict(list)
        for row in found:
            groups[row[1]].append(row)
        return list(map(HostIncidents._make, groups.items()))

    def summaries(self, ids: Sequence[str]) -> dict[str, Summary]:
        """By ID, in the order given. Those that are no longer kept are left out."""
        batches = [ids[start : start + MAX_IDS] for start in range(0, len(ids), MAX_IDS)]
        found = self._merge((it, it.summaries(batch)) for it in self.readers for batch in batches)
        by_id = {summary.id: summary for summary in found}
        return {each: by_id[each] for each in ids if each in by_id}

    def get(self, prefix: str) -> Summary:
        """The one incident whose ID has this prefix."""
        found = self._merge((reader, reader.starting_with(prefix)) for reader in self.readers)
        if len(found) > 1:
            some = ", ".join(each.id for each in found)
            raise IdsdError(f"several IDs start with {prefix!r} ({some}); give more of the ID")
        if not found:
            folders = " or ".join(str(reader.folder) for reader in self.readers)
            raise UnknownIncidentError(
                f"there is no incident {prefix!r} in {folders}; "
                "`idsd alerts list` shows those that are kept"
            )
        return found[0]

    def reader_of(self, summary: Summary) -> StoreReader:
        return self._found_in[summary.id]

    def with_details(self, summaries: Sequence[Summary]) -> Iterator[tuple[Summary, Incident]]:
        """A damaged incident is logged by name and left out."""
        for start in range(0, len(summaries), MAX_IDS):
            batch = summaries[start : start + MAX_IDS]
            ids = [summary.id for summary in batch]
            encoded = {reader: reader.encoded(ids) for reader in self.readers}
            for summary in batch:
                reader = self._found_in[summary.id]
                try:
                    yield summary, reader.decode(summary.id, encoded[reader].get(summary.id, b""))
                except DamagedRowError as error:
                    log.warning("%s", error)

    def marks(self) -> dict[str, Mark]:
        """By incident, oldest first."""
        marks = [mark for reader in self.readers for mark in reader.marks()]
        return {mark.incident_id: mark for mark in sorted(marks, key=attrgetter("marked"))}

    def _merge(self, found: Iterable[tuple[StoreReader, list[Summary]]]) -> list[Summary]:
        merged: dict[str, Summary] = {}
        for reader, summaries in found:
            for summary in summaries:
                if merged.setdefault(summary.id, summary) is summary:
                    self._found_in[summary.id] = reader
        return list(merged.values())


@contextlib.contextmanager
def open_stores(
    folders: Iterable[Path], access: Literal["read", "write"] = "read"
) -> Iterator[Stores]:
    with contextlib.ExitStack() as stack:
        distinct = {folder.resolve(): folder for folder in folders}.values()
        yield Stores([stack.enter_context(open_store(folder, access)) for folder in distinct])
