"""Generates the captures, runs every program on them, and reports."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from benchmarks import traffic
from benchmarks.live import measure_live
from benchmarks.programs import PROGRAMS, Run, measure, require, version_of
from benchmarks.report import NAMES, TITLES, Results, markdown, plot

PEERS = [name for name in PROGRAMS if name != "idsd"]
LONG_ROUNDS = 10
LONG_KINDS = LIVE_KINDS = ("mixed", "flood")


@click.command(help=__doc__)
@click.option(
    "--scale", type=click.FloatRange(0, 1, min_open=True), default=1.0, help="Shrinks the captures."
)
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
@click.option("--without", type=click.Choice([*PEERS, "long", "live"]), multiple=True)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="build/bench")
def main(scale: float, repeats: int, without: tuple[str, ...], out: Path) -> None:
    require("time")
    if "live" not in without:
        require("ip", "sysctl", "tcpreplay")
        if os.geteuid():
            raise click.ClickException("the live test needs root; or give --without live")
    programs = [name for name in PROGRAMS if name not in without]
    versions = ", ".join(f"{NAMES[name]} {version_of(name)}" for name in programs)
    results = Results(
        f"{versions}. Medians of {repeats}, at scale {scale:g}.",
        {kind: traffic.packet_count(kind, scale) for kind in traffic.KINDS},
    )
    out.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory(prefix="idsd-bench-") as scratch:
        captures = {kind: Path(scratch, f"{kind}.pcap") for kind in traffic.KINDS}
        for kind, path in captures.items():
            click.echo(f"generating {path.name}", err=True)
            with path.open("wb") as file:
                file.writelines(traffic.capture(kind, scale))
                file.flush()
                os.fsync(file.fileno())  # or the write-back would compete with the first runs

        # The programs take turns, so that a change in the machine's speed meets them all.
        for _ in range(repeats):
            for kind, path in captures.items():
                for name in programs:
                    run = measure(name, str(path), results.packets[kind])
                    results.files.setdefault((kind, name), []).append(_shown(kind, name, run))
            for kind in LONG_KINDS:
                for rounds in (1,) if "long" in without else (1, LONG_ROUNDS):
                    run = _piped(kind, scale, rounds, results.packets[kind])
                    runs = results.piped.setdefault((kind, rounds), [])
                    runs.append(_shown(f"{rounds} x {kind}", "idsd, piped", run))
            for kind in () if "live" in without else LIVE_KINDS:
                results.live.setdefault(kind, []).append(measure_live(captures[kind]))
                click.echo(f"{TITLES[kind]}: {results.live[kind][-1]}", err=True)

    (out / "results.md").write_text(markdown(results))
    plot(results, out / "performance.png")
    click.echo(markdown(results))
    click.echo(f"Wrote results.md and performance.png to {out}", err=True)


def _piped(kind: str, scale: float, rounds: int, packets: int) -> Run:
    arguments = (kind, f"--scale={scale}", f"--rounds={rounds}")
    command = (sys.executable, "-m", traffic.__name__, *arguments)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as generator:
        return measure("idsd", "-", rounds * packets, stdin=generator.stdout)


def _shown(capture: str, program: str, run: Run) -> Run:
    click.echo(
        f"{capture}, {program}: {run.cpu_seconds:.2f} s, {run.peak_megabytes:.0f} MB", err=True
    )
    return run


main()
