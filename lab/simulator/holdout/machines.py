"""What servers and appliances do, day and night."""

import numpy as np

from lab.simulator.holdout.office import Office, within
from lab.simulator.site import DAY, HOUR, MINUTE, TCP, UDP, Host

# By role: the server or cloud service, port, protocol, period, bytes sent and received.
TIMERS: dict[str, list[tuple[str, int, int, float, float, float]]] = {
    "phone": [("pbx", 5060, UDP, 1800, 1300, 1000), ("provisioning", 443, TCP, DAY, 900, 9e3)],
    "camera": [("camera firmware", 443, TCP, 6 * HOUR, 800, 4100)],
    "printer": [("toner supplier", 443, TCP, 4 * HOUR, 7000, 4300)],
    "door": [("access control", 8443, TCP, 600, 1200, 900)],
    "platesetter": [("prepress", 5100, TCP, 1800, 200, 120)],
    "display": [("readership figures", 443, TCP, 300, 1400, 5e4)],
    "television": [("viewing statistics", 443, TCP, 1800, 3000, 4500)],
    "speaker": [("connectivity check", 80, TCP, 300, 140, 210)],
    "thermostat": [("heating", 443, TCP, 900, 1700, 3900)],
    "franker": [("postage", 443, TCP, DAY, 2e4, 9e3)],
    "ups": [("monitor", 1514, TCP, HOUR, 350, 20)],
    "directory": [("time", 123, UDP, 1024, 48, 48), ("sign-on", 443, TCP, 1800, 6e3, 9e3)],
    "editorial": [("wire", 443, TCP, 180, 900, 2e4), ("weather maps", 443, TCP, HOUR, 700, 9e5)],
    "prepress": [("ftp", 22, TCP, 900, 3200, 5e3), ("rip licence", 27000, TCP, HOUR, 500, 400)],
    "monitor": [("website", 443, TCP, 300, 800, 9e4)],
    "pbx": [("trunk", 5060, UDP, 600, 1100, 900)],
}
# Connections that stay open: the server or cloud service, port, heartbeat in seconds, protocol.
HELD: dict[str, tuple[str, int, float, int]] = {
    "camera": ("camera relay", 32100, 20, UDP),
    "speaker": ("voice assistant", 443, 30, TCP),
    "thermostat": ("heating broker", 8883, 60, TCP),
    "editorial": ("news flashes", 5671, 10, TCP),
}


def run_machines(office: Office) -> None:
    for host in [*office.appliances, *office.server.values()]:
        for peer, port, protocol, period, sent, received in TIMERS.get(host.role, []):
            times, target = office.every(period), office.server.get(peer, peer)
            office.call(host, times, target, port, sent, received, 0.04 * (port != 123), protocol)
        if host.role in HELD:
            office.stay_connected(host, *HELD[host.role])
        if host.role != "directory":
            clock = (
                "time pool" if host.role in ("camera", "speaker") else office.server["directory"]
            )
            office.call(host, office.every(2 * HOUR), clock, 123, 48, 48, 0, UDP)
    _keep_up_servers(office)
    _print_the_paper(office)
    _serve_the_building(office)


def _keep_up_servers(office: Office) -> None:
    backup, monitor = office.server["backup"], office.server["monitor"]
    for server in office.server.values():
        office.call(server, office.daily(6, HOUR), "packages", 443, 5e3, 2e6, 1.5)
        if server is not backup:
            size = office.between(5e7, 6e9)
            office.call(server, office.daily(3, HOUR / 2), backup, 9103, size, size / 2e3, 0.4)
        if server is not monitor:
            office.call(monitor, office.every(600, 0), server, 10050, 300, 2500)
            office.unanswered(
                server, office.during(server.awake, 1), monitor.address, 514, 400, UDP
            )
    for device in office.with_role("printer", "ups", "platesetter"):
        office.call(monitor, office.every(1800, 0), device, 161, 420, 610, 0.02, UDP)
    office.unanswered(monitor, office.every(1800, 0), office.lease(), 161, 84, UDP)  # long retired
    nights = office.daily(4.5)
    office.call(backup, nights, "vault", 443, 3e9, 4e6, 0.4)
    for night in nights[office.random.integers(7) :: 7]:  # the weekly full copy, in parts
        office.call(backup, office.ticks(night, night + 2 * HOUR, 40, 0.3), "vault", 443, 1e8, 1e5)


def _print_the_paper(office: Office) -> None:
    editorial, prepress, ftp = (office.server[role] for role in ("editorial", "prepress", "ftp"))
    day, evening, night = (
        np.arange(office.days)[:, None] * float(DAY) + np.array(hours) * HOUR
        for hours in ((6, 23), (20, 23), (22, 25))
    )
    office.call(editorial, office.during(day, 8), "website", 443, 6e5, 8e3, 1.2)
    office.call(editorial, office.during(evening, 14), prepress, 445, 2e7, 5e4, 0.5)
    office.call(prepress, office.daily(23.3, HOUR / 2), "e-paper", 22, 5e8, 4e5, 0.25)
    for platesetter in office.with_role("platesetter"):
        office.call(prepress, office.during(night, 15), platesetter, 5101, 7e7, 9e4, 0.3)
    for number, address in enumerate(office.peers(40)):  # advertisers and freelancers send files
        sender = Host("outsider", len(office.hosts) + number, day, [(-np.inf, int(address))])
        office.call(sender, office.during(day, office.between(0.005, 0.3)), ftp, 22, 9e6, 2e4, 1.2)


def _serve_the_building(office: Office) -> None:
    pbx, recorder = office.server["pbx"], office.server["nvr"]
    for camera in office.with_role("camera"):
        starts, ends = office.sessions(recorder, 0, office.end, DAY).T
        sizes = (ends - starts) * 300, (ends - starts) * 2.5e5
        office.connect(recorder, starts, camera.address, 554, *sizes, duration=ends - starts)
    for phone, user in zip(office.with_role("phone"), office.with_role("sales"), strict=True):
        starts = office.during(user.attended, 1.5)
        starts = starts[within(pbx.awake, starts)]
        seconds = office.around(3 * MINUTE, 0.9, len(starts))
        sizes = seconds * 8600, seconds * 8600
        for host, peer in ((phone, pbx.address), (pbx, office.cloud("trunk", starts))):
            ports = office.random.integers(5000, 10_000, len(starts)) * 2
            office.connect(host, starts, peer, ports, *sizes, protocol=UDP, duration=seconds)
    for printer in office.with_role("printer"):  # scans to a folder
        times = office.during(office.pick(office.computers).attended, 0.3)
        office.call(printer, times, office.server["files"], 445, 2e6, 9e3, 1)
    for television in office.with_role("television"):
        office.call(television, office.daily(7, HOUR), "news channel", 443, 2e7, 9e9, duration=5e4)
