"""The home hosts of a period: how many were judged, which were new, and their leads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from ipaddress import ip_network
from itertools import islice
from operator import attrgetter

from idsd.common.errors import IdsdError
from idsd.detect.hunt import Lead
from idsd.features.profiles.inventory import HostSummary
from idsd.store.host_names import shown_names
from idsd.store.hosts import read_hosts
from idsd.store.leads import review_leads
from idsd.store.reader import Query
from idsd.store.stores import Stores
from idsd.triage.settings import Rule

MAX_NEW_HOSTS = 20
MAX_LEADS = 8
RANKED_LEADS = 200  # read in all; only those in the period are shown
MIN_JUDGED_SHARE = 0.95  # any network has a few newcomers, which are still learning


@dataclass(frozen=True, slots=True, kw_only=True)
class Hosts:
    total: int = 0
    active: int = 0  # in the period
    learning: int = 0  # of the active ones: not judged at all
    learned_meanwhile: int = 0  # judged for a part of it
    judged_share: float = 0  # of the time for which the active hosts were present
    new_count: int = 0
    new: Sequence[HostSummary] = ()  # the latest first
    began_in_period: bool = False
    leads: Sequence[Lead] = ()
    names: Mapping[str, str] = field(default_factory=dict)  # by address
    fault: str = ""

    @property
    def were_judged(self) -> bool:
        return self.judged_share >= MIN_JUDGED_SHARE


def gather_hosts(
    stores: Stores, start: float, end: float, given_names: Mapping[str, str], rules: Sequence[Rule]
) -> Hosts:
    try:
        hosts, leads = read_hosts(stores.folders), review_leads(stores, rules, RANKED_LEADS)
    except IdsdError as error:  # the incidents are still worth a report
        return Hosts(names=given_names, fault=str(error))
    seen = [host for host in hosts if host.first_seen <= end]
    new = [host for host in seen if host.first_seen >= int(start)]
    active = [host for host in seen if host.last_seen >= int(start)]
    times = [_present_and_judged(host, start, end) for host in active]
    current = (lead for lead in leads if lead.first_seen <= end and lead.last_seen >= start)
    return Hosts(
        total=len(seen),
        active=len(active),
        learning=sum(not judged for _, judged in times),
        learned_meanwhile=sum(0 < judged < present for present, judged in times),
        judged_share=sum(judged for _, judged in times) / max(sum(it for it, _ in times), 1),
        new_count=len(new),
        new=sorted(new, key=attrgetter("first_seen"), reverse=True)[:MAX_NEW_HOSTS],
        began_in_period=len(new) == len(seen),
        leads=list(islice((lead for lead in current if not has_alerted(stores, lead)), MAX_LEADS)),
        names=shown_names(hosts, given_names),
    )


def has_alerted(stores: Stores, lead: Lead) -> bool:
    """Whether the lead's host and peer are in one incident."""
    host, peer = ip_network(lead.src_ip), ip_network(lead.dest_ip)
    return bool(stores.find(Query(network=peer, second_network=host, limit=1)))


def _present_and_judged(host: HostSummary, start: float, end: float) -> tuple[float, float]:
    """In seconds."""
    first, last = max(host.first_seen, start), min(host.last_seen + 1, end)
    judged = 0 if host.learned is None else max(last - max(first, host.learned), 0)
    return max(last - first, 0), judged
