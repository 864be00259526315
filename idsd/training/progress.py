"""A progress bar for work that comes in a few named stages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn


@contextmanager
def stages(count: int) -> Iterator[Callable[[str], None]]:
    """Gives a function to call with each stage's name as it begins. Only a terminal shows it."""
    console = Console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.description}"
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=count, completed=-1)
        yield lambda name: bar.update(task, description=name, advance=1)
