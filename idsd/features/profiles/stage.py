"""The profiles as a stage of `features`."""

from collections.abc import Iterable, Iterator
from socket import IPPROTO_UDP

import numpy as np
from numpy.typing import NDArray

from idsd.common.addresses import to_address
from idsd.common.saved import Arrays, pack, unpack
from idsd.common.table import TableUse
from idsd.features.columns import Values
from idsd.features.profiles.learner import Learner
from idsd.features.profiles.reviews import keep_verdicts
from idsd.features.profiles.rows import CHANGE, DESCRIBED, Rows, Scope, Tables
from idsd.features.profiles.survey import survey
from idsd.features.profiles.tables import RowTable
from idsd.flows.limits import Limits
from idsd.flows.observation import ObservationArray

# An attack begins before its first alarm. Incidents further apart than the second are unrelated.
LEAD_SECONDS, UNRELATED_SECONDS = 600, 7 * 86_400
SURVEYED_CHANNELS = 20_000  # at a time
PEOPLES_NOTES = ("count", "arrivals", "arrivals_from", "workday_from", "upload", "upload_day")


class Profiles:
    """Learns each home host from its observations, and measures the channels that pass a gate.

    `seed` keys the tables' hash, and is secret when live.
    """

    def __init__(self, limits: Limits, seed: int = 0) -> None:
        self._limits, self._seed = limits, seed
        self.clear()

    def clear(self) -> None:
        self._learner = learner = Learner(
            self._limits.max_profiles, self._limits.max_channels, self._seed
        )
        self._tables: dict[str, RowTable] = {
            "names": learner.identities.names,
            "hosts": learner.identities.hosts,
            "services": learner.services,
            "contacts": learner.contacts,
            "peers": learner.peers,
            "channels": learner.channels,
            "rhythms": learner.rhythms,
        }
        # The measures of the latest batch, and where each row of them came from.
        self.latest: tuple[Rows, Rows] = np.empty(0, CHANGE), np.empty(0, DESCRIBED)

    def keep_shard(self, index: int, count: int) -> None:
        """From now on, learns only the hosts of one of a fleet's detectors."""
        self._learner.shard, self._learner.shards = index, count

    def measure(self, observations: ObservationArray) -> Values:
        changes, described = self.add(observations)
        rows = described["row"]
        names, size = CHANGE.names or (), len(observations)
        if not len(rows):
            return dict.fromkeys(names, np.zeros(size, np.float32))
        columns = np.zeros((len(names), size), np.float32)
        columns[:, rows] = changes.view(np.float32).reshape(len(rows), -1).T
        return dict(zip(names, columns, strict=True))

    def add(self, observations: ObservationArray) -> tuple[Rows, Rows]:
        """Learns a batch, and gives `latest`."""
        size = len(observations)
        changes, described = np.empty(size, CHANGE), np.empty(size, DESCRIBED)
        count = self._learner.add(observations, changes, described)
        self.latest = changes[:count], described[:count]
        return self.latest

    def keep_verdicts(self, detectors: NDArray[np.intc], scores: NDArray[np.float32]) -> None:
        """Takes the verdicts on those of `latest` that were due, and fills in the others."""
        keep_verdicts(self._learner.channels, *self.latest, detectors, scores)

    def survey(self) -> Iterator[tuple[Rows, Rows]]:
        """The measures of the channels that `hunt` weighs, as they stand now."""
        for start in range(0, len(self._tables["channels"].rows()), SURVEYED_CHANNELS):
            changes = np.empty(SURVEYED_CHANNELS, CHANGE)
            described = np.empty(SURVEYED_CHANNELS, DESCRIBED)
            count = survey(self._learner, start, changes, described)
            yield changes[:count], described[:count]

    def main_address(self, address: bytes, tenant: int) -> bytes:
        return self._learner.main_address(address, tenant)

    def has(self, address: bytes) -> bool:
        return self._learner.slot_of(address) >= 0

    def begin_teaching(self) -> None:
        """For `idsd learn`: no port is `untaught` meanwhile, or it could never be taught."""
        self._learner.taught_ports = np.zeros(0, np.uint8)

    def end_teaching(self) -> None:
        """Ends the learning of every host. Once saved and loaded, other ports are `untaught`."""
        self._learner.teach()

    def dispute(self, address: bytes, service: int, start: float, last: float) -> None:
        """An incident blames this host, so what it has lately begun does not become usual."""
        if (slot := self._learner.slot_of(address)) < 0:
            return
        host = self._tables["hosts"].rows()[slot]
        if start > int(host["disputed_until"]) + UNRELATED_SECONDS:
            host["disputed_from"], host["disputed_port"] = max(start - LEAD_SECONDS, 0), service
        host["disputed_until"] = max(host["disputed_until"], min(last + 1, 2**32 - 1))
        host["changed_at"] = max(host["changed_at"], min(start, 2**32 - 1))

    def rows(self) -> Tables:
        """Views of all that is known, which change as observations come."""
        return {name: table.rows() for name, table in self._tables.items()}

    def load(self, tables: Iterable[tuple[str, NDArray[np.void]]], *, skip_counted: bool) -> None:
        """With `skip_counted`, a host's traffic up to the latest in these rows is not learned."""
        for name, rows in tables:
            self._tables[name].load(rows)
        rows_now = self.rows()
        hosts, services = rows_now["hosts"], rows_now["services"]
        for moment in ("start", "end"):
            hosts[f"counted_{moment}"] = hosts[f"latest_{moment}"] * skip_counted
        self._learner.people.count = int(np.count_nonzero(hosts["browsing_since"]))
        numbers = [rows["entry"]["host"].max(initial=0) for rows in rows_now.values()]
        self._learner.identities.latest_number = max(numbers)
        is_outside = (services["entry"]["scope"] == Scope.outside) & (services["was_answered"] > 0)
        used = services["entry"][is_outside]
        ports = (used["protocol"] == IPPROTO_UDP) << 16 | used["port"]
        self._learner.port_hosts = np.bincount(ports, minlength=2 << 16).astype(np.uintc)
        if len(taught := services["entry"][services["is_taught"] > 0]):
            is_taught = np.zeros(1 << 24, np.uint8)  # its untouched pages take no memory
            is_taught[taught["protocol"].astype(np.intp) << 16 | taught["port"]] = 1
            self._learner.taught_ports = is_taught

    def notes(self) -> Arrays:
        """What a restart needs beside the rows, to go on exactly as if there had been none."""
        people = [getattr(self._learner.people, name) for name in PEOPLES_NOTES]
        hands = [table.hand for table in self._tables.values()]
        return {**self._arrays(), "notes": pack((people, hands))}

    def load_notes(self, saved: Arrays) -> None:
        """Follows `load`. Profiles that `idsd learn` or an earlier release saved have none."""
        if "notes" not in saved:
            return
        for name, array in self._arrays().items():
            array[:] = saved[name]
        people, hands = unpack(saved["notes"], tuple[list[int | float], list[int]])
        for name, value in zip(PEOPLES_NOTES, people, strict=True):
            setattr(self._learner.people, name, value)
        for table, hand in zip(self._tables.values(), hands, strict=True):
            table.hand = hand

    def _arrays(self) -> Arrays:
        return {
            "port_hosts": np.asarray(self._learner.port_hosts),
            "site_timers": np.asarray(self._learner.site_timers),
            "unanswered_peers": np.asarray(self._learner.sightings.cells),
            "unanswered_hosts": np.asarray(self._learner.identities.sightings.cells),
        }

    def counters(self) -> dict[str, int]:
        hosts = self._tables["hosts"].rows()
        known = int(np.count_nonzero(hosts["learned_at"]))
        merged = int(np.count_nonzero(hosts["is_merged"]))
        return {
            "hosts_known": known,
            "hosts_learning": len(hosts) - known - merged,
            "already_learned": self._learner.repeated,
        }

    def latest_hosts(self, count: int) -> dict[tuple[str, str], int]:
        """When hosts were `new`, or `changed` as an incident says, for the latest of each."""
        hosts = self._tables["hosts"].rows()
        return {
            (str(to_address(hosts["address"][at])), change): int(times[at])
            for change, times in (
                ("new", hosts["entry"]["first"]),
                ("changed", hosts["changed_at"]),
            )
            for at in np.argsort(times)[-count:]
            if times[at] and not hosts["is_merged"][at]
        }

    def tables(self) -> dict[str, TableUse]:
        return {f"profile_{name}": table.use() for name, table in self._tables.items()}
