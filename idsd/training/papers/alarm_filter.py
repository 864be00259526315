"""Paper C: the false-alarm filter, on the alarms of an FA-SVM with a lowered threshold."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from sklearn.model_selection import StratifiedKFold

from idsd.detect.filter import AlarmFilter
from idsd.detect.verdicts import NORMAL
from idsd.training.estimators.common import Array
from idsd.training.evaluation.draws import draw, in_proportion, split
from idsd.training.evaluation.measures import ratio
from idsd.training.evaluation.scoring import class_scores
from idsd.training.filter import train_filter
from idsd.training.papers.setting import OURS, THEIRS, Setting
from idsd.training.recipe import train_model
from idsd.training.report.sections import Figures, Row, Section
from idsd.training.report.terminal import track
from idsd.training.tables import Table

DETECTOR = "fa-svm"
NORMAL_FLAGGED = 0.1
TRUE_ALARMS = 2000  # in each of the paper's two sets
FALSE_PER_TRUE = (1, 2)
FOLDS = 5
MIN_CLASS_ROWS = 50
PUBLISHED = {"accuracy": 0.9675, "precision": 0.867, "recall": 0.976}
SIMILARITIES = (0.35, 0.5, 0.6, 0.7, 0.8, 0.9)
TYPES_SHOWN = 5
FAILS_OPEN = {"as published": False, "failing open": True}


@dataclass(frozen=True, slots=True)
class Alarms:
    table: Table
    classes: Array  # the detector's verdicts

    def __getitem__(self, rows: Array) -> "Alarms":
        return Alarms(self.table[rows], self.classes[rows])

    @property
    def is_false(self) -> Array:
        return np.equal(self.table.truth, NORMAL)

    def teach(self, variant: str, seed: int) -> AlarmFilter:
        return train_filter(
            *(self.table.attributes, self.classes, self.is_false),
            fail_open=FAILS_OPEN[variant],
            random_state=seed,
        )

    def dropped_by(self, alarm_filter: AlarmFilter) -> Array:
        return alarm_filter.is_false(self.table.attributes, self.classes)


class JumpyDetector:
    """An FA-SVM whose threshold is lowered until it flags a tenth of the held-out normal rows."""

    def __init__(self, training: Table, held_out: Table, seed: int) -> None:
        self.model = train_model(training, DETECTOR, seed=seed)
        scores, _ = self._best(held_out[held_out.truth == NORMAL])
        self.threshold = np.quantile(scores, 1 - NORMAL_FLAGGED)

    def alarms(self, table: Table) -> Alarms:
        scores, classes = self._best(table)
        return Alarms(table, classes)[scores > self.threshold]

    def _best(self, table: Table) -> tuple[Array, Array]:
        by_class = class_scores(self.model, table.attributes)
        scores = np.array([*by_class.values()])
        return scores.max(axis=0), np.array([*by_class], np.uint8)[scores.argmax(axis=0)]


def run(setting: Setting) -> Section:
    distinct = _scaled(setting.training.distinct(), setting)
    training, held_out = split(distinct, 1 / 2, setting.seed)
    detector = JumpyDetector(training, held_out, setting.seed)
    alarms = detector.alarms(held_out)
    tables = [_cross_validate(alarms, setting)]
    if setting.test is not None:
        later = detector.alarms(_scaled(setting.test, setting))
        unseen = ~np.isin(later.table.types, np.unique(setting.training.types))
        tables += _carry_over(alarms, later, unseen, setting.seed)
    summary = (
        f"An FA-SVM learns from {len(training):,} distinct rows of the 10% file, and its threshold "
        f"is lowered until it flags {NORMAL_FLAGGED:.0%} of the normal ones among "
        f"{len(held_out):,} others. That gives {(~alarms.is_false).sum():,} true alarms and "
        f"{alarms.is_false.sum():,} false ones."
    )
    return Section("Paper C: the false-alarm filter", summary, tables)


def _scaled(table: Table, setting: Setting) -> Table:
    counts = in_proportion(table, setting.scaled(len(table)), MIN_CLASS_ROWS)
    return draw(table, counts, setting.seed)


def _cross_validate(alarms: Alarms, setting: Setting) -> Figures:
    true, false = np.flatnonzero(~alarms.is_false), np.flatnonzero(alarms.is_false)
    size = min(setting.scaled(TRUE_ALARMS), len(true), len(false) // max(FALSE_PER_TRUE))
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=setting.seed)
    rows: list[Row] = [{"filter": "as published", "source": THEIRS, "ratio": "both", **PUBLISHED}]
    trials = [(variant, times) for variant in FAILS_OPEN for times in FALSE_PER_TRUE]
    for variant, times in track(trials, "Paper C: cross-validation"):
        drawn = alarms[np.concatenate([true[:size], false[: size * times]])]
        is_false = drawn.is_false
        dropped = np.zeros_like(is_false)
        for seen, held in folds.split(is_false, is_false):
            dropped[held] = drawn[held].dropped_by(drawn[seen].teach(variant, setting.seed))
        rows.append(
            {
                "filter": variant,
                "source": OURS,
                "ratio": f"1:{times}",
                "accuracy": _share(dropped == is_false),
                "precision": _share(is_false[dropped]),
                "recall": _share(dropped[is_false]),
            }
        )
    note = (
        f"The ratio is of true alarms ({size:,}) to false ones. The positive class is the false "
        "alarm. As published, the tree judges suspect alarms; failing open, all of them are kept."
    )
    return Figures("c_validation", f"{FOLDS}-fold cross-validation", rows, note)


def _carry_over(alarms: Alarms, later: Alarms, unseen: Array, seed: int) -> list[Figures]:
    def outcome(dropped: Array) -> Row:
        return {
            "false_dropped": _share(dropped[later.is_false]),
            "true_kept": _share(~dropped[~later.is_false]),
            "unseen_types_kept": _share(~dropped[unseen]),
        }

    filters = {name: alarms.teach(name, seed) for name in track(FAILS_OPEN, "Paper C: corrected")}
    dropped = {name: later.dropped_by(each) for name, each in filters.items()}
    rows: list[Row] = [
        {"filter": name, "candidate": each.candidate, **outcome(dropped[name])}
        for name, each in filters.items()
    ]
    note = (
        f"Of {later.is_false.sum():,} false alarms and {(~later.is_false).sum():,} true ones, "
        f"{unseen.sum():,} of them of attack types that the 10% file lacks."
    )
    ours = filters["failing open"]
    sweep: list[Row] = []
    for similarity in track(SIMILARITIES, "Paper C: thresholds"):
        adjusted = replace(ours, sieve=replace(ours.sieve, min_similarity=similarity))
        sweep.append({"min_similarity": similarity, **outcome(later.dropped_by(adjusted))})
    chosen = f"The default, {ours.sieve.min_similarity:g}, was chosen after seeing this table."
    return [
        Figures("c_corrected", "From the 10% file to corrected", rows, note),
        Figures("c_thresholds", "Failing open, at other thresholds", sweep, chosen),
        _losses(later, dropped),
    ]


def _losses(alarms: Alarms, dropped: dict[str, Array]) -> Figures:
    types = alarms.table.types
    lost = np.any(list(dropped.values()), axis=0) & ~alarms.is_false
    rows: list[Row] = []
    for name, _ in Counter(types[lost].tolist()).most_common(TYPES_SHOWN):
        own = types == name
        row: Row = {"type": name, "alarms": int(own.sum())}
        for variant, flags in dropped.items():
            row[f"kept_{variant.replace(' ', '_')}"] = _share(~flags[own])
        rows.append(row)
    return Figures("c_losses", "The attack types that lose most alarms", rows)


def _share(flags: Array) -> float | None:
    return ratio(flags.sum(), len(flags))
