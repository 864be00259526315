import contextlib
import gc
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from idsd.capture.blocks import Block
from idsd.capture.files import CutOffError, FileSource
from idsd.cli import options
from idsd.common.errors import IdsdError
from idsd.config import load_settings, override
from idsd.detect.panel import load_models
from idsd.flows.workers import usable_cores
from idsd.outputs.addresses import OFF
from idsd.outputs.eve import stats_line
from idsd.outputs.host_text import lead_list
from idsd.outputs.terminal import formatter, summary_text
from idsd.outputs.text_layout import section
from idsd.service.assembly import sensor_node
from idsd.service.handlers.local import LocalHandler
from idsd.service.logs import log_to_stderr
from idsd.service.node import Node
from idsd.service.sinks import describe_losses
from idsd.service.sources.pacing import paced
from idsd.service.sources.reader import Reader
from idsd.triage.alerts import Alert

TICK_SECONDS = 0.25
BUSY_TICK_SECONDS = 0.5  # how long a tick may be put off
SHOWN_LEADS, LEAST_LEAD_SCORE = 3, 0.1
INTERRUPTED = 130
ONLY_BY_OPTION = ("state", "bus", *options.OUTPUT_KEYS)


def _number(_context: click.Context, _option: click.Parameter, value: float | None) -> float | None:
    if value is not None and math.isnan(value):
        raise click.BadParameter("nan is not a number")
    return value


@click.command(name="replay")
@click.argument("files", metavar="PATH...", nargs=-1, required=True)
@options.exports_option
@options.format_option
@options.model_option
@options.config_option
@options.indicators_option
@options.state_option
@options.workers_option
@options.output_options
@options.bus_option
@options.sensor_option
@click.option(
    "--speed",
    type=click.FloatRange(0.001, 1e9),
    callback=_number,
    metavar="N",
    help="Go at N times the recorded speed, not as fast as possible.",
)
@click.option(
    "--linger",
    type=click.FloatRange(0),
    callback=_number,
    default=0,
    metavar="SECONDS",
    help="Keep serving metrics for so long after the end.",
)
def command(
    files: tuple[str, ...],
    exports: bool,
    output_format: str,
    config: Path | None,
    speed: float | None,
    linger: float,
    **overrides: Any,
) -> None:
    """Judge captures, or the logs of Zeek or Suricata.

    A PATH is a capture (pcap or pcapng), a Zeek log or a Suricata eve.json, plain or compressed,
    or a folder of them; - is standard input. All are merged by time. Alerts go to standard output,
    and progress and the summary to standard error. Nothing else is written unless an option says
    so: the outputs and the state folder named in --config are for `run` alone.
    """
    log_to_stderr()
    overrides |= {name: overrides[name] or OFF for name in ONLY_BY_OPTION}
    settings = override(load_settings(config), **overrides)
    _refuse_binary(Path(settings.outputs.eve_file))
    if exports:
        from idsd.netflow.files import ExportFiles  # slow to import

        source: FileSource = ExportFiles(files, settings.exports, settings.limits)
    else:
        source = FileSource(files)
    screen = _Screen(formatter(output_format))
    model = load_models(settings.models)
    node = sensor_node(model, settings, is_live=False, show=screen.show, input_parts=source.parts())
    node.start()
    gc.freeze()  # or each full collection, and those at exit, would scan the model
    try:
        with screen.progress(source):
            fault = _judge(node, source, speed, screen)
        _summarise(node, source, screen, output_format)
        _linger(node, linger)
    except BaseException as error:
        node.close(time.monotonic() + 1)
        if isinstance(error, KeyboardInterrupt):
            sys.exit(INTERRUPTED)
        raise
    if losses := node.close():
        raise IdsdError(f"{describe_losses(losses)}; repair the output and replay again")
    if node.state_fault:
        raise IdsdError(f"{node.state_fault}; repair the state folder and replay again")
    if fault:
        raise fault


