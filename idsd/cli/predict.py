"""idsd predict"""

import shutil
import sys
import tempfile

import click

from idsd.cli.options import format_option
from idsd.cli.table_options import table_model_option, tables_argument

MAX_OUTPUT_IN_MEMORY_BYTES = 16 << 20


@click.command("predict")
@tables_argument
@table_model_option
@format_option
def command(tables: tuple[str, ...], model_source: str, output_format: str) -> None:
    """Print the class of each row of a table, in order.

    A TABLE is KDD 1999, NSL-KDD, ARFF, CSV or JSON lines, plain or gzip; - is standard input.
    """
    from idsd.detect.model import load_model
    from idsd.training.evaluation.predictions import verdict_lines
    from idsd.training.evaluation.scoring import judge_tables

    model = load_model(model_source)
    # Held back, so that a faulty row gives a message and no partial result.
    with tempfile.SpooledTemporaryFile(MAX_OUTPUT_IN_MEMORY_BYTES, "w+") as output:
        for _, verdicts in judge_tables(model, tables, labelled=False):
            output.write(verdict_lines(verdicts, as_json=output_format == "json"))
        output.seek(0)
        shutil.copyfileobj(output, sys.stdout)
