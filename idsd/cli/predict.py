"""idsd predict"""

import json

import click

from idsd.cli.options import format_option
from idsd.cli.table_options import table_model_option, tables_argument


@click.command("predict")
@tables_argument
@table_model_option
@format_option
def command(tables: tuple[str, ...], model_source: str, output_format: str) -> None:
    """Print the class of each row of a table, in order.

    A TABLE is KDD 1999, NSL-KDD, ARFF, CSV or JSON lines, plain or gzip; - is standard input.
    """
    from idsd.detect.model import load_model
    from idsd.detect.verdicts import CLASSES
    from idsd.training.evaluation.scoring import judge
    from idsd.training.tables import read_tables

    model = load_model(model_source)
    verdicts = judge(model, read_tables(tables, labelled=False).attributes)
    lines = [CLASSES[index] for index in verdicts.classes.tolist()]
    if output_format == "json":
        lines = [
            json.dumps({"class": name, "confidence": round(confidence, 4)})
            for name, confidence in zip(lines, verdicts.confidence.tolist(), strict=True)
        ]
    click.echo("\n".join(lines))
