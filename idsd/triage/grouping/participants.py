"""The hosts and ports of one incident, as the compiled counting logs them."""

import struct
from collections.abc import Callable, Iterable

from idsd.attacks.summary import Sample, Totals
from idsd.common.home import Home
from idsd.triage.alerts import Host, Participants

SOURCE, TARGET, PORT = range(3)  # as in counting.pxd

SavedParticipants = tuple[list[bytes], list[bytes], list[int], list[bytes]]


class ParticipantList:
    def __init__(self, saved: SavedParticipants | None = None) -> None:
        sources, targets, ports, local = saved or ([], [], [], [])
        self._hosts = dict.fromkeys(sources), dict.fromkeys(targets)  # by role
        self._ports = dict.fromkeys(ports)
        self._local = set(local)  # the feed calls these local
        self._listed: tuple[object, Participants] = None, Participants()

    def save(self) -> SavedParticipants:
        return [*self._hosts[SOURCE]], [*self._hosts[TARGET]], [*self._ports], [*self._local]

    def add_logged(self, entries: Iterable[tuple[int, int, int, int]]) -> None:
        for role, high, low, is_local in entries:
            if role == PORT:
                self._ports[low] = None
                continue
            address = struct.pack("=QQ", high, low)
            self._hosts[role][address] = None
            if is_local:
                self._local.add(address)

    def note_local(self, sample: Sample) -> None:
        for address, is_local in zip((sample.source, sample.target), sample.local, strict=True):
            if is_local:
                self._local.add(address)

    def add_named(self, sample: Sample) -> None:
        """A host that an alert names can be looked up, however many came before it."""
        self._hosts[SOURCE][sample.source] = self._hosts[TARGET][sample.target] = None

    def is_inside(self, address: bytes, home: Home) -> bool:
        return home.has(address, address in self._local)

    def listed(self, totals: Totals, home: Home, host: Callable[[bytes], Host]) -> Participants:
        busiest = totals.sources.busiest, totals.targets.busiest
        version = busiest, totals.ports.low, *map(len, self._hosts), len(self._ports), home
        if version != self._listed[0]:
            sources, targets = (
                {first: None} | hosts for first, hosts in zip(busiest, self._hosts, strict=True)
            )
            self._listed = (
                version,
                Participants(
                    sources=tuple(host(each).address for each in sources),
                    targets=tuple(host(each).address for each in targets),
                    ports=tuple({totals.ports.low: None} | self._ports),
                    home=tuple(
                        host(each).address
                        for each in sources | targets
                        if self.is_inside(each, home)
                    ),
                ),
            )
        return self._listed[1]
