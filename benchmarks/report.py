"""The results as Markdown tables and a plot."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure

from benchmarks.live import LiveRun
from benchmarks.programs import Run, idsd_stats

# CPU time is counted in hundredths of a second, so less work than this gives no rate.
LEAST_CPU_SECONDS = 0.03
TITLES = {"mixed": "Mixed", "flood": "SYN flood", "scattered": "Scattered flood"}
NAMES = {"idsd": "idsd", "suricata": "Suricata", "nfstream": "NFStream", "tcpdump": "tcpdump"}


@dataclass
class Results:
    heading: str
    packets: dict[str, int]  # by kind of capture
    files: dict[tuple[str, str], list[Run]] = field(default_factory=dict)  # by kind and program
    piped: dict[tuple[str, int], list[Run]] = field(default_factory=dict)  # by kind and rounds
    live: dict[str, list[LiveRun]] = field(default_factory=dict)

    def work_seconds(self, runs: list[Run], program: str = "idsd") -> float:
        """CPU time beyond the program's start-up."""
        seconds = _cpu(runs) - _cpu(self.files["tiny", program])
        return seconds if seconds >= LEAST_CPU_SECONDS else math.nan

    def rate(self, kind: str, program: str) -> float:
        if (kind, program) not in self.files:
            return math.nan
        return self.packets[kind] / self.work_seconds(self.files[kind, program], program)


def markdown(results: Results) -> str:
    sections = [results.heading, _speed(results), _start_up(results), _scaling(results)]
    return "\n\n".join([*sections, *([_live(results)] if results.live else [])]) + "\n"


def _speed(results: Results) -> str:
    header = ("Capture", "Program", "Thousand packets per CPU-second", "Times Suricata")
    rows = [
        (
            *(TITLES[kind], NAMES[program], _number(results.rate(kind, program) / 1000)),
            _number(results.rate(kind, program) / results.rate(kind, "suricata"), 2),
            f"{_cpu(runs):.2f} ({min(runs).cpu_seconds:.2f} to {max(runs).cpu_seconds:.2f})",
            _peak(runs),
            _number(idsd_stats(runs[0].output)["incidents"]) if program == "idsd" else "",
        )
        for (kind, program), runs in results.files.items()
        if kind != "tiny"
    ]
    return _table((*header, "CPU seconds with start-up (range)", "Peak MB", "Incidents"), rows)


def _start_up(results: Results) -> str:
    rows = [
        (NAMES[program], _number(median(run.wall_seconds for run in runs), 2), _peak(runs))
        for (kind, program), runs in results.files.items()
        if kind == "tiny"
    ]
    return _table(("Tiny file", "Start to exit, seconds", "Peak MB"), rows)


def _scaling(results: Results) -> str:
    rows = [
        (
            *(TITLES[kind], _number(rounds * results.packets[kind]), _number(_cpu(runs), 2)),
            _number(_cpu(runs) / _cpu(results.piped[kind, 1]), 1),
            _number(results.work_seconds(runs) / results.work_seconds(results.piped[kind, 1]), 1),
            _peak(runs),
        )
        for (kind, rounds), runs in results.piped.items()
    ]
    header = ("idsd from a pipe", "Packets", "CPU seconds", "Times as long")
    return _table((*header, "Without start-up", "Peak MB"), rows)


def _live(results: Results) -> str:
    rows = []
    for kind, runs in results.live.items():
        sent, rates, received, dropped, cpu_seconds = zip(*runs, strict=True)
        counts = map(_number, (sum(sent), median(rates), sum(received), sum(dropped)))
        rows.append((TITLES[kind], *counts, _number(median(cpu_seconds), 2)))
    header = ("idsd live", "Sent, all runs", "Packets a second", "Received", "Dropped")
    return _table((*header, "CPU seconds a run"), rows)


def plot(results: Results, path: Path) -> None:
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    axes = figure.subplots(len(TITLES), 2, sharex="col", sharey=True)
    programs = [program for kind, program in results.files if kind == "tiny"]
    colours = ["tab:blue" if program == "idsd" else "silver" for program in programs]
    for (speed, memory), kind in zip(axes, TITLES, strict=True):
        rates = [results.rate(kind, program) / 1000 for program in programs]
        peaks = [_megabytes(results.files[kind, program]) for program in programs]
        for panel, values in ((speed, rates), (memory, peaks)):
            bars = panel.barh([NAMES[program] for program in programs], values, color=colours)
            panel.bar_label(bars, [_number(value) for value in values], padding=3)
            panel.spines[["top", "right"]].set_visible(False)
            panel.margins(x=0.12)
        speed.set_ylabel(TITLES[kind], fontweight="bold")
    speed.invert_yaxis()
    speed.set_xlabel("Thousand packets per CPU-second (more is better)")
    memory.set_xlabel("Peak memory, MB (less is better)")
    figure.savefig(path, dpi=110)


def _cpu(runs: list[Run]) -> float:
    return median(run.cpu_seconds for run in runs)


def _megabytes(runs: list[Run]) -> float:
    return median(run.peak_megabytes for run in runs)


def _peak(runs: list[Run]) -> str:
    return _number(_megabytes(runs))


def _number(value: float, decimals: int = 0) -> str:
    return "-" if math.isnan(value) else f"{value:,.{decimals}f}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
