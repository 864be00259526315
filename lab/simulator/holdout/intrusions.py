"""The planted compromises. Each returns its description and the peers that it used."""

from collections.abc import Callable
from functools import partial
from ipaddress import IPv4Address

import numpy as np

from lab.simulator.holdout.equipment import APPLIANCES
from lab.simulator.holdout.office import GB, KB, MB, Office
from lab.simulator.score import Compromise
from lab.simulator.site import DAY, HOUR, MINUTE, TCP, UDP, Addresses, Host, Times

Planted = tuple[str, Addresses]
Behaviour = Callable[[Office, Host, float], Planted]
MOST_CALLS = 5000  # of one beacon: the fastest end after hours, which keeps the site small
PORTS = (443, 443, 443, 443, 80, 8080, 8443, 4444, 1604, 6667, 7707, 50_050)
JITTERS = (0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5)


def plant_all(office: Office, staff: list[Host]) -> None:
    """Fifteen compromises from the third day on, and a beacon that is older than the sensor."""
    servers, appliances = list(office.servers.values()), office.with_role(*APPLIANCES)
    unused = set(office.hosts)

    def take(*groups: list[Host]) -> Host:
        host = office.pick([each for each in office.pick(groups) if each in unused])
        unused.remove(host)
        return host

    anywhere = (staff, staff, staff, servers, appliances)
    shapes = (_answered, _answered, _answered, _moving, _dead_server, _dead_server, _many_peers)
    # One period from each seventh of the range from a second to an hour, on a log scale.
    steps = office.random.permutation(len(shapes)) + office.random.random(len(shapes))
    plans: list[tuple[str, Host, Behaviour]] = [
        ("beacon", take(*anywhere), partial(shape, period=HOUR ** (step / len(shapes))))
        for shape, step in zip(shapes, steps, strict=True)
    ]
    plans += [
        ("beacon", take(*anywhere), _heartbeats),
        ("exfiltration", take(staff, servers), _one_upload),
        ("exfiltration", take(staff, servers), _many_uploads),
        ("exfiltration", take(staff), office.pick((_slow_upload, _upload_to_known_service))),
        *(
            ("new_behaviour", take(appliances), behaviour)
            for behaviour in office.some((_fetch_payload, _send_spam, _read_shares, _relay), 2)
        ),
        ("new_behaviour", take(staff), _log_in_to_neighbours),
        ("new_behaviour", take(staff, servers, appliances), _log_in_to_neighbours),
    ]
    for kind, host, behaviour in plans:
        _plant(office, kind, host, behaviour, office.moment(host, 2, office.days - 3))
    running = [host for host in office.hosts if host.awake[0, 0] == 0]
    old = partial(_answered, period=office.between(MINUTE, 30 * MINUTE), most_calls=25_000)
    _plant(office, "beacon", take(running), old, office.random.uniform(0, 10 * MINUTE))


def _plant(office: Office, kind: str, host: Host, behaviour: Behaviour, start: float) -> None:
    office.planting = len(office.compromises)
    name, peers = behaviour(office, host, start)
    office.planting = -1
    addresses = np.unique(host.address_at([start, office.end]))
    office.compromises.append(
        Compromise(
            name=f"{name} ({host.role})",
            kind=kind,
            hosts=[str(IPv4Address(int(each))) for each in addresses],
            peers=[str(IPv4Address(int(each))) for each in np.unique(peers)],
            start=office.epoch + start,
            predates_sensor=start < HOUR,
        )
    )


def _calls(
    office: Office, host: Host, start: float, period: float, most_calls: int = MOST_CALLS
) -> tuple[Times, int, str]:
    """The times, port and description of an implant's calls. It persists across restarts."""
    jitter, port = office.pick(JITTERS), office.pick(PORTS)
    runs = [
        office.ticks(
            max(since, start), min(until, max(since, start) + most_calls * period), period, jitter
        )
        for since, until in host.awake
    ]
    words = f"every {period:.0f} s, jitter {jitter:.0%}, port {port}"
    return np.concatenate(runs)[:most_calls], port, words


