"""idsd compare"""

from collections.abc import Iterator
from pathlib import Path

import click
from click.core import ParameterSource

from idsd.cli import table_options
from idsd.cli.options import format_option
from idsd.common.errors import IdsdError
from idsd.training.report.sections import Section

PAPERS = ("A", "B", "C")
TABLE_ONLY_OPTIONS = {
    "methods": "--method",
    "model_sources": "--model",
    "test_tables": "--test",
    "label": "--label",
}
PAPER_ONLY_OPTIONS = {"papers": "--paper", "scale": "--scale", "jobs": "--jobs"}
TEST_SHARE = 1 / 3
SLOW_METHODS = ("csvm-", "cobweb")  # their searches take minutes on a wide table


@click.command("compare")
@click.argument("tables", nargs=-1, metavar="[TABLE]...")
@table_options.label_option
@table_options.normal_option
@table_options.ignore_option
@table_options.keep_option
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
    help="A method of `idsd train`, random-forest or gradient-boosting. Repeat it for several.  "
    "[default: all; with --label, all but csvm and cobweb]",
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
@table_options.report_option
@table_options.seed_option
def command(
    tables: tuple[str, ...],
    label: str | None,
    normal: tuple[str, ...],
    ignore: tuple[str, ...],
    keep: tuple[str, ...],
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
    """Compare methods, on your table or as the papers did.

    \b
    idsd compare KDDTrain+.txt.gz --test KDDTest+.txt.gz --method fa-svm --method kmeans
    idsd compare flows.csv --label Label --normal BENIGN
    idsd compare --papers data/kdd --report papers.html
    """
    if bool(tables) == bool(folder):
        raise click.UsageError("Give either a TABLE or --papers DIR.")
    table_options.require_label(label, normal=normal, ignore=ignore, keep=keep)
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
        given = tables, test_tables, methods, model_sources, seed, bool(report)
        results = (
            _run_methods(*given)
            if label is None
            else _run_labelled(*given, label, normal, ignore, keep)
        )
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
    from idsd.training.evaluation.baselines import BASELINES
    from idsd.training.evaluation.comparison import compare
    from idsd.training.evaluation.draws import split
    from idsd.training.evaluation.structure import describe_structure
    from idsd.training.general.hints import suggesting_options
    from idsd.training.methods import METHODS
    from idsd.training.tables import read_tables

    table_options.require_methods(methods, [*METHODS, *BASELINES])
    saved = {source: load_model(source) for source in model_sources}
    with suggesting_options(tables, "add {}"):
        training = read_tables(tables, labelled=True)
    if test_tables:
        test = read_tables(test_tables, labelled=True)
    else:
        # Without duplicates, so that no test row is also a training row.
        training, test = split(training.distinct(), TEST_SHARE, seed)
    summary = _summary(len(training), tables, len(test), test_tables)
    chosen = list(dict.fromkeys(methods or [*METHODS, *BASELINES]))
    yield compare(training, test, chosen, saved, seed=seed, summary=summary, with_plots=with_plots)
    if with_plots:
        yield describe_structure(training, seed)


def _run_labelled(
    tables: tuple[str, ...],
    test_tables: tuple[str, ...],
    methods: tuple[str, ...],
    model_sources: tuple[str, ...],
    seed: int,
    with_plots: bool,
    label: str,
    normal: tuple[str, ...],
    ignore: tuple[str, ...],
    keep: tuple[str, ...],
) -> Iterator[Section]:
    from idsd.detect.model import load_any_model
    from idsd.detect.table_model import TableModel
    from idsd.training.evaluation.baselines import BASELINES
    from idsd.training.evaluation.draws import held_out
    from idsd.training.general.comparison import compare_labelled
    from idsd.training.general.recipe import TABLE_METHODS
    from idsd.training.general.screening import describe, screen
    from idsd.training.general.table import LabelReader, read_labelled, some_of, stream, whole

    known = [*TABLE_METHODS, *BASELINES]
    table_options.require_methods(methods, known)
    chosen = [*dict.fromkeys(methods)] or [it for it in known if not it.startswith(SLOW_METHODS)]
    table, labelling = read_labelled(tables, label, normal, ignore)
    saved = {}
    for source in model_sources:
        if not isinstance(model := load_any_model(source), TableModel):
            raise IdsdError(f"{source} was trained without --label: compare it without that option")
        if absent := [name for name in model.columns if name not in table.columns]:
            raise IdsdError(f"the model {source} needs {some_of(absent)}, which the table lacks")
        saved[source] = model
    training, left_out = screen(table, keep)
    columns = [*{*training.columns, *(name for each in saved.values() for name in each.columns)}]
    if test_tables:
        numeric = [name for name in columns if not table.columns[name].words]
        test = whole([*stream(test_tables, columns, numeric, LabelReader(labelling, table.labels))])
    else:
        rows, _ = training.distinct_rows()
        is_test = held_out(table.truth[rows], TEST_SHARE, seed)
        training, test = training[rows[~is_test]], table.with_columns(columns)[rows[is_test]]
    if training.truth.all() or not training.truth.any():
        raise IdsdError("the table has too few distinct rows to hold some out: add rows")
    summary = " ".join(
        [_summary(len(training), tables, len(test), test_tables), *describe(left_out)]
    )
    yield compare_labelled(
        training, test, labelling, chosen, saved, seed=seed, summary=summary, with_plots=with_plots
    )


def _summary(
    trained: int, tables: tuple[str, ...], tested: int, test_tables: tuple[str, ...]
) -> str:
    rows = f"of {_names(test_tables)}" if test_tables else "other distinct ones"
    return f"Trained on {trained:,} rows of {_names(tables)}, and tested on {tested:,} {rows}."


def _names(paths: tuple[str, ...]) -> str:
    return ", ".join(Path(path).name for path in paths)
