"""People's desktops and laptops."""

import numpy as np

from lab.simulator.holdout.office import KB, MB, WEB_SITES, Office
from lab.simulator.site import DAY, HOUR, MINUTE, TCP, UDP, Host

APPLICATIONS = 30  # optional programs that call their makers; a few are common, most are rare
CHECK_MINUTES = (15, 30, 60, 60, 120, 240, 360)


def add_workstation(office: Office, role: str, first_day: int = 0) -> Host:
    """Half of the desktops stay on at night. A laptop is away on some days, and sleeps at lunch."""
    arrival = office.random.normal(8.7, 0.7)
    presence = 0.8 if role == "laptop" else 0.95
    attended, days_in = [], []
    for day in range(first_day, office.days):
        is_workday = day in office.workdays
        if not office.chance(presence if is_workday else 0.03):
            continue
        start = day * DAY + (arrival + office.random.normal(0, 0.35)) * HOUR
        lunch = start + office.random.uniform(3, 4.2) * HOUR
        back = lunch + office.random.uniform(0.5, 1.1) * HOUR
        end = back + (office.random.uniform(3, 5) + 3 * office.chance(0.06)) * HOUR
        attended += [(start, lunch), (back, end)] if is_workday else [(start, lunch)]
        days_in.append((start, attended[-1][1]))
    if role == "laptop":
        host = office.add_host(role, np.array(attended))
    else:
        host = office.add_host(role, None if office.chance(0.5) else np.array(days_in))
    host.attended = np.array(attended)
    return host


def work(office: Office, host: Host) -> None:
    _browse(office, host)
    _use_servers(office, host)
    _stay_in_touch(office, host)
    _run_system(office, host)
    installed = office.by_popularity(APPLICATIONS, int(office.random.integers(1, 4)))
    for number in np.unique(installed):
        run_application(office, host, int(number))


def run_application(office: Office, host: Host, number: int, since: float = 0) -> None:
    pool = office.service(f"application {number}", 1 + number % 4)
    period = CHECK_MINUTES[(number + 2) % len(CHECK_MINUTES)] * MINUTE
    times = office.timer(host, period, 0.01 + number % 3 * 0.1, since)
    sizes = 900 + 70 * number, 4 * KB + 90 * number
    office.exchange(host, times, office.resolve(pool, times), 443, *sizes)


def _browse(office: Office, host: Host) -> None:
    """A visit opens a heavy-tailed number of connections: to the site, then to third parties."""
    random = office.random
    visits = office.during(host.attended, office.around(4, 0.6, 1)[0])
    ranks = office.by_popularity(WEB_SITES, len(visits))
    favourites = random.integers(100, WEB_SITES, 12)
    own = favourites[office.by_popularity(len(favourites), len(visits))]
    ranks = np.where(random.random(len(visits)) < 0.3, own, ranks)
    opened = np.minimum(1 + (random.pareto(1.5, len(visits)) * 2.5).astype(int), 60)
    count = int(opened.sum())
    times = np.repeat(visits, opened) + random.exponential(2, count)
    third_parties = office.service("content networks", 600)[office.by_popularity(600, count)]
    sites = office.web[np.repeat(ranks, opened)]
    peers = np.where(random.random(count) < 0.5, sites, third_parties)
    received = 3 * KB + np.minimum(office.around(18 * KB, 2.1, count), 900 * MB)
    sent = 600 + office.around(1.5 * KB, 1.2, count) + received / 200
    seconds = office.around(20, 1.4, count) + received / (8 * MB)
    fate = random.random(count)
    for chosen, port, protocol, state in (
        (fate < 0.77, 443, TCP, "SF"),
        ((fate >= 0.77) & (fate < 0.95), 443, UDP, "SF"),
        ((fate >= 0.95) & (fate < 0.99), 80, TCP, "SF"),
        (fate >= 0.99, 443, TCP, "S0"),
    ):
        office.connect(
            *(host, times[chosen], peers[chosen], port, sent[chosen], received[chosen]),
            protocol=protocol,
            duration=seconds[chosen] if state == "SF" else None,
            state=state,
        )
    office.look_up(host, times[random.random(count) < 0.3])
    shared = office.during(host.attended, 0.008)
    transfer = office.resolve(office.service("file transfer", 4), shared)
    office.exchange(host, shared, transfer, 443, 25 * MB, 40 * KB, 1.3)


