"""Small sites over days, built with the simulator's parts, and what the pipeline makes of them."""

from ipaddress import IPv4Address

import numpy as np

from idsd.config import Settings
from idsd.detect.model import load_model
from idsd.service.pipeline import Pipeline
from lab.simulator.site import DAY, HOUR, Site
from lab.simulator.writers import log_blocks

CHANGE = 2 * DAY + 9 * HOUR  # when a scene's host begins something


def dotted(address):
    return str(IPv4Address(int(address)))


def appliance(site, until=None):
    """It calls its maker every ten minutes."""
    host, times = site.add_host("lock"), site.ticks(0, until or site.end, 600)
    site.connect(host, times, site.peers(1), 443, site.around(900, 0.1, len(times)), 4000)
    return host


def desktop(site, since=0):
    """Its person browses from 8 to 17."""
    host = site.add_host("desktop", np.array([[since, site.end]], float))
    days = np.arange(site.days) * DAY
    times = site.during(np.column_stack([days + 8 * HOUR, days + 17 * HOUR]), 15)
    sizes = site.around(1500, 1, len(times)), site.around(30_000, 2, len(times))
    site.connect(host, times, site.peers(len(times)), 443, *sizes)
    return host


def scene(make_host=appliance, days=5):
    site = Site(0, days)
    return site, make_host(site)


def pipeline(settings=None):
    return Pipeline(load_model("default"), settings or Settings())


def incidents(site, blocks=None, using=None):
    """Each incident, as its last alert has it."""
    alerts = (using or pipeline()).run(blocks or log_blocks(site.connections()))
    return list({alert.incident.id: alert.incident for alert in alerts}.values())


def kinds(site, **options):
    return sorted(incident.kind for incident in incidents(site, **options))