def _check_in(office: Office, host: Host, times: Times, peers: Addresses, port: int) -> None:
    """Nearly equal sizes, except when the operator sends a task."""
    handshake = (600, 2500) if port in (443, 8443) else (0, 0)
    is_task = office.random.random(len(times)) < 0.02
    sent, received = (
        office.around(base + office.between(80, 900), 0.03, len(times))
        + is_task * office.around(8 * KB, 1.5, len(times))
        for base in handshake
    )
    office.connect(host, times, peers, port, sent, received)


def _answered(
    office: Office, host: Host, start: float, period: float, most_calls: int = MOST_CALLS
) -> Planted:
    times, port, words = _calls(office, host, start, period, most_calls)
    server = office.peers(1)
    _check_in(office, host, times, server, port)
    return f"answered beacon {words}", server


def _moving(office: Office, host: Host, start: float, period: float) -> Planted:
    times, port, words = _calls(office, host, start, period)
    turns = np.arange(len(times)) // office.random.integers(80, 150)
    servers = office.peers(8).take(turns, mode="wrap")
    _check_in(office, host, times, servers, port)
    return f"beacon that changes server {words}", servers


def _dead_server(office: Office, host: Host, start: float, period: float) -> Planted:
    times, port, words = _calls(office, host, start, period)
    server, state = office.peers(1), office.pick(("S0", "S0", "REJ"))
    retries = state == "S0" and period > 10
    office.connect(
        *(host, times, server, port, 0, 0),
        state=state,
        duration=3.0 * retries,
        packets=3 if retries else 1,
    )
    return f"retries to a dead server {words}", server


