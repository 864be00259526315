"""Paper A: SVM, PCA + SVM and FA-SVM on 14,027 distinct rows, by stratified 10-fold."""

from typing import NamedTuple

from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import Pipeline

from idsd.detect.verdicts import CLASSES, DOS, NORMAL, PROBE, R2L, U2R
from idsd.training.evaluation.draws import draw
from idsd.training.evaluation.measures import Measures
from idsd.training.evaluation.structure import factor_plots
from idsd.training.methods import METHODS
from idsd.training.papers.setting import OURS, THEIRS, Setting, shares
from idsd.training.report.plots import confusion_plot, roc_plot
from idsd.training.report.sections import Figures, Row, Section
from idsd.training.report.terminal import track

ROWS = {NORMAL: 3000, DOS: 10_000, PROBE: 574, R2L: 401, U2R: 52}  # in the paper's order
FOLDS = 10
AS_PUBLISHED = "fa-svm-paper"
TUNED = "fa-svm"


class Published(NamedTuple):
    accuracy: float
    detection_rate: list[float]
    false_alarm_rate: list[float]


PUBLISHED = {
    "svm": Published(0.8, shares(93.5, 79.4, 77.7, 9.4, 9.6), shares(19.3, 9, 1.24, 0.91, 0.09)),
    "pca-svm": Published(
        0.85, shares(95.2, 84.5, 84.4, 16.4, 17.3), shares(13.4, 7.3, 2.5, 0.3, 0.02)
    ),
    AS_PUBLISHED: Published(
        0.925, shares(96.7, 93.8, 95.1, 35, 25), shares(6.03, 5.5, 0.9, 0.15, 0)
    ),
}


def run(setting: Setting) -> Section:
    counts = {kind: setting.scaled(rows, fewest=2 * FOLDS) for kind, rows in ROWS.items()}
    table = draw(setting.training.distinct(), counts, setting.seed)
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=setting.seed)
    values = {
        method: cross_val_predict(
            *(_pipeline(method), table.attributes, table.truth),
            cv=folds,
            method="decision_function",
            n_jobs=setting.jobs,
        )
        for method in track([*PUBLISHED, TUNED], "Paper A")
    }
    results = {name: Measures.of(table.truth, each.argmax(axis=1)) for name, each in values.items()}
    results["a constant answer"] = results[TUNED].constant_answer()

    encoder, machine = _pipeline(AS_PUBLISHED).fit(table.attributes, table.truth)
    curves = {CLASSES[kind]: (table.truth == kind, values[AS_PUBLISHED][:, kind]) for kind in ROWS}
    summary = (
        f"{len(table):,} distinct rows of the 10% file, {FOLDS}-fold. {AS_PUBLISHED} is FA-SVM as "
        f"published: its {machine.factors_.n_factors_} factors explain "
        f"{machine.factors_.explained_variance_:.1%} of the variance, and "
        f"{(machine.factors_.eigenvalues_ > 1).sum()} eigenvalues exceed 1. {TUNED} is tuned."
    )
    tables = [
        Figures("a_detection", "Accuracy, and detection rates", _rows(results, "detection_rate")),
        Figures("a_false_alarms", "False alarm rates", _rows(results, "false_alarm_rate")),
    ]
    plots = [
        confusion_plot(results[AS_PUBLISHED].confusion, "FA-SVM as published"),
        roc_plot(curves, "the five SVMs of FA-SVM as published"),
        *factor_plots(machine.factors_, list(encoder.encoding_.names)),
    ]
    return Section("Paper A: FA-SVM", summary, tables, plots)


def _pipeline(method: str) -> Pipeline:
    """The method as `idsd train` has it, but with every support vector kept."""
    pipeline = METHODS[method].pipeline()
    pipeline[-1].set_params(max_centres=None)
    return pipeline


def _rows(results: dict[str, Measures], rate: str) -> list[Row]:
    def row(method: str, source: str, accuracy: float | None, rates: list[float | None]) -> Row:
        start: Row = {"method": method, "source": source}
        if rate == "detection_rate":
            start["accuracy"] = accuracy
        return start | {CLASSES[kind]: each for kind, each in zip(ROWS, rates, strict=True)}

    rows = []
    for method, measures in results.items():
        if paper := PUBLISHED.get(method):
            rows.append(row(method, THEIRS, paper.accuracy, getattr(paper, rate)))
        ours = [measures.of_class(kind)[rate] for kind in ROWS]
        rows.append(row(method, OURS, measures.overall()["accuracy"], ours))
    return rows
