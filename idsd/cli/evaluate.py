"""idsd evaluate"""

import json
from pathlib import Path

import click

from idsd.cli.options import format_option
from idsd.cli.table_options import report_option, seed_option, table_model_option, tables_argument


@click.command("evaluate")
@tables_argument
@table_model_option
@format_option
@report_option
@seed_option
def command(
    tables: tuple[str, ...], model_source: str, output_format: str, report: Path | None, seed: int
) -> None:
    """Score a model on labelled rows.

    Prints the confusion matrix, each class's detection and false alarm rates, and the KDD Cup's
    cost. A TABLE is KDD 1999, NSL-KDD, ARFF, CSV or JSON lines, plain or gzip.
    """
    from idsd.detect.model import load_model
    from idsd.training.evaluation.scoring import Evaluation, judge, judge_tables
    from idsd.training.report.terminal import print_text
    from idsd.training.tables import read_tables

    model = load_model(model_source)
    evaluation = Evaluation(model)
    if report:
        table = read_tables(tables, labelled=True)
        evaluation.add(table, judge(model, table.attributes))
    else:
        for piece, verdicts in judge_tables(model, tables, labelled=True):
            evaluation.add(piece, verdicts)
    source = ", ".join(Path(path).name for path in tables)
    if output_format == "json":
        click.echo(json.dumps(evaluation.to_json()))
    else:
        print_text(evaluation.to_section(source))
    if report:
        from idsd.training.evaluation.structure import describe_structure
        from idsd.training.report.page import write_page

        sections = [evaluation.to_section(source, table), describe_structure(table, seed)]
        write_page(report, f"{model.name} on {source}", sections)
