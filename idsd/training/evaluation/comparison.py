"""Methods and saved models side by side, on the same test rows."""

import time
from collections.abc import Sequence

import numpy as np

from idsd.detect.model import Model
from idsd.detect.verdicts import CLASSES, NORMAL
from idsd.training.evaluation.measures import Measures
from idsd.training.evaluation.scoring import class_scores, judge
from idsd.training.recipe import train_model
from idsd.training.report.plots import confusion_plot, roc_plot
from idsd.training.report.sections import Figures, Row, Section
from idsd.training.report.terminal import track
from idsd.training.tables import Table


def compare(
    training: Table,
    test: Table,
    methods: Sequence[str],
    saved: dict[str, Model],
    *,
    seed: int,
    summary: str,
    with_plots: bool,
) -> Section:
    def measure(model: Model) -> Measures:
        return Measures.of(test.truth, judge(model, test.attributes).classes)

    # Saved models go first, so that one that cannot read the rows says so before any training.
    models = dict(saved)
    results = {name: measure(model) for name, model in saved.items()}
    seconds = {}
    for method in track(methods, "Training"):
        start = time.perf_counter()
        models[method] = train_model(training, method, seed=seed)
        seconds[method] = time.perf_counter() - start
        results[method] = measure(models[method])

    best = max(results, key=lambda name: results[name].overall()["two_class_accuracy"] or 0)
    results["a constant answer"] = results[best].constant_answer()
    overall: list[Row] = [
        {"method": name, **measures.overall(), "training_seconds": seconds.get(name)}
        for name, measures in results.items()
    ]
    present = np.unique(test.truth).tolist()
    by_class: list[Row] = [
        {"method": name} | {CLASSES[at]: each.of_class(at)["detection_rate"] for at in present}
        for name, each in results.items()
    ]
    note = "A saved model may have learned from these test rows." if saved else ""
    tables = [
        Figures("overall", "Overall", overall, note),
        Figures("detection_rates", "Detection rate of each class", by_class),
    ]
    if not with_plots:
        return Section("Comparison", summary, tables)
    curves = {
        name: (test.truth != NORMAL, np.max([*class_scores(model, test.attributes).values()], 0))
        for name, model in models.items()
    }
    plots = [
        roc_plot(curves, "attack against normal, before any filter"),
        confusion_plot(results[best].confusion, f"{best}, the best at telling attack from normal"),
    ]
    return Section("Comparison", summary, tables, plots)
