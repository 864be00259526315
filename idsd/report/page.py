"""Fills the templates. Jinja escapes every value, and the page's policy allows no script."""

import math

import jinja2

from idsd import __version__
from idsd.attacks.summary import counted, port_name
from idsd.common.text import printable
from idsd.outputs.eve import local_time
from idsd.outputs.mark_text import describe_expiry, describe_scope
from idsd.report.content import Report
from idsd.triage.alerts import SEVERITIES, describe_reason

CLASS_MEANINGS = {
    "probe": "Looking for a way in",
    "dos": "Trying to put a service out of action",
    "r2l": "Trying to get in without the right to",
    "u2r": "A user taking full control of a machine",
    "anomaly": "A host acting unlike itself, as if compromised",
}
UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}


def render(report: Report) -> str:
    spans_years = report.end - report.start > 300 * UNITS["day"]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("idsd.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "moment": lambda seconds, year=spans_years: moment(seconds, year),
        "duration": duration,
        "percent": percent,
        "number": "{:,}".format,
        "severity": SEVERITIES.get,
        "reason": describe_reason,
        "scope": describe_scope,
        "expiry": describe_expiry,
    }
    environment.globals |= {
        "report": report,
        "port_name": lambda protocol, port: port_name(protocol << 16 | port),
        "version": __version__,
        "zone": f"{local_time(report.end):%Z}",
        "class_meanings": CLASS_MEANINGS,
    }
    return environment.get_template("page.html").render()


def moment(seconds: float, year: bool) -> str:
    time = local_time(seconds)
    return f"{time.day} {time:%b %Y, %H:%M}" if year else f"{time.day} {time:%b %H:%M}"


def duration(seconds: float) -> str:
    """In its two largest units."""
    parts: list[str] = []
    left = round(seconds)
    for unit, size in UNITS.items():
        amount, left = divmod(left, size)
        if amount or parts:
            parts.append(counted(amount, unit) if amount else "")
    return " ".join(filter(None, parts[:2])) or "under a second"


def percent(share: float) -> str:
    """Never rounds to none or to all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{math.floor(round(share * 1000, 6)) / 10:g}%"


def _shown(value: object) -> object:
    """Escaping leaves the characters that hide or reorder text. Markup is the templates' own."""
    return printable(value) if type(value) is str else value