def _use_servers(office: Office, host: Host) -> None:
    for role, port, per_hour, sent, received, spread in (
        ("directory", 88, 0.8, 1.7 * KB, 1.8 * KB, 0.1),
        ("directory", 389, 0.5, 2.5 * KB, 6 * KB, 0.5),
        ("files", 445, 0.9, 80 * KB, 500 * KB, 2.0),
        ("intranet", 443, 1.5, 3 * KB, 60 * KB, 1.2),
    ):
        times = office.during(host.attended, per_hour)
        office.exchange(host, times, office.server(role), port, sent, received, spread)
    if office.chance(0.25):  # a developer
        for peer, port in (office.server("build"), 22), (office.service("code hosting")[0], 443):
            times = office.during(host.attended, 0.7)
            office.exchange(host, times, peer, port, 15 * KB, 60 * KB, 1.7)
    nearest, other = office.some(office.with_role("printer"), 2)
    for printer, per_hour in (nearest, 0.12), (other, 0.01):
        times = office.during(host.attended, per_hour)
        office.exchange(host, times, printer.address, 9100, 700 * KB, 100, 1.3)


def _stay_in_touch(office: Office, host: Host) -> None:
    for name, heartbeat, size in ("chat", 30, 90), ("mail", 120, 400), ("push", 240, 60):
        periods = office.sessions_of(host, 3 * HOUR)
        peers = office.resolve(office.service(name, 10), periods[:, 0])
        office.hold(host, periods, peers, 443, heartbeat, size)
    sent = office.during(host.attended, 0.8)
    mail = office.resolve(office.service("mail"), sent)
    office.exchange(host, sent, mail, 443, 25 * KB, 8 * KB, 1.7)
    if office.chance(0.6):
        pool = office.service("sync", 6)
        polls, saved = office.timer(host, 20 * MINUTE, 0.1), office.during(host.attended, 0.6)
        office.exchange(host, polls, office.resolve(pool, polls), 443, 1.9 * KB, 5 * KB)
        office.exchange(host, saved, office.resolve(pool, saved), 443, 400 * KB, 9 * KB, 2.0)


def _run_system(office: Office, host: Host) -> None:
    directory = office.server("directory")
    office.connect(host, office.timer(host, 2048, 0.001), directory, 123, 48, 48, protocol=UDP)
    policies = office.timer(host, 105 * MINUTE, 0.15)
    office.exchange(host, policies, directory, 445, 9 * KB, 20 * KB)
    for name, period, sent, received, spread in (
        ("antivirus", HOUR, 3 * KB, 7 * KB, 0.4),
        ("browser updates", 5 * HOUR, 2 * KB, 6 * KB, 0.2),
        ("system updates", 20 * HOUR, 30 * KB, 3 * MB, 2.0),
    ):
        times = office.timer(host, period, 0.1)
        peers = office.resolve(office.service(name, 12), times)
        office.exchange(host, times, peers, 443, sent, received, spread)


def administer(office: Office, host: Host) -> None:
    """Logs in to servers most days, and now and then to a colleague's desktop or a printer."""
    servers = list(office.servers.values())
    for at in office.during(host.attended, 0.7):
        server = servers[office.by_popularity(len(servers), 1)[0]]
        _log_in(office, host, at, server, 3389 if server.role in ("directory", "files") else 22)
    for at in office.during(host.attended, 0.06):
        desktop = office.pick([each for each in office.with_role("desktop") if each is not host])
        _log_in(office, host, at, desktop, 3389)
    for at in office.during(host.attended, 0.03):
        appliance = office.pick(office.with_role("printer", "camera", "access point"))
        office.exchange(host, at + np.arange(4.0), appliance.address, 443, 2 * KB, 50 * KB, 1)


def _log_in(office: Office, host: Host, at: float, target: Host, port: int) -> None:
    seconds = office.between(40, 1.5 * HOUR)
    rate = 6 * KB if port == 3389 else 150
    sizes = 4 * KB + seconds * rate / 6, 5 * KB + seconds * rate
    office.connect(host, [at], target.address_at(at), port, *sizes, duration=seconds)
