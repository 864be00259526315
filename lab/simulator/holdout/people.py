"""What computers and mobiles do: their background programs, and their users' work."""

import numpy as np

from lab.simulator.holdout.office import LAPTOPS, WEBSITES, Office
from lab.simulator.site import HOUR, MINUTE, TCP, UDP, Host, Times

MDNS_GROUP = 0xE00000FB
# By job: the server or cloud service, port, connections an hour, median bytes sent and received.
TASKS: dict[str, list[tuple[str, int, float, float, float]]] = {
    "subeditor": [("editorial", 443, 4, 9e3, 2e5), ("prepress", 445, 0.7, 8e6, 3e4)],
    "sales": [("bookings", 443, 4, 5e3, 9e4), ("files", 445, 1, 1e5, 6e5)],
    "pictures": [("agency", 443, 3, 4e3, 4e6), ("files", 445, 2, 9e6, 2e7)],
    "support": [("monitor", 443, 2, 3e3, 2e5), ("tickets", 443, 2, 4e3, 6e4)],
    "press": [("prepress", 8080, 5, 1e3, 3e5)],
    "reporter": [("editorial", 443, 3, 2e4, 1e5), ("transcription", 443, 0.05, 1.5e7, 4e4)],
    "photographer": [("agency", 443, 0.3, 8e7, 2e5), ("files", 445, 0.4, 4e8, 1e6)],
}
# Programs that only some have: share of computers, port, period in seconds, jitter.
EXTRAS = {
    "weather": (0.12, 443, 900, 0.01),
    "font licence": (0.25, 443, 1800, 0.02),
    "password vault": (0.3, 443, 3600, 0.2),
    "feed reader": (0.06, 80, 600, 0.05),
    "mouse driver": (0.04, 80, 1200, 0.0),
    "private mail": (0.06, 993, 300, 0.01),
}


def use_computer(office: Office, host: Host) -> None:
    directory = office.server["directory"]
    _join_network(office, host)
    for port in (88, 389, 445):
        office.call(host, _while_on(office, host, 3 * HOUR, 0.3), directory, port, 2500, 4000, 0.3)
    office.call(host, _while_on(office, host, 2048), directory, 123, 48, 48, 0, UDP)
    office.call(host, _while_on(office, host, 1200, 0.1), "antivirus", 443, 1900, 5200)
    office.call(host, _while_on(office, host, HOUR, 0.5), "telemetry", 443, 9e3, 4800, 0.7)
    office.call(host, _while_on(office, host, 5 * HOUR, 0.2), "updates", 80, 900, 2e5, 2)
    office.stay_connected(host, "push", 443, 240)
    office.stay_connected(host, "chat", 443, 30)
    for name, (share, port, period, jitter) in EXTRAS.items():
        if office.chance(share):
            office.call(host, _while_on(office, host, period, jitter), name, port, 1100, 4500)

    tasks = [*TASKS[host.role], ("mail", 443, 2, 1.2e4, 6e4), ("drive", 443, 0.4, 2e5, 2e5)]
    for peer, port, rate, sent, received in tasks:
        times = office.during(host.attended, rate * office.between(0.6, 1.6))
        office.call(host, times, office.server.get(peer, peer), port, sent, received, 1.1)
    for printer, rate in zip(office.some(office.with_role("printer"), 2), (0.3, 0.02), strict=True):
        office.call(host, office.during(host.attended, rate), printer, 9100, 4e5, 60, 1.2)
    _browse(office, host, office.between(2, 7) * (2 if host.role == "reporter" else 1))
    if host.role == "support":
        _administer(office, host)
    if host.role in (*LAPTOPS, "sales", "support"):
        calls = office.during(host.attended, office.between(0.01, 0.15))
        video_call(office, host, calls, office.pick(("meetings", "meetings", "interviews")))


def use_mobile(office: Office, host: Host) -> None:
    _join_network(office, host)
    office.stay_connected(host, *office.pick((("ios push", 5223), ("android push", 5228))), 600)
    office.stay_connected(host, "messenger", 5222, 90)
    for app in office.some(range(25), 4):
        times = _while_on(office, host, office.between(0.4, 4) * HOUR, 0.5)
        office.call(host, times, f"app {app}", 443, 2500, 2e4, 0.9)
    office.call(host, office.during(host.awake, 0.08), "photo library", 443, 1.2e7, 3e4, 1.2)
    _browse(office, host, 1.5)


def video_call(office: Office, host: Host, starts: Times, service: str) -> None:
    seconds = office.around(30 * MINUTE, 0.5, len(starts))
    sent, received = (seconds * office.around(rate, 0.5, len(starts)) for rate in (1.1e5, 2e5))
    relays = office.peers(len(starts))  # a large service seldom gives the same relay twice
    port = 3478 if service == "meetings" else 8801
    office.call(host, starts - 4, service, 443, 9e4, 4e5, 0.5, duration=seconds)
    office.connect(host, starts, relays, port, sent, received, protocol=UDP, duration=seconds)


def _while_on(office: Office, host: Host, period: float, jitter: float = 0.01) -> Times:
    """A timer that starts anew whenever the host wakes."""
    first = office.random.uniform(5, 120)
    return np.concatenate([office.ticks(on + first, off, period, jitter) for on, off in host.awake])


def _join_network(office: Office, host: Host) -> None:
    office.call(host, host.awake[:, 0], office.server["directory"], 67, 300, 300, 0, UDP)
    office.unanswered(host, office.during(host.awake, 0.3), MDNS_GROUP, 5353, 180, UDP)


def _browse(office: Office, host: Host, pages_per_hour: float) -> None:
    """A page comes from a site that is popular with all or with this user, and embeds others."""
    pages = office.during(host.attended, pages_per_hour)
    times = np.repeat(pages, office.random.geometric(0.4, len(pages)))
    times += office.random.exponential(1.5, len(times))
    ranks = (office.random.zipf(1.5, len(times)) - 1) % WEBSITES
    personal = office.random.random(len(times)) < 0.25
    sites = np.where(personal, office.random.permutation(WEBSITES)[ranks], ranks)
    peers = office.websites[sites, office.random.integers(sites % 3 + 1)]
    quic, dead = (sites % 5 == 1), office.random.random(len(times)) < 0.01
    office.look_up(host, times)
    office.call(host, times[quic], peers[quic], 443, 4000, 6e4, 1.4, UDP)
    tls = ~quic & ~dead
    office.call(host, times[tls], peers[tls], 443, 2200, 4e4, 1.4)
    office.unanswered(host, times[dead], peers[dead], 443, 0, TCP)


def _administer(office: Office, host: Host) -> None:
    """Support staff log in to the servers, and now and then to a colleague's computer."""
    for server in office.server.values():
        times = office.during(host.attended, 0.12)
        port = 3389 if server.role in ("directory", "files", "prepress") else 22
        office.call(host, times, server, port, 6e4, 9e5, 1, duration=office.between(200, 2000))
    for colleague in office.computers:
        if colleague is not host:
            times = office.during(host.attended, 0.004)
            office.call(host, times, colleague, 3389, 3e5, 9e6, 0.8, duration=600)
