"""The programs that are compared, and how one run of each is measured."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import IO, NamedTuple

import click

IDSD = str(Path(sys.executable).with_name("idsd"))
TIMEOUT_SECONDS = 3600
NFSTREAM = """
import sys, nfstream
flows = nfstream.NFStreamer(source=sys.argv[1], n_dissections=0, n_meters=1)
print(sum(flow.bidirectional_packets for flow in flows))
"""
SURICATA_SETTINGS = ("outputs.1.eve-log.enabled=no", "flow.memcap=2gb", "stream.memcap=2gb")


class Run(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float
    output: str


class Program(NamedTuple):
    command: Callable[[str], list[str]]
    packets_read: Callable[[str], int] | None  # from its output


def idsd_stats(output: str) -> dict[str, int]:
    return json.loads(output.splitlines()[-1])["stats"]


PROGRAMS = {
    "idsd": Program(
        lambda capture: [IDSD, "replay", "--format", "json", capture],
        lambda output: idsd_stats(output)["frames"],
    ),
    "suricata": Program(
        lambda capture: [
            *("suricata", "-r", capture, "-S", "/dev/null", "--runmode", "single", "-l", "."),
            *(word for setting in SURICATA_SETTINGS for word in ("--set", setting)),
        ],
        lambda output: int(re.findall(r"read 1 file, (\d+) packets", output)[0]),
    ),
    "nfstream": Program(lambda capture: [sys.executable, "-c", NFSTREAM, capture], int),
    "tcpdump": Program(lambda capture: ["tcpdump", "-nr", capture, "ether proto 0xffff"], None),
}


def require(*names: str) -> None:
    if missing := [name for name in names if not shutil.which(name)]:
        raise click.ClickException(f"install {', '.join(missing)}; see docs/performance.md")


def version_of(name: str) -> str:
    if name in ("idsd", "nfstream"):
        try:
            return version(name)
        except PackageNotFoundError:
            raise click.ClickException(f"{name} is missing; pip install {name}") from None
    require(name)
    option = "-V" if name == "suricata" else "--version"
    done = subprocess.run([name, option], capture_output=True, text=True, check=True)
    return re.findall(r"version (\S+)", done.stdout + done.stderr)[0]


def measure(name: str, capture: str, packets: int, stdin: IO[bytes] | None = None) -> Run:
    program = PROGRAMS[name]
    with tempfile.TemporaryDirectory() as folder:
        run = timed(program.command(capture), folder, stdin)
        if Path(folder, "eve.json").exists():
            raise click.ClickException("Suricata wrote EVE, which slows it; use its stock settings")
    if program.packets_read and (read := program.packets_read(run.output)) != packets:
        raise click.ClickException(f"{name} read {read:,} of the {packets:,} packets in {capture}")
    return run


def timed(command: list[str], folder: str, stdin: IO[bytes] | None = None) -> Run:
    """Runs under GNU time, because a direct child would inherit this process's peak memory."""
    usage = Path(folder, "usage")
    began = time.perf_counter()
    done = subprocess.run(
        ["time", "--format=%U %S %M", f"--output={usage}", *command],
        stdin=stdin,
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    wall_seconds = time.perf_counter() - began
    if done.returncode:
        raise click.ClickException(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    user, system, kibibytes = map(float, usage.read_text().split())
    return Run(user + system, wall_seconds, kibibytes * 1024 / 1e6, done.stdout)
