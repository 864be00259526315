"""The leads of state folders as the operator sees them, with marks and rules applied."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from idsd.attacks.compromises import COMPROMISES
from idsd.detect.hunt import Lead
from idsd.store.hosts import read_leads
from idsd.store.reader import Query
from idsd.store.stores import Stores
from idsd.triage.filtering.leads import SPARE_LEADS, reviewed
from idsd.triage.settings import Rule

MAX_LEADS = 100_000


def review_leads(
    stores: Stores, rules: Sequence[Rule], limit: int, *, with_silenced: bool = False
) -> list[Lead]:
    """The most suspect first, with those that a mark's filter kept from alerting."""
    marks = [*stores.marks().values()]
    dropped, wanted = list(_dropped_by_filter(stores, limit)), limit
    while True:
        found = read_leads(
            stores.folders, wanted := wanted * (SPARE_LEADS if marks or rules else 1)
        )
        leads = reviewed(found + dropped, rules, marks)
        leads = [lead for lead in leads if with_silenced or not lead.silenced_by]
        if len(leads) >= limit or len(found) < wanted or wanted >= MAX_LEADS:
            return sorted(leads, key=attrgetter("score"), reverse=True)[:limit]


def _dropped_by_filter(stores: Stores, limit: int) -> Iterator[Lead]:
    """The incidents that a mark's filter silenced, as leads with the same IDs."""
    silent = stores.find(Query(suppressed=True, kinds=[kind.name for kind in COMPROMISES.kinds]))
    dropped = [each for each in silent if (each.suppressed_by or "").startswith("filter ")]
    for summary, incident in stores.with_details(dropped[-limit:]):
        marked = str(summary.suppressed_by).removeprefix("filter ")
        yield Lead(
            id=incident.id,
            score=incident.confidence,
            src_ip=incident.attacker.address,
            dest_ip=incident.target.address,
            dest_name=None if incident.target.is_claimed else incident.target.name,
            dest_port=incident.flow.dst_port,
            protocol=incident.flow.protocol,
            kind=incident.kind,
            first_seen=int(incident.first_seen),
            last_seen=int(incident.last),
            sent_bytes=incident.counts.bytes,
            summary=incident.sentence,
            reasons=[f"it raised no alert, because it is like {marked}, which is marked false"],
        )
