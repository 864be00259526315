"""`idsd run` on a veth pair between two private namespaces, fed by tcpreplay at top speed."""

import contextlib
import http.client
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.programs import IDSD
from benchmarks.sites import CLIENTS, SERVERS
from tests.namespaces import Host, private_link

METRICS = "127.0.0.1:9464"  # the sensor namespace's own loopback
WAIT_SECONDS = 30
SETTLE_SECONDS = 3  # the last flows are judged 2 s after they begin, and that work counts too
REPLAY_SECONDS = 600


class LiveRun(NamedTuple):
    sent: int
    sent_per_second: float
    received: int
    dropped: int
    cpu_seconds: float


def measure_live(capture: Path) -> LiveRun:
    with private_link() as link, tempfile.TemporaryDirectory() as state:
        for host, network in ((link.peer, CLIENTS), (link.sensor, SERVERS)):
            host.ip("route", "add", "local", str(network), "dev", "lo")
            # Neighbour discovery would add frames of its own to the count.
            host.run("sysctl", "-w", "net.ipv6.conf.all.disable_ipv6=1")
        settings = Path(state, "defaults.yaml")
        settings.write_text("{}\n")
        sensor = link.sensor.start(
            *(IDSD, "run", "-i", link.sensor.interface, "--config", settings, "--state", state),
            *("--syslog", "off", "--metrics", METRICS),
            stdout=subprocess.DEVNULL,
        )
        before = _await_frames(link.sensor, 0)
        if not before:
            raise click.ClickException("idsd run did not start")

        replay = link.peer.run(
            *("tcpreplay", "--topspeed", "--preload-pcap", "-i", link.peer.interface, capture),
            timeout=REPLAY_SECONDS,
        )
        sent = int(re.findall(r"Successful packets:\s+(\d+)", replay.stdout)[0])
        rate = float(re.findall(r"([\d.]+) pps", replay.stdout)[0])
        time.sleep(SETTLE_SECONDS)
        after = _await_frames(link.sensor, sent)
        sensor.terminate()
        if sensor.wait(WAIT_SECONDS) or not after:
            raise click.ClickException("idsd run failed")
    received, dropped, cpu_seconds = (
        last - first for first, last in zip(before, after, strict=True)
    )
    return LiveRun(sent, rate, int(received), int(dropped), cpu_seconds)


def _await_frames(sensor: Host, count: int) -> tuple[float, ...]:
    """Frames received, frames dropped and CPU seconds, once `count` frames are accounted for."""
    names = ("idsd_frames_total", "idsd_frames_dropped_total", "process_cpu_seconds_total")
    totals: tuple[float, ...] = ()
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline and not (totals and sum(totals[:2]) >= count):
        time.sleep(0.5)
        connection = http.client.HTTPConnection(METRICS, timeout=WAIT_SECONDS)
        with contextlib.suppress(ConnectionError), contextlib.closing(connection), sensor.entered():
            connection.request("GET", "/metrics")
            families = text_string_to_metric_families(connection.getresponse().read().decode())
            samples = [sample for family in families for sample in family.samples]
            totals = tuple(sum(s.value for s in samples if s.name == name) for name in names)
    return totals
