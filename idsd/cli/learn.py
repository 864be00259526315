import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import click

from idsd.capture.blocks import Block
from idsd.capture.files import FileSource
from idsd.capture.live import LiveSource
from idsd.cli import options
from idsd.cli.saving import out_option, report_saved
from idsd.common.errors import IdsdError
from idsd.common.home import Home
from idsd.common.text import printable
from idsd.config import Settings, load_settings
from idsd.detect.folder import check_destination
from idsd.detect.model import SHIPPED, load_model
from idsd.exports.files import ExportFiles
from idsd.features.extractor import Extractor
from idsd.features.profiles.stage import Profiles
from idsd.service.disputes import Disputes
from idsd.store.profiles import ProfileWriter, load_learned
from idsd.triage.alerts import Incident

MOST_LISTED = 20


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
@options.model_option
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
    """Learn a site's normal traffic.

    It reads captures, Zeek logs or interfaces, and needs no labels: what the model takes for an
    attack is left out and listed. The new model raises `anomaly` for traffic unlike the site's.
    """
    if bool(files) == bool(interfaces):
        raise click.UsageError("Give either files or -i IFACE.")
    if exports and not files:
        raise click.UsageError("--exports reads captures; give files.")

    from idsd.training.progress import stages
    from idsd.training.site.adapt import adapt
    from idsd.training.site.survey import Survey

    check_destination(out)
    settings = load_settings(config)
    base = load_model(model or settings.model)
    extractor, survey = Extractor(settings.limits), Survey(base, settings.triage)
    blocks: Iterable[Block]
    if exports:
        blocks = ExportFiles(files, settings.exports, settings.limits)
    else:
        blocks = FileSource(files) if files else listen(interfaces, settings, duration)
    extractor.features.locality.set_home(Home(settings.triage.home_networks))
    if (start := model or settings.model) not in SHIPPED:
        load_learned(Path(start), extractor.features.profiles, is_live=not files)
    with stages(2) as begin:
        begin("Reading" if files else f"Listening for {duration:,} s")
        for records in extractor.read(blocks):
            survey.add(records)
        begin("Clustering")
        findings = survey.finish()
        report_left_out(findings.incidents)
        learned = adapt(base, findings, out.resolve().name)
    learned.save(out)
    save_profiles(extractor.features.profiles, findings.incidents, out)

    for warning in (
        (blocks if isinstance(blocks, ExportFiles) else extractor.flows).warnings().values()
    ):
        click.echo(f"warning: {warning}", err=True)
    click.echo(
        f"Learned from {len(findings.normal):,} records, "
        f"drawn from {extractor.flows.counters()['connections']:,} connections."
    )
    report_saved(learned, out)


def save_profiles(profiles: Profiles, incidents: list[Incident], out: Path) -> None:
    """A sensor with this model starts from them, and need not learn its hosts for a day."""
    disputes, writer = (
        Disputes(profiles),
        ProfileWriter(out, profiles, is_live=False, replaces=True),
    )
    disputes.note(incidents)
    disputes.apply(0)
    writer.close()
    if writer.fault:
        raise IdsdError(writer.fault)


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
