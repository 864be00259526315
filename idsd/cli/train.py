"""idsd train"""

from pathlib import Path

import click
import numpy as np
from click.core import ParameterSource
from msgspec.structs import replace

from idsd.cli.saving import out_option, report_saved
from idsd.cli.table_options import seed_option
from idsd.detect.folder import check_destination
from idsd.detect.verdicts import CLASSES


class TrainCommand(click.Command):
    """Lists the methods only when its help is shown, since they import scikit-learn."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from idsd.training.methods import METHODS

        with formatter.section("Methods"):
            formatter.write_dl([(name, method.summary) for name, method in METHODS.items()])


@click.command("train", cls=TrainCommand)
@click.argument("tables", nargs=-1, metavar="TABLE...")
@out_option
@click.option("--method", metavar="NAME", help="One of those below.  [default: the first]")
@click.option(
    "--novelty",
    type=click.FloatRange(0, 0.5),
    default=0.002,
    show_default=True,
    metavar="SHARE",
    help="The share of normal rows that the default method leaves outside its normal clusters. "
    "More finds more unknown attacks, at more false alarms.",
)
@click.option("--fetch", is_flag=True, help="Download KDD 1999's 10% file, in place of a TABLE.")
@seed_option
def command(
    tables: tuple[str, ...], out: Path, method: str | None, novelty: float, fetch: bool, seed: int
) -> None:
    """Train a model on labelled rows.

    A TABLE is KDD 1999, NSL-KDD, ARFF, CSV or JSON lines, plain or gzip, or the output of
    `idsd features` with a label column added.
    """
    if bool(tables) == fetch:
        raise click.UsageError("Give either a TABLE or --fetch, which downloads KDD 1999.")

    from idsd.training.fetch import fetch_kdd99
    from idsd.training.methods import DEFAULT_METHOD, METHODS
    from idsd.training.progress import stages
    from idsd.training.recipe import steps, train_model
    from idsd.training.tables import read_tables

    method = method or DEFAULT_METHOD
    if method not in METHODS:
        choices = ", ".join(METHODS)
        raise click.BadParameter(f"{method!r} is not one of {choices}.", param_hint="--method")
    source = click.get_current_context().get_parameter_source("novelty")
    if source is not ParameterSource.DEFAULT and not METHODS[method].guarded:
        raise click.UsageError(f"--novelty goes with the method {DEFAULT_METHOD}.")
    check_destination(out)

    with stages(1 + len(steps(method))) as begin:
        begin("Fetching KDD 1999" if fetch else "Reading")
        table = fetch_kdd99() if fetch else read_tables(tables, labelled=True)
        model = train_model(table, method, seed=seed, novelty=novelty, on_step=begin)
    model = replace(model, name=out.resolve().name)
    model.save(out)

    classes, counts = np.unique(table.truth, return_counts=True)
    read = ", ".join(f"{n:,} {CLASSES[each]}" for each, n in zip(classes, counts, strict=True))
    click.echo(f"Read {len(table):,} rows: {read}.")
    click.echo(
        f"Trained {method} on {model.about['drawn_rows']:,} of the "
        f"{model.about['distinct_rows']:,} distinct ones."
    )
    report_saved(model, out)
