"""The judges of changes in hosts: what each FA-SVM of the model `hosts` sees, and from when."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from idsd.attacks.changes import (
    BEACON,
    DAY,
    EXFILTRATION,
    HOUR,
    LEAST_NEW_LOGINS,
    MINUTE,
    NEW_BEHAVIOUR,
)
from idsd.attacks.judges import Columns
from idsd.attacks.kind import Kind
from idsd.features.profiles.rows import BROWSING_WEB_PEERS, TIMER_JITTER

Mask = NDArray[np.bool_]


@dataclass(frozen=True, kw_only=True)
class ChangeDetector:
    """One FA-SVM of the model `hosts`."""

    name: str  # of the model's member
    kind: Kind
    gate: str
    # Beyond its cap an input says nothing more, and likewise below its floor. Bits have neither.
    inputs: Mapping[str, tuple[float, float] | None]
    amounts: tuple[str, ...]  # the inputs that grow as an attack goes on
    # From when a compromise's rows are labelled as an attack. Nothing earlier raises an alarm.
    is_evident: Callable[[Columns], Mask]
    # From when no look-alike is known, so that the SVM, which has seen none, is not asked.
    is_certain: Callable[[Columns], Mask] | None = None
    # An alarm waits so long, and is dropped if its peer has become common: then it was a roll-out.
    wait_seconds: float


LEAST_CALLS = 8
MANY_CALLS = 1000
RANDOM_JITTER = 0.35  # gaps that vary by up to 60% have a mean deviation of 0.3
ADMINISTRATORS = 8  # a login port with more clients is a service for everyone


def _is_beacon(rows: Columns) -> Mask:
    """It has outlasted what could explain it on such a host, as a page or a shell left open."""
    is_machine, is_held = rows["host_web_peers"] < BROWSING_WEB_PEERS, rows["call_held"] > 0
    is_dead, is_odd = rows["call_failed_rate"] > 0.9, rows["web_port"] == 0
    is_new_port = rows["new_service"] > 0
    is_many = rows["call_count"] >= MANY_CALLS
    # A page's timer is precise, and its answers carry a handshake and headers.
    is_no_page = ((rows["call_jitter"] > TIMER_JITTER) | (rows["call_received"] < 800)) & ~is_held
    # One address of a service's pool gets its calls at random, and a few may seem regular.
    is_no_page &= (rows["call_jitter"] < RANDOM_JITTER) & (rows["call_count"] >= 2 * LEAST_CALLS)
    is_own_port = is_odd & is_new_port & (rows["port_hosts"] <= 2) & (rows["login_port"] == 0)
    # Over UDP it may be a call's spare path. Ports 8080 and 8443 have no count of users.
    is_own_service = is_own_port & (rows["port_hosts"] > 0) & (rows["datagrams"] == 0)
    conditions, seconds = zip(
        (is_machine & is_new_port & ~is_held, 4 * MINUTE),
        (is_dead & (is_odd | is_machine), 20 * MINUTE),
        (is_machine & is_new_port, 30 * MINUTE),
        (is_own_service & ~is_held, 30 * MINUTE),
        (is_machine | is_own_service, HOUR),
        ((rows["call_period"] < 8) & is_many & ~is_held, 30 * MINUTE),
        (is_odd & is_new_port & ~is_held, 2 * HOUR),
        (is_own_port | (rows["call_peers"] >= 3), 2.5 * HOUR),
        (is_dead & ~is_many, 6 * HOUR),  # a page retries too, but backs off
        (is_no_page, 3 * HOUR),
        strict=True,
    )
    has_lasted: Mask = rows["call_seconds"] >= np.select(conditions, seconds, 11 * HOUR)
    is_small: Mask = np.where(
        is_held, rows["call_sent"] + rows["call_received"] < 1100, rows["call_sent"] < 2e5
    )
    return np.ravel(has_lasted & is_small & (rows["call_count"] >= LEAST_CALLS))


def _outlasts_pages(rows: Columns) -> Mask:
    """Large answers excuse only a precise timer or a person, where a host browses the web."""
    is_page = (rows["host_web_peers"] >= BROWSING_WEB_PEERS) & (rows["web_port"] > 0)
    is_page &= (rows["call_jitter"] <= TIMER_JITTER) | (rows["call_jitter"] >= RANDOM_JITTER)
    return np.ravel(~is_page & (rows["call_seconds"] >= DAY))


def _is_upload(rows: Columns) -> Mask:
    """A person's uploads to common services say nothing of what is usual with strangers."""
    browses = rows["host_web_peers"] >= BROWSING_WEB_PEERS
    is_brief = rows["channel_seconds"] < 30 * MINUTE  # as when a person sends a file
    # A peer with a second user may be one address of a service for all.
    least = np.select(
        [browses & (rows["peer_hosts"] > 1), browses, rows["first_workday"] > 0],
        [500e6, np.where(is_brief, 120e6, 60e6), 2e9],
        10e6,
    )
    is_large = rows["upload_bytes"] >= least
    ratio = np.where(browses, rows["upload_ratio"], rows["any_upload_ratio"])
    is_beyond_all = (rows["upload_ratio"] >= 10) & (rows["any_upload_ratio"] >= 3)
    is_beyond_all &= rows["upload_bytes"] >= np.where(browses, 1e9, 2e8)
    is_unusual = np.where(rows["known_peer"] > 0, is_beyond_all, is_large & (ratio >= 5))
    # A presenter in a call over TCP sends the most, and still receives the others.
    least_share = np.where(rows["call_received"] > 1e6, 0.92, 0.8)
    return np.ravel(is_unusual & (rows["upload_share"] > least_share))


