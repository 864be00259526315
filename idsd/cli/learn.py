import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import click
from msgspec.structs import replace

from idsd.attacks.summary import counted
from idsd.capture.blocks import Block
from idsd.capture.files import FileSource
from idsd.capture.live import LiveSource
from idsd.cli import options
from idsd.cli.hosts import NO_HOSTS
from idsd.cli.saving import out_option, report_saved
from idsd.common.errors import IdsdError
from idsd.common.text import printable
from idsd.config import Settings, load_settings
from idsd.detect.folder import check_destination
from idsd.detect.model import SHIPPED, Model, load_any_model, load_model
from idsd.detect.panel import main_source
from idsd.flows.stage import Flows
from idsd.netflow.files import ExportFiles
from idsd.outputs.text_layout import minute
from idsd.service.logs import log_to_stderr
from idsd.service.teaching import teach
from idsd.store.profiles import write_file
from idsd.triage.alerts import Incident

MOST_LISTED = 20
LEAST_CONNECTIONS = 200


@click.command("learn")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@options.interface_option
@options.exports_option
@out_option
@click.option(
    "--duration",
    type=click.IntRange(1),
    default=86_400,
    show_default=True,
    metavar="SECONDS",
    help="How long to listen on an interface. Ctrl-C ends it sooner, and still saves.",
)
@click.option("--model", metavar="default|kdd99|DIR", help="The model to start from.")
@options.config_option
def command(
    files: tuple[str, ...],
    interfaces: tuple[str, ...],
    exports: bool,
    out: Path,
    duration: int,
    model: str | None,
    config: Path | None,
) -> None:
    """Learn a site's hosts in advance.

    It reads captures, logs or interfaces, and needs no labels: what the model takes for an
    attack is left out and listed. A sensor with the new folder judges the hosts from the start.
    """
    log_to_stderr()
    if bool(files) == bool(interfaces):
        raise click.UsageError("Give either files or -i IFACE.")
    if exports and not files:
        raise click.UsageError("--exports reads captures; give files.")

    check_destination(out)
    settings = load_settings(config)
    start = model or main_source({each: load_any_model(each) for each in settings.models})
    learned = replace(without_site_clusters(load_model(start)), name=out.resolve().name)
    blocks: Iterable[Block]
    if exports:
        blocks = ExportFiles(files, settings.exports, settings.limits)
    else:
        blocks = FileSource(files) if files else listen(interfaces, settings, duration)
    flows, earlier = Flows(settings.limits), None if start in SHIPPED else Path(start)
    taught = teach(blocks, flows, learned, settings, earlier, is_live=not files)
    report_left_out([each for each in taught.incidents if each.suppressed_by is None])
    if (connections := flows.counters()["connections"]) < LEAST_CONNECTIONS and start in SHIPPED:
        raise IdsdError(
            f"only {connections} connections, and learning needs {LEAST_CONNECTIONS}; "
            "give it more, ideally a whole working day"
        )
    learned.save(out)
    write_file(out, taught.profiles)

    for warning in (blocks if isinstance(blocks, ExportFiles) else flows).warnings().values():
        click.echo(f"warning: {warning}", err=True)
    if not (hosts := taught.profiles.counters()["hosts_known"]):
        click.echo(f"warning: {NO_HOSTS}", err=True)
    until = f", up to {minute(taught.until)}" if taught.until else ""
    click.echo(f"Learned {counted(hosts, 'home host')} from {connections:,} connections{until}.")
    report_saved(learned, out)


def without_site_clusters(model: Model) -> Model:
    """A folder from version 0.1 has these clusters, which would flag the traffic learned now."""
    return replace(model, members=tuple(each for each in model.members if each.name != "site"))


def listen(interfaces: tuple[str, ...], settings: Settings, seconds: int) -> Iterator[Block]:
    end = time.monotonic() + seconds
    with closing(LiveSource(interfaces, settings.capture)) as source:
        previous = {
            number: signal.signal(number, lambda *_: source.stop())
            for number in (signal.SIGINT, signal.SIGTERM)
        }
        print(f"Listening on {', '.join(interfaces)}", file=sys.stderr)
        for block in source:
            yield block
            if time.monotonic() > end:
                source.stop()
        for number, handler in previous.items():
            signal.signal(number, handler)


def report_left_out(incidents: list[Incident]) -> None:
    if not incidents:
        click.echo("Nothing looked like an attack.")
        return
    click.echo(f"Left out {len(incidents):,} as attacks:")
    for incident in sorted(incidents, key=lambda each: each.severity)[:MOST_LISTED]:
        click.echo(printable(f"  {incident.kdd_class}: {incident.sentence}"))
    if len(incidents) > MOST_LISTED:
        click.echo(f"  and {len(incidents) - MOST_LISTED:,} more; `idsd replay` lists them all")
