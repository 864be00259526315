"""python -m lab.simulator.holdout [SEED]...: prints how idsd does on the simulated office."""

from collections import Counter

import click

from lab.simulator.holdout.build import score_office
from lab.simulator.score import kind_of


@click.command()
@click.argument("seeds", type=click.IntRange(0), nargs=-1)
@click.option("--names/--no-names", default=True, help="Also write dns, ssl and dhcp logs.")
def main(seeds: tuple[int, ...], names: bool) -> None:
    """Score idsd on the office of each seed (default: 1, 2 and 3)."""
    for seed in seeds or (1, 2, 3):
        result = score_office(seed, names)
        click.echo(f"seed {seed}")
        for planted, alert in result.caught:
            click.echo(f"caught  {planted.name}: as {kind_of(alert)}")
        click.echo(result)
        caught = Counter(planted.kind for planted, _ in result.caught)
        total = caught + Counter(planted.kind for planted in result.missed)
        click.echo(", ".join(f"{kind} {caught[kind]} of {total[kind]}" for kind in sorted(total)))


if __name__ == "__main__":
    main()