def _many_peers(office: Office, host: Host, start: float, period: float) -> Planted:
    """A peer-to-peer bot, which calls its whole list on each cycle. Some peers are gone."""
    peers = office.peers(int(office.random.integers(6, 25)))
    times, port, words = _calls(office, host, start, period, 2 * MOST_CALLS // len(peers))
    protocol = TCP if port in (80, 443) else UDP
    for turn, peer in enumerate(peers):
        sizes = office.around(180, 0.1, len(times)), office.around(420, 0.3, len(times))
        state = "SF" if office.chance(0.6) else "S0"
        at = times + turn * min(period / len(peers), 1)
        office.connect(host, at, peer, port, *sizes, protocol=protocol, state=state)
    return f"beacon to {len(peers)} peers {words}", peers


def _heartbeats(office: Office, host: Host, start: float) -> Planted:
    server, port, period = office.peers(1), office.pick(PORTS), office.between(5, 180)
    periods = office.sessions_of(host, 12 * HOUR, since=start)
    office.hold(host, periods, server, port, period, office.between(20, 200))
    return f"heartbeats in one connection every {period:.0f} s, port {port}", server


def _upload(
    office: Office, host: Host, times: Times, peers: Addresses, port: int, total: float
) -> None:
    sizes = office.around(total / len(times), 0.05, len(times))
    seconds = 1 + sizes / office.between(2 * MB, 10 * MB)
    office.connect(host, times, peers, port, sizes, 4 * KB + sizes / 2000, duration=seconds)


def _one_upload(office: Office, host: Host, start: float) -> Planted:
    server, port = office.peers(1), office.pick((443, 443, 22, 8443))
    total = office.between(300 * MB, 6 * GB)
    _upload(office, host, np.array([start]), server, port, total)
    return f"upload of {total / MB:.0f} MB in one connection, port {port}", server


def _many_uploads(office: Office, host: Host, start: float) -> Planted:
    servers, total = office.peers(office.pick((1, 1, 3))), office.between(400 * MB, 6 * GB)
    times = start + np.sort(office.random.uniform(0, HOUR, int(office.between(40, 800))))
    _upload(office, host, times, office.random.choice(servers, len(times)), 443, total)
    return f"upload of {total / MB:.0f} MB in {len(times)} connections", servers


def _slow_upload(office: Office, host: Host, start: float) -> Planted:
    server, total = office.peers(1), office.between(400 * MB, 2 * GB)
    times = office.during(host.awake, 15)
    times = times[times > start][:200]
    _upload(office, host, times, server, 443, total)
    return f"slow upload of {total / MB:.0f} MB in {len(times)} connections", server


def _upload_to_known_service(office: Office, host: Host, start: float) -> Planted:
    servers, total = office.service("file transfer", 4)[:1], office.between(2 * GB, 8 * GB)
    _upload(office, host, start + np.arange(20) * 150.0, servers, 443, total)
    return f"upload of {total / MB:.0f} MB to a service that colleagues use", servers


def _fetch_payload(office: Office, host: Host, start: float) -> Planted:
    peers = office.peers(2)
    office.exchange(host, start + np.array([0.0, 4, 9]), peers[0], 80, 130, 90 * KB, 1)
    commands = start + 30 + np.cumsum(office.random.exponential(20 * MINUTE, 12))
    office.exchange(host, commands, peers[1], office.pick(PORTS[5:]), 3 * KB, 600, 1.2)
    return "fetches a payload and takes commands", peers


def _send_spam(office: Office, host: Host, start: float) -> Planted:
    times = office.during(np.array([[start, start + 5 * HOUR]]), 40)
    servers = office.random.choice(office.peers(60), len(times))
    office.look_up(host, times)
    office.exchange(host, times, servers, 25, 9 * KB, 600, 0.3)
    return "sends mail to many servers", servers


def _read_shares(office: Office, host: Host, start: float) -> Planted:
    targets = (("directory", 389), ("files", 445), ("database", 5432))
    for role, port in targets:
        times = start + office.random.uniform(0, 2 * HOUR, 8)
        office.exchange(host, times, office.server(role), port, 8 * KB, 2 * MB, 1.5)
    return "reads from servers", np.array([office.server(role) for role, _ in targets])


def _relay(office: Office, host: Host, start: float) -> Planted:
    """A residential proxy: it keeps a tunnel open, and browses for strangers."""
    gateway, period = office.peers(1), np.array([[start, start + DAY]])
    office.hold(host, period, gateway, 443, 20, 9 * KB)
    times = office.during(period, 25)
    sites = office.web[office.by_popularity(len(office.web), len(times))]
    office.exchange(host, times, sites, 443, 2 * KB, 40 * KB, 1.3)
    return "relays strangers' browsing", np.append(gateway, sites)


def _log_in_to_neighbours(office: Office, host: Host, start: float) -> Planted:
    """With stolen credentials, so most logins succeed."""
    port = office.pick((22, 445, 3389, 5985))
    pool = [
        each
        for each in (*office.with_role("desktop"), *office.servers.values())
        if each is not host
    ]
    neighbours = office.some(pool, int(office.random.integers(4, 13)))
    times = start + np.sort(
        office.random.uniform(0, office.between(0.2, 3) * HOUR, len(neighbours))
    )
    if len(host.attended):  # all before its owner may switch it off
        times = start + (times - start) / 3
    for at, neighbour in zip(times, neighbours, strict=True):
        is_on = ((neighbour.awake[:, 0] < at) & (at < neighbour.awake[:, 1])).any()
        state = "S0" if not is_on else "SF" if office.chance(0.85) else "REJ"
        sizes = office.between(6 * KB, 900 * KB), office.between(6 * KB, 2 * MB)
        seconds = office.between(4, 600) * (state == "SF")
        office.connect(host, [at], neighbour.address, port, *sizes, duration=seconds, state=state)
    addresses = np.array([each.address for each in neighbours])
    return f"logs in to {len(neighbours)} neighbours, port {port}", addresses
