"""An incident's page, and its packets."""

from flask import Blueprint
from werkzeug import Response
from werkzeug.exceptions import NotFound

from idsd.common.errors import IdsdError
from idsd.history.queries import open_history
from idsd.store.evidence import WHY_NO_PACKETS, from_pcap
from idsd.store.peers import other_users
from idsd.store.related import related_incidents
from idsd.web.charts import incident_chart
from idsd.web.pages.marks import preview
from idsd.web.rendering import render
from idsd.web.site import current_site

blueprint = Blueprint("incident", __name__)


@blueprint.get("/incidents/<prefix>")
def incident_page(prefix: str) -> str:
    site = current_site()
    with site.stores() as stores:
        summary = stores.get(prefix)
        reader = stores.reader_of(summary)
        incident, alerts = reader.incident(summary.id), reader.history(summary.id)
        packets = sum(1 for _ in from_pcap(reader.evidence(summary.id)))
        related = related_incidents(stores, summary)
        cause = incident.suppressed_by
        is_cause_kept = bool(cause and stores.summaries([cause.name]))  # it may be a lead
        decision = preview(stores, [summary.id])
    chart, uses, history_fault = None, [], ""
    try:
        with open_history(site.folders) as history:
            chart = incident_chart(history, summary, incident)
        uses = other_users(site.folders, incident)
    except IdsdError as error:  # the incident is still worth showing
        history_fault = str(error)
    return render(
        "incident.html",
        summary=summary,
        incident=incident,
        alerts=alerts,
        packets=packets,
        why_no_packets=WHY_NO_PACKETS,
        related=related,
        is_cause_kept=is_cause_kept,
        preview=decision,
        chart=chart,
        uses=uses,
        history_fault=history_fault,
    )


@blueprint.get("/incidents/<prefix>/packets.pcap")
def packets_file(prefix: str) -> Response:
    with current_site().stores() as stores:
        summary = stores.get(prefix)
        evidence = stores.reader_of(summary).evidence(summary.id)
    if not evidence:
        raise NotFound("No packets of this incident are kept")
    response = Response(evidence, mimetype="application/vnd.tcpdump.pcap")
    response.headers.set("Content-Disposition", "attachment", filename=f"{summary.id}.pcap")
    return response
