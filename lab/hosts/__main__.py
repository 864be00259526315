"""python -m lab.hosts: trains the model `hosts`. models/hosts/README.md has the method."""

from itertools import chain
from pathlib import Path

import click

from idsd.attacks.change_detectors import DETECTORS
from idsd.detect.model import host_model
from idsd.training.hosts import SETTINGS, train_hosts
from lab.hosts import sources
from lab.hosts.ablation import ablation
from lab.hosts.corpus import Replayed, corpus, read_lab_table, replayed, write_lab_table
from lab.hosts.selection import compare

FOLDER = click.Path(file_okay=False, path_type=Path)
data_option = click.option(
    "--data", type=FOLDER, required=True, envvar="IDSD_DATA", help="The public recordings."
)
cache_option = click.option("--cache", type=FOLDER, help="Keep each replay's reviews here.")


def training_parts(data: Path, cache: Path | None) -> list[Replayed]:
    real = (each for each in sources.public(data) if each.may_train)
    simulated = sources.simulated(sources.SITES, sources.OFFICES)
    nameless = (it for it in sources.simulated(sources.NAMELESS_SITES, ()) if "nameless" in it.sort)
    return [*replayed(chain(real, simulated, nameless), cache), *read_lab_table()]


@click.group()
def cli() -> None:
    """Train the model `hosts`, and measure it."""


@cli.command()
@data_option
@cache_option
@click.option("--out", type=FOLDER, default="models/hosts", show_default=True)
def train(data: Path, cache: Path | None, out: Path) -> None:
    """Train on both simulators, the lab's table, and the public rows that allow it."""
    train_hosts(corpus(training_parts(data, cache)), SETTINGS).save(out)


@cli.command()
@click.argument("recordings", type=click.Path(exists=True, file_okay=False, path_type=Path))
def table(recordings: Path) -> None:
    """Remake the lab's table from what `python -m lab record --split callers` wrote."""
    write_lab_table(replayed(sources.lab_callers(recordings)))


@cli.command()
@data_option
@cache_option
def settings(data: Path, cache: Path | None) -> None:
    """Compare the SVMs' settings, with each generator and publisher left out."""
    parts = training_parts(data, cache)
    click.echo("| SVM | Gamma | Factors | Cost |\n|---|---|---|---|")
    for detector in DETECTORS:
        if not detector.is_for_hunt:
            click.echo("\n".join(compare(detector, parts)))


@cli.command(name="ablation")
@data_option
@cache_option
def ablate(data: Path, cache: Path | None) -> None:
    """Measure what each part of the shipped model adds, on traffic that did not train it."""
    real = (each for each in sources.public(data) if not each.may_train)
    simulated = sources.simulated(sources.HELD_SITES, sources.HELD_OFFICES)
    parts = [*replayed(real, cache), *replayed(simulated, cache)]
    sorts = dict.fromkeys(recording.sort for recording, _ in parts)
    held = {sort: corpus(each for each in parts if each[0].sort == sort) for sort in sorts}
    for line in ablation(host_model(), corpus(training_parts(data, cache)), SETTINGS, held):
        click.echo(line)


if __name__ == "__main__":
    cli()
