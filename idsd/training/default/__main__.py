from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from idsd.common.errors import IdsdError
from idsd.training.default.corpus import gather
from idsd.training.default.recipe import train_default


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--lab", default="lab/tables/train.csv.xz", type=Path, show_default=True)
@click.option("--out", default="models/default", type=Path, show_default=True)
def main(data: Path, lab: Path, out: Path) -> None:
    """Rebuild the default model from the lab's table and the public data in DATA."""
    try:
        with threadpool_limits(1):  # threads only slow these small problems down
            train_default(gather(data, lab)).save(out)
    except IdsdError as error:
        raise click.ClickException(str(error)) from error


main()
