"""idsd compare"""

from collections.abc import Iterator
from pathlib import Path

import click
from click.core import ParameterSource

from idsd.cli.options import format_option
from idsd.cli.table_options import report_option, seed_option
from idsd.training.report.sections import Section

PAPERS = ("A", "B", "C")
TABLE_ONLY_OPTIONS = {"methods": "--method", "model_sources": "--model", "test_tables": "--test"}
PAPER_ONLY_OPTIONS = {"papers": "--paper", "scale": "--scale", "jobs": "--jobs"}
TEST_SHARE = 1 / 3


@click.command("compare")
@click.argument("tables", nargs=-1, metavar="[TABLE]...")
@click.option(
    "--test",
    "test_tables",
    multiple=True,
    metavar="TABLE",
    help="Test on these rows, instead of on a third of the distinct rows of TABLE.",
)
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME",
    help="A method of `idsd train`. Repeat it for several.  [default: all]",
)
@click.option(
    "--model",
    "model_sources",
    multiple=True,
    metavar="default|kdd99|DIR",
    help="A saved model to score on the same rows. Repeat it for several.",
)
@click.option(
    "--papers",
    "folder",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Run the papers' protocols on kddcup.data_10_percent.gz and corrected.gz in DIR.",
)
@click.option(
    "--paper",
    "papers",
    multiple=True,
    type=click.Choice(PAPERS, case_sensitive=False),
    help="Only this paper: a is FA-SVM, b kernels and clustering, c the filter.  [default: all]",
)
@click.option(
    "--scale",
    type=click.FloatRange(0.02, 1),
    default=1.0,
    metavar="SHARE",
    help="Shrink the protocols' samples, for a quick look.",
)
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Cores for the protocols' searches and folds.  [default: all]",
)
@format_option
@report_option
@seed_option
def command(
    tables: tuple[str, ...],
    test_tables: tuple[str, ...],
    methods: tuple[str, ...],
    model_sources: tuple[str, ...],
    folder: Path | None,
    papers: tuple[str, ...],
    scale: float,
    jobs: int | None,
    output_format: str,
    report: Path | None,
    seed: int,
) -> None:
    """Run methods side by side, on your table or under the papers' protocols.

    \b
    idsd compare KDDTrain+.txt.gz --test KDDTest+.txt.gz --method fa-svm --method kmeans
    idsd compare --papers data/kdd --report papers.html
    """
    if bool(tables) == bool(folder):
        raise click.UsageError("Give either a TABLE or --papers DIR.")
    context = click.get_current_context()
    for name, option in (PAPER_ONLY_OPTIONS if tables else TABLE_ONLY_OPTIONS).items():
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"{option} goes with {'--papers' if tables else 'a TABLE'}.")

    from idsd.training.report.terminal import print_json, print_text

    if folder:
        title = "The three papers, reproduced"
        results = _run_papers(folder, sorted({*papers} or PAPERS), scale, jobs or -1, seed)
    else:
        title = f"Methods compared on {_names(tables)}"
        results = _run_methods(tables, test_tables, methods, model_sources, seed, bool(report))
    sections = []
    for section in results:
        sections.append(section)
        if section.tables:
            (print_json if output_format == "json" else print_text)(section)
    if report:
        from idsd.training.report.page import write_page

        write_page(report, title, sections)


def _run_papers(
    folder: Path, papers: list[str], scale: float, jobs: int, seed: int
) -> Iterator[Section]:
    from idsd.training.papers import alarm_filter, fa_svm, kernels_and_clusters, setting

    paths = [setting.find_file(folder, setting.TRAINING_FILE)]
    if "C" in papers:
        paths.append(setting.find_file(folder, setting.TEST_FILE))
    training, *test = map(setting.read_cup_file, paths)
    given = setting.Setting(training, test[0] if test else None, seed, scale, jobs)
    protocols = {"A": fa_svm.run, "B": kernels_and_clusters.run, "C": alarm_filter.run}
    return (protocols[paper](given) for paper in papers)


def _run_methods(
    tables: tuple[str, ...],
    test_tables: tuple[str, ...],
    methods: tuple[str, ...],
    model_sources: tuple[str, ...],
    seed: int,
    with_plots: bool,
) -> Iterator[Section]:
    from idsd.detect.model import load_model
    from idsd.training.evaluation.comparison import compare
    from idsd.training.evaluation.draws import split
    from idsd.training.evaluation.structure import describe_structure
    from idsd.training.methods import METHODS
    from idsd.training.tables import read_tables

    if unknown := [name for name in methods if name not in METHODS]:
        choices = ", ".join(METHODS)
        raise click.BadParameter(f"{unknown[0]!r} is not one of {choices}.", param_hint="--method")
    saved = {source: load_model(source) for source in model_sources}
    training = read_tables(tables, labelled=True)
    if test_tables:
        test = read_tables(test_tables, labelled=True)
        rows = f"{len(test):,} of {_names(test_tables)}"
    else:
        # Without duplicates, so that no test row is also a training row.
        training, test = split(training.distinct(), TEST_SHARE, seed)
        rows = f"{len(test):,} other distinct ones"
    summary = f"Trained on {len(training):,} rows of {_names(tables)}, and tested on {rows}."
    chosen = list(dict.fromkeys(methods or METHODS))
    yield compare(training, test, chosen, saved, seed=seed, summary=summary, with_plots=with_plots)
    if with_plots:
        yield describe_structure(training, seed)


def _names(paths: tuple[str, ...]) -> str:
    return ", ".join(Path(path).name for path in paths)
