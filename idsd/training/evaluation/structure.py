"""What a table's rows look like to factor analysis and to clustering."""

from idsd.training.estimators import (
    AttributeEncoder,
    FactorScores,
    FarthestFirstClassifier,
    KMeansClassifier,
)
from idsd.training.evaluation.draws import draw, in_proportion, split
from idsd.training.report.plots import clusters_plot, loadings_plot, scree_plot
from idsd.training.report.sections import Plot, Section
from idsd.training.tables import Table

CLUSTERERS = {"farthest-first": FarthestFirstClassifier, "k-means": KMeansClassifier}
CLUSTER_COUNTS = (10, 20, 30, 40, 50, 100)
MAX_ROWS = 12_000
MIN_ROWS = 30


def factor_plots(factors: FactorScores, names: list[str]) -> list[Plot]:
    return [
        scree_plot(factors.eigenvalues_, factors.n_factors_, factors.explained_variance_),
        loadings_plot(factors.loadings_, names),
    ]


def describe_structure(table: Table, seed: int) -> Section:
    title = "Structure of the table"
    table = table.distinct()
    if len(table) < MIN_ROWS:
        return Section(title, f"Factors and clusters need {MIN_ROWS} distinct rows or more.")
    table = draw(table, in_proportion(table, MAX_ROWS, fewest=MIN_ROWS), seed)
    encoder = AttributeEncoder(symbols="coded").fit(table.attributes)
    factors = FactorScores().fit(encoder.transform(table.attributes))
    seen, held = (
        (encoder.transform(part.attributes), part.truth) for part in split(table, 1 / 3, seed)
    )
    accuracies = {
        name: {
            count: kind(count, random_state=seed).fit(*seen).score(*held)
            for count in CLUSTER_COUNTS
        }
        for name, kind in CLUSTERERS.items()
    }
    summary = (
        f"Factors and clusters fitted afresh to {len(table):,} of the table's distinct rows. "
        "They describe the data, and are not part of a model above."
    )
    plots = factor_plots(factors, list(encoder.encoding_.names))
    return Section(title, summary, plots=[clusters_plot(accuracies, "accuracy"), *plots])