def _refuse_binary(eve_file: Path) -> None:
    """Or a slip such as `--eve *.pcap` would append alerts to the first capture."""
    with contextlib.suppress(OSError):  # the output reports its own faults
        if str(eve_file) != OFF and eve_file.is_file():
            with eve_file.open("rb") as file:
                if b"\0" in file.read(64):
                    raise IdsdError(f"--eve names {eve_file}, which is not a log; name another")


def _judge(
    node: Node[Block], source: FileSource, speed: float | None, screen: "_Screen"
) -> CutOffError | None:
    # A pipe or a paced file may take long to fill a batch, so their alerts cannot wait for one.
    trickles = speed is not None or source.total_bytes is None
    reader = Reader(paced(source, speed) if speed else source, TICK_SECONDS if trickles else None)
    reads_here = usable_cores() == 1 and not trickles  # a thread would only cost time
    fault, next_tick = None, 0.0
    try:
        for block in source if reads_here else reader:
            if block is not None:
                node.feed(block)
            if screen.is_closed and not node.has_outputs:
                sys.exit()
            # A tick waits for detection, and `flows` would stand still meanwhile.
            patience = BUSY_TICK_SECONDS if node.handler.is_busy else 0
            if time.monotonic() >= next_tick + patience:
                next_tick = time.monotonic() + TICK_SECONDS
                if trickles:
                    node.flush()
                node.tick(reader.depth())
                screen.refresh()
    except CutOffError as error:
        fault = error
    node.finish()
    return fault


def _summarise(
    node: Node[Block], source: FileSource, screen: "_Screen", output_format: str
) -> None:
    stats = node.stats()
    source.add_stats(stats)
    if output_format == "json":
        end = node.source.date if stats["connections"] else 0.0
        screen.write(stats_line(stats, end))
    if not screen.is_closed:
        click.echo(summary_text(stats), err=True, nl=False)
        if isinstance(node.handler, LocalHandler) and not stats["incidents"]:
            leads = node.handler.leads(SHOWN_LEADS, LEAST_LEAD_SCORE)
            for line in section("No alert, but worth a look", lead_list(leads, {})):
                click.echo(line, err=True)


def _linger(node: Node[Block], seconds: float) -> None:
    end = time.monotonic() + seconds
    with contextlib.suppress(KeyboardInterrupt):
        while (left := end - time.monotonic()) > 0:
            node.tick()
            time.sleep(min(left, TICK_SECONDS))


class _Screen:
    """Standard output, and a progress bar if standard error is a terminal."""

    def __init__(self, render: Callable[[Alert], str]) -> None:
        self._render = render
        self._bar: Any = None
        self.refresh: Callable[[], None] = lambda: None
        self.is_closed = False

    def show(self, alerts: list[Alert]) -> None:
        if alerts:
            self.write("".join(map(self._render, alerts)))

    def write(self, text: str) -> None:
        if self.is_closed:
            return
        if self._bar and sys.stdout.isatty():
            self._bar.stop()  # the next refresh draws it again, below the text
        data = memoryview(text.encode(sys.stdout.encoding, "backslashreplace"))
        try:
            while data:
                data = data[os.write(sys.stdout.fileno(), data) :]
        except BrokenPipeError:
            self.is_closed = True
        except OSError as error:
            raise IdsdError(f"cannot write to standard output: {error.strerror}") from error

    @contextlib.contextmanager
    def progress(self, source: FileSource) -> Iterator[None]:
        def refresh() -> None:
            if time.monotonic() < shown_from:
                return
            self._bar = self._bar or _progress_bar(source.total_bytes)
            self._bar.update(self._bar.task_ids[0], completed=source.bytes_read)
            self._bar.start()
            self._bar.refresh()

        shown_from = time.monotonic() + TICK_SECONDS  # a short replay needs none
        if sys.stderr.isatty():
            self.refresh = refresh
        try:
            yield
        finally:
            if self._bar:
                self._bar.stop()


def _progress_bar(total_bytes: int | None) -> Any:
    from rich import console, progress  # slow to import

    bar = progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("", total=total_bytes)
    return bar
