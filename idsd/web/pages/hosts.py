"""The home hosts, their leads, and the pages of one host and of one peer."""

from ipaddress import ip_network
from typing import Any

from flask import Blueprint, redirect, request
from werkzeug import Response
from werkzeug.exceptions import NotFound

from idsd.common.world import describe
from idsd.features.profiles.inventory import HostSummary
from idsd.history.queries import Search, open_history
from idsd.indicators.entries import is_domain
from idsd.outputs.host_text import local_hours
from idsd.store.hosts import read_host
from idsd.store.peers import read_clients, read_peer
from idsd.store.reader import Query
from idsd.web.charts import latest_week
from idsd.web.links import path_of
from idsd.web.parameters import entry_of, page_of, parsed
from idsd.web.rendering import known_hosts, render
from idsd.web.site import current_site

blueprint = Blueprint("hosts", __name__)

HOSTS_ON_PAGE, LEADS_ON_PAGE, LISTED_INCIDENTS = 100, 50, 10


@blueprint.get("/hosts")
def hosts_page() -> str:
    recent, names = current_site().ranking, known_hosts().names
    hosts = recent.get()
    if text := (parsed("q", str) or "").lower():
        hosts = [host for host in hosts if text in _searched(host, names.get(host.address))]
    return render(
        "hosts.html",
        page=page_of(hosts, HOSTS_ON_PAGE),
        count=len(hosts),
        learning=sum(host.learned is None for host in hosts),
        read_at=recent.read_at,
    )


@blueprint.get("/leads")
def leads_page() -> str:
    recent = current_site().leads
    if "saved" in request.args:
        recent.refresh()  # however slow it is, a lead that was just silenced must be gone
    return render("leads.html", page=page_of(recent.get(), LEADS_ON_PAGE), read_at=recent.read_at)


@blueprint.get("/hosts/<text>")
def host_page(text: str) -> str | Response:
    site, address = current_site(), _peer(text)
    if is_domain(address) or (details := read_host(site.folders, address)) is None:
        return redirect(path_of(address, ()))
    host, network = details.summary, ip_network(address)
    identity = host.address, host.vlan, host.first_seen
    risks = (
        it.risk for it in site.ranking.get() if (it.address, it.vlan, it.first_seen) == identity
    )
    return render(
        "host.html",
        address=address,
        details=details,
        risk=next(risks, 0),
        hours=local_hours(details),
        leads=[lead for lead in site.leads.get() if lead.src_ip in (address, host.address)],
        clients=read_clients(site.folders, address) if host.offers else [],
        **_activity(Query(network=network, suppressed=None), Search(address=network)),
    )


@blueprint.get("/peers/<text>")
def peer_page(text: str) -> str:
    peer = _peer(text)
    if is_name := is_domain(peer):
        query, search = Query(text=peer, suppressed=None), Search(name=peer)
    else:
        network = ip_network(peer)
        query, search = Query(network=network, suppressed=None), Search(address=network)
    return render(
        "peer.html",
        peer=peer,
        facts=describe(peer) if is_name else None,
        details=read_peer(current_site().folders, peer),
        **_activity(query, search),
    )


def _searched(host: HostSummary, name: str | None) -> str:
    words = host.address, *host.other_addresses, name, host.mac, host.vendor, host.role, host.status
    return " ".join(filter(None, words)).lower()


def _peer(text: str) -> str:
    if (entry := entry_of(text)) is None or "/" in entry:
        raise NotFound(f"{text!r} is not an IP address or a domain")
    return entry


def _activity(query: Query, search: Search) -> dict[str, Any]:
    """The worst and latest incidents, and the chart."""
    site = current_site()
    with site.stores() as stores:
        rows = [row for group in stores.by_host(query) for row in group.rows]
        rows.sort(key=lambda row: (row[2], -row[3]))
        incidents = stores.summaries([row[0] for row in rows[:LISTED_INCIDENTS]])
    with open_history(site.folders) as history:
        chart = latest_week(history, search)
    return {"incidents": list(incidents.values()), "incident_count": len(rows), "chart": chart}
