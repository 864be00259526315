"""Runs a model over a table, and says how it did."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idsd.common.memory import keep_freed_memory
from idsd.detect.model import Model
from idsd.detect.parts import Floats
from idsd.detect.verdicts import ANOMALY, CLASSES, NORMAL, Verdicts
from idsd.training.evaluation.measures import Measures
from idsd.training.report.plots import confusion_plot, roc_plot
from idsd.training.report.sections import Figures, Row, Section
from idsd.training.report.terminal import track
from idsd.training.tables import Table, class_of, stream_tables

STEP_ROWS = 16_384
MIN_CONFIDENCE = 0.5
CLASS_NOTE = (
    "Each class against the rest: the detection rate is the share of its rows that were given "
    "that class, and the false alarm rate the share of all other rows that were."
)


def batches(attributes: Floats) -> list[Floats]:
    return np.split(attributes, range(STEP_ROWS, len(attributes), STEP_ROWS))


def filtered_verdicts(model: Model, attributes: Floats) -> Verdicts:
    """As in the daemon, a row whose alarm the model's filter drops counts as normal."""
    verdicts = model.judge(attributes)
    alarms = np.flatnonzero(verdicts.classes != NORMAL)
    if model.filter and len(alarms):
        flagged = attributes.T.take(alarms, axis=1).T  # still stored column by column
        dropped = alarms[model.filter.is_false(flagged, verdicts.classes[alarms])]
        verdicts.classes[dropped], verdicts.confidence[dropped] = NORMAL, MIN_CONFIDENCE
    return verdicts


def judge(model: Model, attributes: Floats) -> Verdicts:
    parts = [filtered_verdicts(model, batch) for batch in track(batches(attributes), "Judging")]
    return Verdicts(
        np.concatenate([part.classes for part in parts]),
        np.concatenate([part.confidence for part in parts]),
        np.concatenate([part.kinds for part in parts]),
    )


def judge_tables(
    model: Model, paths: Sequence[str], *, labelled: bool
) -> Iterator[tuple[Table, Verdicts]]:
    """Piece by piece, so that any size fits in memory."""
    keep_freed_memory()
    for table in track(stream_tables(paths, labelled=labelled), "Judging"):
        yield table, filtered_verdicts(model, table.attributes)


def class_scores(model: Model, attributes: Floats) -> dict[int, Floats]:
    """For each class that the model can name, each row's highest score over the members."""
    scores: dict[int, Floats] = {}
    for member in model.members:
        by_class = np.vstack([member.scores(batch) for batch in batches(attributes)])
        for kind, column in zip(member.classes.tolist(), by_class.T, strict=True):
            scores[kind] = np.maximum(scores.get(kind, column), column)
    return scores


def attack_scores(
    model: Model, attributes: Floats, classes: NDArray[np.uint8]
) -> tuple[Floats, NDArray[np.uint8]]:
    """Each row's score, and the class that it has or would have at a lower threshold.

    `classes` are the verdicts after the filter. Exactly their alarms score above 0.
    """
    by_class = class_scores(model, attributes)
    scores = np.array([*by_class.values()])
    is_alarm, best = classes != NORMAL, scores.max(axis=0)
    named = np.where(is_alarm, classes, np.array([*by_class], np.uint8)[scores.argmax(axis=0)])
    return np.where(is_alarm, best, np.minimum(best, 0)), named


@dataclass(frozen=True, slots=True)
class Evaluation:
    model: Model
    # For each label, how many of its rows were given each class.
    counts: dict[str, NDArray[np.intp]] = field(default_factory=dict)

    def add(self, table: Table, verdicts: Verdicts) -> None:
        labels, groups = np.unique(table.types, return_inverse=True)
        size = len(CLASSES)
        cells = np.bincount(groups * size + verdicts.classes, minlength=len(labels) * size)
        for label, counts in zip(labels.tolist(), cells.reshape(-1, size), strict=True):
            self.counts[label] = self.counts.get(label, 0) + counts

    @property
    def measures(self) -> Measures:
        confusion = np.zeros((len(CLASSES), len(CLASSES)), np.intp)
        for label, counts in self.counts.items():
            confusion[class_of(label)] += counts
        return Measures(confusion)

    def by_class(self) -> dict[str, Row]:
        measures = self.measures
        return {
            name: {"rows": int(measures.confusion[kind].sum()), **measures.of_class(kind)}
            for kind, name in self._truths()
        }

    def confusion(self) -> dict[str, Row]:
        counts, classes = self.measures.confusion.tolist(), self._classes()
        return {
            truth: {verdict: counts[row][column] for column, verdict in classes}
            for row, truth in self._truths()
        }

    def by_label(self) -> dict[str, Row]:
        rows = {label: int(counts.sum()) for label, counts in sorted(self.counts.items())}
        return {
            label: {"rows": count, "flagged": (count - int(self.counts[label][NORMAL])) / count}
            for label, count in sorted(rows.items(), key=lambda item: -item[1])
        }

    def to_json(self) -> dict[str, Any]:
        return {
            "model": self.model.name,
            "rows": self.measures.rows,
            **self.measures.overall(),
            "constant_answer": self.measures.constant_answer().overall(),
            "classes": self.by_class(),
            "confusion": self.confusion(),
            "labels": self.by_label(),
        }

    def to_section(self, source: str, plotted: Table | None = None) -> Section:
        """With plots if it is given the table, which they need whole."""
        measures, name = self.measures, self.model.name
        overall: list[Row] = [
            {"model": name, **measures.overall()},
            {"model": "a constant answer", **measures.constant_answer().overall()},
        ]
        note = "Cost is the KDD Cup's, per row."
        if not measures.names_classes:
            note = "Accuracy by class and the Cup's cost need labels that name each attack's class."
        tables = [
            Figures("overall", "Overall", overall, note),
            Figures("classes", "By class", named_rows("class", self.by_class()), CLASS_NOTE),
            Figures(
                "confusion", "Confusion matrix", named_rows("truth \\ verdict", self.confusion())
            ),
        ]
        summary = f"{measures.rows:,} rows of {source}, judged by {name} ({self.model.digest})."
        if plotted is None:
            return Section("Evaluation", summary, tables)
        tables.append(Figures("labels", "By label", named_rows("label", self.by_label())))
        plots = [confusion_plot(measures.confusion, name), roc_plot(self.curves(plotted), name)]
        return Section("Evaluation", summary, tables, plots)

    def _classes(self) -> list[tuple[int, str]]:
        confusion = self.measures.confusion
        has_anomaly = confusion[ANOMALY].any() or confusion[:, ANOMALY].any()
        return list(enumerate(CLASSES if has_anomaly else CLASSES[:ANOMALY]))

    def _truths(self) -> list[tuple[int, str]]:
        if self.measures.is_two_class:
            return [(kind, CLASSES[kind]) for kind in (NORMAL, ANOMALY)]
        return self._classes()

    def curves(self, table: Table) -> dict[str, tuple[NDArray[np.bool_], Floats]]:
        """As in the table by class, a row counts for a class only if it is given that class."""
        verdicts = judge(self.model, table.attributes).classes
        scores, named = attack_scores(self.model, table.attributes, verdicts)
        curves = {"any attack": (table.truth != NORMAL, scores)}
        for kind in range(NORMAL + 1, ANOMALY):
            curves[CLASSES[kind]] = table.truth == kind, np.where(named == kind, scores, -np.inf)
        return curves


def named_rows(heading: str, named: dict[str, Row]) -> list[Row]:
    return [{heading: name, **row} for name, row in named.items()]
