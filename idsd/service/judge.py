"""Observations in, alerts out. No threads, no I/O and no clock, so every command judges alike."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from idsd.attacks.added import MODEL_ALARM
from idsd.common.home import Home
from idsd.common.saved import Resumable
from idsd.config import Settings
from idsd.detect.changes import ChangeJudge, merged
from idsd.detect.listed import ListedPeers
from idsd.detect.model import Model, host_model
from idsd.detect.panel import Panel
from idsd.features.records import Records
from idsd.features.stage import Features
from idsd.flows.observation import ObservationArray
from idsd.service.disputes import Disputes, by_round
from idsd.store.profiles import SavedProfileNotes, SavedProfiles
from idsd.triage.alerts import Alert
from idsd.triage.filtering.marks import Mark
from idsd.triage.grouping.grouper import SETTLE_SECONDS
from idsd.triage.reporting.added import AddedModels
from idsd.triage.reporting.listings import Listings
from idsd.triage.triage import Triage

if TYPE_CHECKING:
    from idsd.fleet.feed import FleetFeed


class Judge:
    """The stages from `features` to `triage`. `on_records` is shown each batch of records.

    Its methods return every alert, even those that only the store gets: see `Alert.is_announced`.
    """

    def __init__(
        self,
        model: Model,
        settings: Settings,
        *,
        marks: Sequence[Mark] = (),
        own_networks: Sequence[str] = (),
        seed: int = 0,
        on_records: Callable[[Records], None] = lambda records: None,
    ) -> None:
        self.model, self.sensor = model, settings.sensor_name
        self._own_networks, self._on_records = own_networks, on_records
        self.home = Home(settings.triage.home_networks, own_networks)
        self.features = Features(settings.limits, seed, shares_in_floods=True)
        self.features.locality.set_home(self.home)
        self.profiles = self.features.profiles
        self._changes = ChangeJudge(host_model(), self.profiles)
        self._disputes = Disputes(self.profiles)
        self.listed = ListedPeers(seed)
        # Nothing here refers back to the judge, so its tables are freed as soon as it is dropped.
        listings = Listings(self.listed)
        self._added = added = AddedModels(model)
        self.triage = Triage(
            model,
            settings.triage,
            marks,
            sensor=self.sensor,
            home=self.home,
            own_names=partial(_own_name, self.features),
            seed=seed,
            annotate=lambda alert: listings.add_to(added.add_to(alert)),
        )
        self.features.windows_hosts.roles.intruders = self.triage.intruders

    def add(self, observations: ObservationArray) -> list[Alert]:
        alerts = []
        for part in by_round(observations):
            first = float(part["clock"][0])
            if first >= self._disputes.due:
                alerts += self.advance(first)
                self._disputes.apply(first)
            records = self.features.add(part)
            self._on_records(records)
            judged = records, records.per_row(partial(self.model.judge, alarms_only=True))
            changes = self._changes.alarms(records.measured) if len(records.measured) else None
            more = list(filter(None, (changes, self.listed.alarms(records))))
            if isinstance(self.model, Panel):
                more += self.model.added_alarms(records)
            alerts += self._noted(self.triage.process(*(merged(judged, *more) if more else judged)))
        return alerts

    def advance(self, clock: float) -> list[Alert]:
        """Lets time pass. All observations up to `clock` must have been added."""
        return self._noted(self.triage.advance(clock))

    def add_past(self, matches: Records, clock: float) -> list[Alert]:
        """Takes contacts with listed peers that a search of the history has found."""
        # Backdated, so that their incidents open now, although no traffic may follow.
        alarms = self.listed.past_alarms(matches, clock - 2 * SETTLE_SECONDS)
        return (
            self._noted(self.triage.process(*alarms) + self.triage.advance(clock)) if alarms else []
        )

    def end(self, clock: float) -> list[Alert]:
        """No traffic will follow, so every incident ends."""
        alerts = self._noted(self.advance(clock) + self.triage.finish())
        self._disputes.apply(clock)
        return alerts

    def join_fleet(self, feed: "FleetFeed") -> None:
        """From now on, it learns and reports only the hosts of the feed's shard."""
        self.triage.join_fleet(feed.shard.owns, feed.witnesses.note)
        self.profiles.keep_shard(feed.shard.index, feed.shard.count)

    def interrupt(self) -> list[Alert]:
        """The input stops, but may go on later."""
        return self._noted(self.triage.interrupt())

    def resume(self) -> list[Alert]:
        return self.triage.resume()

    def reload(self, model: Model, settings: Settings) -> None:
        self.home = Home(settings.triage.home_networks, self._own_networks)
        self.features.locality.set_home(self.home)
        self._added.reload(model)
        self.triage.reload(
            model=model, settings=settings.triage, sensor=settings.sensor_name, home=self.home
        )
        self.model, self.sensor = model, settings.sensor_name

    def parts(self) -> dict[str, Resumable]:
        """All that a restart must keep, by the name under which it is saved."""
        stages = {
            **self.features.stages,
            "disputes": self._disputes,
            "listed_peers": self.listed,
            "profiles": SavedProfiles(self.profiles),
            "profile_notes": SavedProfileNotes(self.profiles),
            **self.triage.parts(),
        }
        return {name: each for name, each in stages.items() if isinstance(each, Resumable)}

    def tables(self) -> dict[str, tuple[int, int, int]]:
        """For each table: entries in use, capacity, and entries evicted."""
        return {**self.features.tables(), **self.listed.tables(), **self.triage.tables()}

    def stats(self) -> dict[str, Any]:
        return {
            **self.triage.counters(),
            **self.profiles.counters(),
            "changes_filtered": self._changes.filtered,
            "alarms_by_class": nonzero(self.triage.alarms_by_class()),
            "incidents_by_class": nonzero(self.triage.incidents_by_class()),
            "suppressed_by": self.triage.suppressed_by(),
            "rule_hits": self.triage.rule_hits(),
        }

    def latest_hosts(self, count: int) -> dict[tuple[str, str, str], int]:
        """When the latest hosts were new or changed, by address, name and change."""
        name_of, times = (
            self.triage.host_namer.current_name,
            self.profiles.latest_hosts(count).items(),
        )
        return {(address, name_of(address), change): time for (address, change), time in times}

    def _noted(self, alerts: list[Alert]) -> list[Alert]:
        # An added model must not change what the profiles learn, and so the other alerts.
        self._disputes.note(it.incident for it in alerts if it.incident.kind != MODEL_ALARM.name)
        return alerts


def _own_name(features: Features, address: bytes, time: float, tenant: int) -> str:
    """A host gives its name over IPv4, and it holds for its IPv6 addresses too."""
    name_at = features.names.host_name
    main = features.profiles.main_address(address, tenant)
    return name_at(address, time, tenant) or name_at(main, time, tenant)


def nonzero(counts: dict[str, int]) -> dict[str, int]:
    return {name: count for name, count in counts.items() if count}