def _is_spreading(rows: Columns) -> Mask:
    """An administrator comes to ever more hosts, but by the same means, and as colleagues do."""
    usual = rows["usual_logins"]
    by_old_means = LEAST_NEW_LOGINS + usual * np.where(rows["peer_hosts"] > 1, 3, 1.5)
    least = np.where(rows["new_service"] > 0, 2 * usual, by_old_means)
    return np.ravel(rows["new_logins"] >= np.maximum(least, LEAST_NEW_LOGINS))


def _is_new_use(rows: Columns) -> Mask:
    """Administrators try things on their machines, and every device fetches an update."""
    seconds, connections = rows["channel_seconds"], rows["channel_connections"]
    has_gone_on = (seconds >= 5 * MINUTE) & (connections >= 4) & (rows["upload_share"] > 0.01)
    is_login = (rows["login_port"] > 0) & (rows["peer_hosts"] <= ADMINISTRATORS)
    is_new_port = (rows["new_service"] > 0) & (rows["web_port"] == 0)
    has_recurred = (seconds >= 2 * MINUTE) & (seconds < connections * 12 * HOUR)
    is_session = (
        (rows["datagrams"] == 0) & (rows["inside_peer"] == 0) & (rows["upload_share"] > 0.01)
    )
    is_new: Mask = has_gone_on | (is_new_port & (is_login | is_session | has_recurred))
    is_new &= (rows["first_workday"] == 0) | ((rows["inside_peer"] == 0) & is_new_port)
    return np.ravel(is_new & ((rows["host_administered"] == 0) | (connections >= 20)))


_HOST = {"host_web_peers": (4, 12), "web_port": None, "new_service": None}
# In the order in which they are asked.
DETECTORS = (
    ChangeDetector(
        name="upload",
        kind=EXFILTRATION,
        gate="new_upload",
        inputs={
            **{"upload_bytes": (5e6, 1e9), "upload_ratio": (3, 30)},
            **{"upload_share": None, "datagrams": None, "novelty": (0, 3), **_HOST},
        },
        amounts=("upload_bytes", "upload_ratio"),
        is_evident=_is_upload,
        is_certain=lambda rows: rows["known_peer"] > 0,
        wait_seconds=15 * MINUTE,
    ),
    ChangeDetector(
        name="beacon",
        kind=BEACON,
        gate="new_rhythm",
        inputs={
            **{"call_seconds": (20 * MINUTE, DAY), "call_received": (5000, 30_000)},
            **{"call_failed_rate": None, "call_held": None},
            **{"port_hosts": (1, 8), "novelty": (0, 3), **_HOST},
        },
        amounts=("call_seconds",),
        is_evident=_is_beacon,
        is_certain=_outlasts_pages,
        wait_seconds=6 * HOUR,
    ),
    ChangeDetector(
        name="logins",
        kind=NEW_BEHAVIOUR,
        gate="new_login",
        inputs={
            "new_logins": (1, 12),
            "usual_logins": (0, 12),
            "peer_hosts": (1, 4),
            "new_service": None,
        },
        amounts=("new_logins",),
        is_evident=_is_spreading,
        is_certain=lambda rows: (rows["new_service"] > 0) & (rows["new_logins"] > 3.5),
        wait_seconds=0,
    ),
    ChangeDetector(
        name="new use",
        kind=NEW_BEHAVIOUR,
        gate="new_shape",
        inputs={
            **{
                "novelty": (2, 6),
                "channel_connections": (1, 20),
                "channel_seconds": (60, 6 * HOUR),
            },
            **{
                "inside_peer": None,
                "login_port": None,
                "host_administered": None,
                "upload_share": None,
                **_HOST,
            },
        },
        amounts=("channel_connections", "channel_seconds"),
        is_evident=_is_new_use,
        wait_seconds=6 * HOUR,
    ),
)
