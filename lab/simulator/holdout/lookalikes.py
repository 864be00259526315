"""Harmless changes that resemble a compromise."""

import numpy as np

from lab.simulator.holdout.office import GB, KB, MB, Office
from lab.simulator.holdout.staff import APPLICATIONS, run_application
from lab.simulator.site import DAY, HOUR, MINUTE, UDP, Host


def change_leases(office: Office, laptops: list[Host]) -> None:
    """Laptops get another address overnight. Every second one gets what another gave up."""
    days = np.sort(office.random.integers(2, office.days - 1, len(laptops)))
    for turn, (host, day) in enumerate(zip(laptops, days, strict=True)):
        address = laptops[turn - 1].address if turn % 2 else office.lease()
        host.leases.append((float(day * DAY + 4 * HOUR), address))


def add_lookalikes(office: Office, staff: list[Host]) -> None:
    _roll_out(office, staff)
    _move_service(office, office.some(staff, 15), 20 * MINUTE)
    _move_service(office, office.with_role("door controller"), 10 * MINUTE)
    for host in staff:
        _video_calls(office, host)
    for host in office.some(staff, 6):
        _leave_page_open(office, host)
    for host in office.some(staff, 3):
        number = int(office.by_popularity(APPLICATIONS, 1)[0])
        run_application(office, host, number, since=office.moment(host, 2, office.days - 2))


def _roll_out(office: Office, staff: list[Host]) -> None:
    """An agent goes to three pilot hosts, and from the next workday to most of the others."""
    turn = office.random.integers(3, len(office.workdays) - 3)
    console, download = office.peers(2), office.peers(1)
    for order, host in enumerate(office.some(staff, len(staff) * 3 // 4)):
        due = office.workdays[turn + (order >= 3)] * DAY + office.random.uniform(9, 16) * HOUR
        times = office.timer(host, 15 * MINUTE, 0.1, since=due)
        office.exchange(host, times[:1], download, 443, 200 * KB, 140 * MB, 0.01)
        office.exchange(host, times[1:], office.resolve(console, times[1:]), 443, 3 * KB, 5 * KB)


def _move_service(office: Office, clients: list[Host], period: float) -> None:
    old, new = office.peers(2)
    moved = office.random.uniform(3, office.days - 2) * DAY
    for host in clients:
        times = office.timer(host, period)
        peers = np.where(times < moved + office.random.uniform(0, HOUR), old, new)
        office.exchange(host, times, peers, 443, 1.3 * KB, 4.8 * KB)


def _video_calls(office: Office, host: Host) -> None:
    """Most calls use the office's own provider. One in ten uses a customer's."""
    for at in office.during(host.attended, office.between(0.01, 0.2)):
        provider, port = ("meetings", 8801) if office.chance(0.9) else ("other meetings", 3478)
        relay = office.random.choice(office.service(provider, 150))
        seconds = office.between(12 * MINUTE, 100 * MINUTE)
        sent, received = np.minimum(office.around(170 * KB, 0.6, 2) * seconds, 3 * GB)
        office.connect(host, [at], relay, port, sent, received, protocol=UDP, duration=seconds)
        signalling = office.random.choice(office.service(f"{provider} signalling", 4))
        office.hold(host, np.array([[at - 5, at + seconds]]), signalling, 443, 10, 300)


def _leave_page_open(office: Office, host: Host) -> None:
    start = office.moment(host, 2, office.days - 2)
    period = office.pick((30, 60, 60, 120, 300))
    times = office.ticks(start, start + office.between(2, 10) * HOUR, period, 0.02)
    page = office.web[office.random.integers(20, 3000)]
    office.look_up(host, times[:: max(600 // period, 1)])
    office.exchange(host, times, page, 443, 1.8 * KB, office.between(6 * KB, 300 * KB), 0.1)
