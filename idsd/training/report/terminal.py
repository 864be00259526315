"""Reports on standard output, and progress on standard error."""

import json
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Column, Table

from idsd.training.report.sections import Section

T = TypeVar("T")
PROSE_WIDTH = 100
ANY_WIDTH = 400  # a narrow terminal may fold a line, but no figure is cut short


def print_text(section: Section) -> None:
    console = Console(markup=False, highlight=False, emoji=False, width=ANY_WIDTH)
    console.print(section.title, style="bold")
    console.print(section.summary, width=PROSE_WIDTH)
    for figures in section.tables:
        columns = (
            Column(heading, justify="right" if numeric else "left")
            for heading, numeric in zip(figures.headings, figures.numeric, strict=True)
        )
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for texts in figures.texts:
            table.add_row(*texts)
        console.print(f"\n{figures.title}", style="bold")
        console.print(table)
        if figures.note:
            console.print(figures.note, width=PROSE_WIDTH, style="dim")
    console.print()


def print_json(section: Section) -> None:
    for figures in section.tables:
        for row in figures.rows:
            print(json.dumps({"table": figures.key, **row}), flush=True)


def track(steps: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Shows a bar while the steps are taken, if standard error is a terminal."""
    console = Console(stderr=True)
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as progress:
        yield from progress.track(steps, total, description=description)
