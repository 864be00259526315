"""`idsd run` on a veth pair between two private namespaces, fed by tcpreplay."""

import contextlib
import http.client
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import click
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.programs import IDSD, require
from benchmarks.sites import ATTACKERS, CLIENTS, SERVERS
from tests.namespaces import Link, private_link

METRICS = "127.0.0.1:9464"  # the sensor namespace's own loopback
WAIT_SECONDS, POLL_SECONDS, IDLE_SECONDS, REPLAY_SECONDS = 30, 0.1, 15, 600
SCAN_PACKETS = 60
FRAMES, DROPPED = "idsd_frames_total", "idsd_frames_dropped_total"
CPU_SECONDS, INCIDENTS = "process_cpu_seconds_total", "idsd_incidents_total"


def measure_drops(capture: Path) -> str:
    with _sensor() as link:
        report = _replay(link, capture, "--topspeed", "--preload-pcap")
        sent = int(re.findall(r"Successful packets:\s+(\d+)", report)[0])
        rate = float(re.findall(r"([\d.]+) pps", report)[0])
        totals = _await(link, lambda totals: totals[FRAMES] + totals[DROPPED] >= sent)
    return f"{totals[DROPPED]:,.0f} of {sent:,} frames dropped, at {round(rate, -3):,.0f} a second"


def measure_idle(scans: Path) -> str:
    with _sensor() as link:
        time.sleep(2)  # for the end of its start-up
        before = _await(link, bool)[CPU_SECONDS]
        time.sleep(IDLE_SECONDS)
        share = (_await(link, bool)[CPU_SECONDS] - before) / IDLE_SECONDS
        began = time.monotonic()
        _replay(link, scans, f"--limit={SCAN_PACKETS}")
        _await(link, lambda totals: totals[INCIDENTS] > 0)
        delay = time.monotonic() - began
    return f"{share:.1%} of a core; an alert {delay:.1f} s after the scan's first packet"


@contextlib.contextmanager
def _sensor() -> Iterator[Link]:
    require("ip", "sysctl", "tcpreplay")
    if os.geteuid():
        raise click.ClickException("this needs root")
    with private_link() as link, tempfile.TemporaryDirectory() as state:
        for host, network in ((link.peer, CLIENTS), (link.peer, ATTACKERS), (link.sensor, SERVERS)):
            host.ip("route", "add", "local", str(network), "dev", "lo")
            # Neighbour discovery would add frames of its own to the count.
            host.run("sysctl", "-w", "net.ipv6.conf.all.disable_ipv6=1")
        settings = Path(state, "defaults.yaml")
        settings.write_text("{}\n")
        sensor = link.sensor.start(
            *(IDSD, "run", "-i", link.sensor.interface, "--config", settings, "--state", state),
            *("--syslog", "off", "--metrics", METRICS),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _await(link, lambda totals: FRAMES in totals)
        yield link
        sensor.terminate()
        if sensor.wait(WAIT_SECONDS):
            raise click.ClickException("idsd run failed")


def _replay(link: Link, capture: Path, *options: str) -> str:
    command = ("tcpreplay", *options, "-i", link.peer.interface, capture)
    return link.peer.run(*command, timeout=REPLAY_SECONDS).stdout


def _await(link: Link, holds: Callable[[Counter[str]], bool]) -> Counter[str]:
    """Each metric's sum over its labels, once they meet the condition."""
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        connection = http.client.HTTPConnection(METRICS, timeout=WAIT_SECONDS)
        totals: Counter[str] = Counter()
        with (
            contextlib.suppress(ConnectionError),
            contextlib.closing(connection),
            link.sensor.entered(),
        ):
            connection.request("GET", "/metrics")
            for family in text_string_to_metric_families(connection.getresponse().read().decode()):
                for sample in family.samples:
                    totals.update({sample.name: sample.value})
        if holds(totals):
            return totals
        time.sleep(POLL_SECONDS)
    raise click.ClickException(f"idsd run did not get there within {WAIT_SECONDS} s")
