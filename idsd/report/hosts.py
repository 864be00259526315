"""The home hosts that first appeared in a period, and the leads that were active in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from idsd.common.errors import IdsdError
from idsd.features.profiles.hunt import Lead
from idsd.features.profiles.inventory import HostSummary
from idsd.store.hosts import read_hosts, read_leads

MAX_NEW_HOSTS = 20
MAX_LEADS = 8
RANKED_LEADS = 200  # of all times, among which those of the period are sought


@dataclass(frozen=True, slots=True, kw_only=True)
class Hosts:
    total: int = 0
    new_count: int = 0
    new: Sequence[HostSummary] = ()  # the latest first
    began_in_period: bool = False
    leads: Sequence[Lead] = ()
    fault: str = ""


def gather_hosts(folders: Sequence[Path], start: float, end: float) -> Hosts:
    try:
        hosts, leads = read_hosts(folders), read_leads(folders, RANKED_LEADS)
    except IdsdError as error:  # the incidents are still worth a report
        return Hosts(fault=str(error))
    seen = [host for host in hosts if host.first_seen <= end]
    new = [host for host in seen if host.first_seen >= int(start)]
    active = [lead for lead in leads if lead.first_seen <= end and lead.last_seen >= start]
    return Hosts(
        total=len(seen),
        new_count=len(new),
        new=sorted(new, key=attrgetter("first_seen"), reverse=True)[:MAX_NEW_HOSTS],
        began_in_period=len(new) == len(seen),
        leads=active[:MAX_LEADS],
    )
