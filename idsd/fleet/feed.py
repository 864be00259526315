"""The bus's messages as one shard's observations. It has no threads, I/O or clock."""

import dataclasses
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from idsd.common.saved import Arrays, pack, unpack
from idsd.fleet.merger import Merger
from idsd.fleet.shards import Shard
from idsd.fleet.witnesses import Witnesses
from idsd.triage.alerts import Alert

CONNECTIONS_PER_FLOW = 2  # of `max_flows`, since a detector also remembers ended connections


class FleetFeed:
    """Messages go to `merger`, which releases their rows. `annotate` names an alert's sensors."""

    def __init__(
        self,
        shard: Shard,
        wait_seconds: float,
        max_flows: int,
        fetch: Callable[[int], bytes | None] = lambda sequence: None,
    ) -> None:
        self.shard = shard
        self.merger = Merger(shard, wait_seconds, CONNECTIONS_PER_FLOW * max_flows, fetch)
        self.witnesses = Witnesses(self.merger.overlap.witnesses)
        self._sensors: dict[str, set[str]] = {}  # of each open incident

    def annotate(self, alerts: list[Alert]) -> list[Alert]:
        return [*map(self._with_sensors, alerts)]

    def stats(self) -> dict[str, Any]:
        senders, overlap = self.merger.senders.values(), self.merger.overlap
        return {
            "frames": sum(each.frames for each in senders),
            "connections": overlap.connections,
            "sensors": len(senders),
            "observations": sum(each.rows for each in senders),
            "duplicate_observations": overlap.duplicates,
            "joined_connections": overlap.joined,
            "late_observations": sum(each.late_rows for each in senders),
            "lost_observations": sum(each.lost_rows for each in senders),
            "refused_messages": self.merger.refused,
            "warnings": self._warnings(),
        }

    def save(self) -> Arrays:
        return {"sensors": pack(self._sensors)}

    def restore(self, saved: Arrays) -> None:
        self._sensors = unpack(saved["sensors"], dict[str, set[str]])

    def _warnings(self) -> dict[str, str]:
        senders = self.merger.senders.values()
        found = {
            "silent": [it.name for it in senders if it.is_silent],
            "late": [it.name for it in senders if it.delay],
            "wrongly clocked": [it.name for it in senders if it.clock_error],
            "missing observations": [it.name for it in senders if it.lost_rows],
            "sharing a name": [it.name for it in senders if it.shares_name],
        }
        return {
            fault.replace(" ", "_"): f"sensors that are {fault}: {', '.join(names)}"
            for fault, names in found.items()
            if names
        }

    def _with_sensors(self, alert: Alert) -> Alert:
        incident, names = alert.incident, list(self.merger.senders)
        sensors = self._sensors.setdefault(incident.id, set())
        sensors.update(names[number - 1] for number in self.witnesses.of(incident, len(names)))
        if alert.phase == "ended":
            del self._sensors[incident.id]
        return dataclasses.replace(alert, incident=replace(incident, sensors=(*sorted(sensors),)))
