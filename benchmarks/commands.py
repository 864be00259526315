"""Times `features`, `predict` and `evaluate`, and a replay on one core and on two."""

import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import click

from benchmarks import traffic
from benchmarks.programs import IDSD, Run, require, timed

SIZES = (1, 10)
SMALL_SCALE = 0.1  # of the generated traffic
SMALL_TABLE_ROWS = 50_000


@click.command(help=__doc__)
@click.option("--beside", type=click.Path(exists=True), help="Another idsd, such as the release.")
@click.option("--scale", type=click.FloatRange(0, 1, min_open=True), default=1.0)
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
@click.option("--only", type=click.Choice(["cores", "tables"]))
def main(beside: str | None, scale: float, repeats: int, only: str | None) -> None:
    require("time", "taskset")
    programs = [IDSD, *([str(Path(beside).absolute())] if beside else [])]
    with tempfile.TemporaryDirectory(prefix="idsd-bench-") as scratch:
        if only != "tables":
            _compare_cores(Path(scratch), scale, repeats)
        if only != "cores":
            _compare_programs(programs, Path(scratch), scale, repeats)


def _compare_cores(folder: Path, scale: float, repeats: int) -> None:
    cores = [str(core) for core in sorted(os.sched_getaffinity(0))[:2]]
    if len(cores) < 2:
        raise click.ClickException("this needs two cores; or give --only tables")
    click.echo("| Mixed traffic | One core | Two cores | Ratio in wall time |\n|---|---|---|---|")
    for size in SIZES:
        share = scale * SMALL_SCALE * size
        replay = (IDSD, "replay", str(_capture(folder, share)))
        commands = [["taskset", "-c", ",".join(cores[:count]), *replay] for count in (1, 2)]
        one, two = _medians(commands, repeats)
        cells = [f"{run.wall_seconds:.2f} s ({run.cpu_seconds:.2f} s of CPU)" for run in (one, two)]
        ratio = f"{one.wall_seconds / two.wall_seconds:.2f}"
        _print_row(f"{traffic.packet_count('mixed', share):,} packets", *cells, ratio)
    click.echo()


def _compare_programs(programs: list[str], folder: Path, scale: float, repeats: int) -> None:
    headings = ["Work", "Rows", "CPU time, memory", *["Beside", "Ratio"] * (len(programs) - 1)]
    _print_row(*headings)
    _print_row(*["---"] * len(headings))
    for size in SIZES:
        for title, rows, arguments in _table_work(folder, scale * size):
            ours, *others = _medians([[program, *arguments] for program in programs], repeats)
            cells = [
                f"{it.cpu_seconds:.2f} s, {it.peak_megabytes:.0f} MB" for it in (ours, *others)
            ]
            ratios = [f"{other.cpu_seconds / ours.cpu_seconds:.1f}" for other in others]
            _print_row(title, f"{rows:,}", *cells, *ratios)


def _table_work(folder: Path, scale: float) -> Iterator[tuple[str, int, list[str]]]:
    """Each task's title, its rows, and its arguments."""
    # A row for each packet, so that the rows take the time and not the packets.
    share = scale * SMALL_TABLE_ROWS / traffic.packet_count("scattered", 1)
    capture, rows = _capture(folder, share, "scattered"), traffic.packet_count("scattered", share)
    for layout in ("csv", "kdd", "arff", "json"):
        yield f"`features`, {layout}", rows, ["features", f"--format={layout}", str(capture)]

    export = (IDSD, "features", "--format=json", str(_capture(folder, SMALL_SCALE)))
    lines = subprocess.run(export, capture_output=True, check=True).stdout.splitlines()
    records = [json.loads(line) | {"label": "normal"} for line in lines]
    tables = {
        "CSV": (",".join(records[0]) + "\n", [",".join(map(str, it.values())) for it in records]),
        "JSON lines": ("", [json.dumps(record) for record in records]),
    }
    for form, (header, texts) in tables.items():
        with (folder / "table").open("w") as file:
            file.write(header)
            file.writelines(f"{text}\n" for text in islice(cycle(texts), rows))
        for command in ("predict", "evaluate"):
            yield f"`{command}`, {form}", rows, [command, file.name]


def _capture(folder: Path, scale: float, kind: str = "mixed") -> Path:
    path = folder / f"{kind}.pcap"
    with path.open("wb") as file:
        file.writelines(traffic.capture(kind, scale))
        file.flush()
        os.fsync(file.fileno())  # or the write-back would compete with the first runs
    return path


def _medians(commands: list[list[str]], repeats: int) -> list[Run]:
    """The commands take turns, so that a change in the machine's speed meets them all."""
    with tempfile.TemporaryDirectory() as folder:
        rounds = [[timed(each, folder)[:3] for each in commands] for _ in range(repeats)]
    medians = [
        map(statistics.median, zip(*runs, strict=True)) for runs in zip(*rounds, strict=True)
    ]
    return [Run(cpu, wall, peak, "") for cpu, wall, peak in medians]


def _print_row(*cells: str) -> None:
    click.echo(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
