"""Servers and appliances."""

import numpy as np

from lab.simulator.holdout.office import GB, KB, MB, Office
from lab.simulator.site import DAY, HOUR, MINUTE, UDP, Host

APPLIANCES = {
    "printer": 4,
    "phone": 12,
    "camera": 6,
    "access point": 3,
    "television": 2,
    "thermostat": 1,
    "door controller": 1,
    "power supply": 1,
}


def run_servers(office: Office) -> None:
    servers = office.servers
    for host in servers.values():
        for peer in office.service("time", 2):
            office.connect(host, office.timer(host, 1024, 0.002), peer, 123, 48, 48, protocol=UDP)
        updates = office.daily(6, HOUR)
        mirrors = office.resolve(office.service("mirrors", 8), updates)
        office.look_up(host, updates)
        office.exchange(host, updates, mirrors, 80, 5 * KB, 900 * KB, 1.8)
    staff_hours = np.array([(day + 8 / 24, day + 18 / 24) for day in office.workdays]) * DAY
    queries = np.append(office.during(staff_hours, 40), office.timer(servers["intranet"], HOUR))
    database = office.server("database")
    office.exchange(servers["intranet"], queries, database, 5432, 3 * KB, 25 * KB, 1.3)
    build, code = servers["build"], office.service("code hosting")[0]
    office.exchange(build, office.timer(build, 5 * MINUTE), code, 443, 1.6 * KB, 5 * KB)
    builds = office.during(staff_hours, 1.2)
    packages = office.resolve(office.service("packages", 8), builds, HOUR)
    office.exchange(build, builds, packages, 443, 90 * KB, 30 * MB, 1)
    office.exchange(build, builds[::5] + 300, office.service("images"), 443, 120 * MB, 90 * KB, 0.6)
    exchange = servers["exchange"]
    trunk = office.service("trunk")
    office.connect(exchange, office.timer(exchange, 600), trunk, 5060, 1200, 1000, protocol=UDP)
    _monitor(office)
    _back_up(office)
    for phone in office.with_role("phone"):
        for at in office.during(staff_hours, 0.3):
            _call(office, phone, at, exchange.address)
            _call(office, exchange, at, int(trunk[0]))


def _call(office: Office, host: Host, at: float, peer: int) -> None:
    seconds, port = office.between(20, 1800), 2 * office.random.integers(5000, 10_000)
    office.connect(
        *(host, [at], peer, port, seconds * 8600, seconds * 8600),
        protocol=UDP,
        duration=seconds,
        packets=seconds * 50,
    )


def _monitor(office: Office) -> None:
    monitor = office.servers["monitor"]
    rounds = office.timer(monitor, 20 * MINUTE, 0.001)
    for turn, host in enumerate(office.servers.values()):
        if host is not monitor:
            office.exchange(monitor, rounds + turn * 0.3, host.address, 10_050, 120, 900)
    for host in office.with_role("printer", "access point", "power supply"):
        times = rounds + office.random.uniform(3, 20)
        office.connect(monitor, times, host.address, 161, 430, 610, protocol=UDP)


def _back_up(office: Office) -> None:
    """Increments each night and everything on Saturdays, first to the backup server, then out."""
    is_full = (office.weekday + np.arange(office.days)) % 7 == 5
    targets = [(role, 1, office.server("backup"), 22) for role in ("files", "database", "build")]
    for role, hour, peer, port in (*targets, ("backup", 3, office.service("vault")[0], 443)):
        sizes = office.around(office.between(0.5 * GB, 3 * GB), 0.4, office.days)
        sizes *= np.where(is_full, 6, 1)
        times = office.daily(hour, 5 * MINUTE)
        office.connect(office.servers[role], times, peer, port, sizes, sizes / 900)


def run_appliance(office: Office, host: Host) -> None:
    maker = office.service(f"maker of {host.role}", 3)
    clock = office.service("time")[0] if host.role == "camera" else office.server("directory")
    office.connect(host, office.timer(host, HOUR, 0.001), clock, 123, 48, 48, protocol=UDP)
    checks = office.daily(office.random.uniform(0, 23), 10 * MINUTE)
    office.look_up(host, checks)
    office.exchange(host, checks, office.resolve(maker, checks), 443, 1.1 * KB, 4.5 * KB)
    match host.role:
        case "printer":
            working = np.array([(day + 9 / 24, day + 17 / 24) for day in office.workdays]) * DAY
            scans = office.during(working, 0.3)
            office.exchange(host, scans, office.server("files"), 445, 2 * MB, 6 * KB, 1)
        case "phone":
            times = office.timer(host, 30 * MINUTE, 0.001)
            office.connect(host, times, office.server("exchange"), 5060, 1300, 1100, protocol=UDP)
        case "camera":
            streams = office.sessions_of(host, 2 * DAY)
            seconds = streams[:, 1] - streams[:, 0]
            office.connect(
                *(office.servers["recorder"], streams[:, 0], host.address, 554),
                *(seconds * 5, seconds * 250 * KB),
                duration=seconds,
            )
            office.hold(host, office.sessions_of(host, 10 * HOUR), maker[0], 32_100, 25, 44, UDP)
        case "access point":
            times = office.timer(host, 10 * MINUTE, 0.05)
            office.exchange(host, times, office.server("monitor"), 8080, 6 * KB, 400)
        case "television":
            times = office.timer(host, 15 * MINUTE)
            office.exchange(host, times, office.resolve(maker, times), 443, 2 * KB, 5 * KB, 0.3)
            shows = office.during(host.awake, 0.03)
            videos = office.resolve(office.service("content networks", 600)[:20], shows)
            office.exchange(host, shows, videos, 443, 600 * KB, 200 * MB, 1)
        case "thermostat":
            times = office.timer(host, 5 * MINUTE, 0.005)
            office.exchange(host, times, office.resolve(maker, times, DAY), 443, 1.4 * KB, 4 * KB)
        case "door controller":
            office.hold(host, office.sessions_of(host, DAY), maker[0], 8883, 60, 31)
