"""From labelled reviews of channels to the model `hosts`: its FA-SVMs and its filter.

A case is one compromise, or one host's harmless traffic. It raises an alert if any one of its
reviews does, so that is what training aims at, and what the thresholds are set by.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from idsd import __version__
from idsd.attacks.change_detectors import CIRCUMSTANCES, DETECTORS, NAME, SCALES, ChangeDetector
from idsd.detect.changes import as_attributes
from idsd.detect.encoding import Encoding, Number
from idsd.detect.filter import AlarmFilter
from idsd.detect.member import Member
from idsd.detect.model import Model
from idsd.detect.parts import Floats, floats
from idsd.detect.scorer import in_blocks
from idsd.detect.verdicts import ANOMALY, NORMAL
from idsd.features.attributes import ATTRIBUTES, COLUMN
from idsd.features.profiles.attributes import MEASURES
from idsd.training.estimators import FASVM
from idsd.training.filter import train_filter
from idsd.training.members import typical_values

Mask = NDArray[np.bool_]
STEPS = 30  # of a measure, from one end of its scale to the other
ROUNDS = 3  # of fitting, each with the harmless reviews that the one before found hardest
ROWS_PER_CASE = 6
LATE_SHARE = 0.35  # of a compromise's reviews, the most suspect, from which those rows come
HARMLESS_ROWS = 1200  # that each round adds, at most
LEAD_COST = 0.2  # of a wrong lead, beside a wrong alert
SHARED_MISS_COST = 0.2  # of a compromise that another SVM is there to catch
CENTRES = 512
UNCERTAINTY = 0.15  # of a score; it keeps a threshold from resting on one case
NEAR_ALARM = 0.1  # the filter also learns from reviews so far below a threshold
MIN_SIMILARITY, KNOWN_FALSE = 0.75, 768  # the filter's
BIT = 2.0  # the step of a yes-or-no measure, beside factors whose deviation is 1
COPIES = 2  # of each review; together they weigh as much as it does
MOVED_SHARE = 0.7  # of the measures, at most, in the copy of a review that is more extreme


@dataclass(frozen=True)
class Settings:
    """Of one SVM. models/hosts/README.md says how they were chosen."""

    factors: int | None = None  # None keeps one for each measure
    gamma: float = 0.01
    cost: float = 10.0
    centres: int | None = None  # None keeps every support vector
    left_out: tuple[str, ...] = ()  # measures, for an ablation


GAMMAS = {"upload": 0.015, "beacon": 0.03, "new use": 0.03, "old beacon": 0.03}
SETTINGS = {each.name: Settings(gamma=GAMMAS.get(each.name, Settings.gamma)) for each in DETECTORS}


@dataclass(frozen=True)
class Reviews:
    """The measures of channels, as they stood whenever a judge was asked."""

    measures: Floats
    cases: NDArray[np.int64]
    kinds: NDArray[np.bytes_]  # empty for harmless traffic
    seconds: Floats
    is_survey: Mask
    costs: Floats  # of a false alert or a miss in this row's recording
    folds: NDArray[np.intp]  # all rows of a simulated site or a publisher are in one

    def __getitem__(self, rows: Mask | NDArray[np.intp]) -> Self:
        return type(self)(*(getattr(self, each.name)[rows] for each in fields(self)))

    def __len__(self) -> int:
        return len(self.cases)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        names = (each.name for each in fields(cls))
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    @property
    def is_attack(self) -> Mask:
        return np.not_equal(self.kinds, b"")

    def column(self, name: str) -> Floats:
        return self.measures[:, [each.name for each in MEASURES].index(name)]

    def attributes(self) -> Floats:
        return as_attributes(np.ascontiguousarray(self.measures))


Fit = Callable[[Floats, NDArray[np.uint8], Floats, Settings], Any]  # gives a scorer


def fit_svm(points: Floats, classes: NDArray[np.uint8], weights: Floats, settings: Settings) -> Any:
    svm = FASVM(
        settings.factors or points.shape[1],
        keep_binary=True,
        C=settings.cost,
        gamma=settings.gamma,
        max_centres=settings.centres,
    )
    return svm.fit(points, classes, weights).to_scorer()


def train_hosts(reviews: Reviews, settings: Mapping[str, Settings], fit: Fit = fit_svm) -> Model:
    members, alarms = zip(
        *(train_member(each, reviews, settings[each.name], fit) for each in DETECTORS), strict=True
    )
    about: dict[str, str | int | float] = {"reviews": len(reviews), "idsd": __version__}
    return Model("hosts", members, _fit_filter(Reviews.joined(alarms)), about)


def train_member(
    detector: ChangeDetector, reviews: Reviews, settings: Settings, fit: Fit = fit_svm
) -> tuple[Member, Reviews]:
    """Its threshold comes from recordings that were left out. It also gives its alarms."""
    asked = asked_of(detector, reviews)
    member = fit_member(detector, asked, dataclasses.replace(settings, centres=CENTRES), fit)
    if detector.is_for_hunt:  # three in four compromises are to score as an alarm does
        threshold = float(np.percentile(_scores(member, asked[asked.is_attack]), 25))
        return _lowered(member, threshold), asked[np.zeros(len(asked), np.bool_)]
    is_alert, scores = ~asked.is_survey, left_out_scores(detector, asked, settings, fit)
    threshold = best_threshold(asked[is_alert], scores[is_alert])
    is_alarm = np.maximum(scores, _scores(member, asked)) > threshold - NEAR_ALARM
    return _lowered(member, threshold), asked[is_alert & is_alarm & (asked.costs > 0)]


def left_out_scores(
    detector: ChangeDetector, asked: Reviews, settings: Settings, fit: Fit = fit_svm
) -> Floats:
    scores = np.zeros(len(asked), np.float32)
    for fold in np.unique(asked.folds):
        is_left_out = asked.folds == fold
        member = fit_member(detector, asked[~is_left_out], settings, fit)
        scores[is_left_out] = _scores(member, asked[is_left_out])
    return scores


def best_threshold(reviews: Reviews, scores: Floats) -> float:
    """The one at which misses and false alerts cost least, were each score a little uncertain."""
    top = ranks(reviews.cases, scores)[0] == 0
    thresholds = np.linspace(-1, 1.5, 51)[:, None]
    raised = 0.5 + 0.5 * np.tanh((scores[top] - thresholds) / UNCERTAINTY)
    costs = np.where(reviews.is_attack[top], 1 - raised, raised) @ reviews.costs[top]
    return float(thresholds[costs.argmin(), 0])


def _scores(member: Member, reviews: Reviews) -> Floats:
    points = member.encoding.encode(reviews.attributes())
    return in_blocks(member.scorer.scores, points, 1)[:, 0]


def _lowered(member: Member, threshold: float) -> Member:
    scorer: Any = member.scorer
    return replace(member, scorer=replace(scorer, bias=floats(scorer.bias - threshold)))


def _fit_filter(alarms: Reviews) -> AlarmFilter | None:
    shuffled = np.random.default_rng(0).random(len(alarms))
    alarms = alarms[ranks(alarms.cases, shuffled)[0] < 3 * ROWS_PER_CASE]
    if alarms.is_attack.all():
        return None
    judged = [each for each in DETECTORS if not each.is_for_hunt]
    measures = encoding_of(list(dict.fromkeys(name for each in judged for name in each.inputs)), 1)
    return train_filter(
        alarms.attributes(),
        np.full(len(alarms), ANOMALY, np.uint8),
        ~alarms.is_attack,
        encoding=Encoding((*(Number(each.gate) for each in judged), *measures.inputs)),
        candidates=("kmeans+tree",),
        min_similarity=MIN_SIMILARITY,
        max_known=KNOWN_FALSE,
    )


def asked_of(detector: ChangeDetector, reviews: Reviews) -> Reviews:
    """The reviews that pass the detector's gate, without the compromises that are not its own."""
    is_asked, is_attack = reviews.column(detector.gate) > 0, reviews.is_attack
    is_own = reviews.kinds == detector.kind.name.encode()
    if detector.is_for_hunt:  # its measures are the same for a new one
        as_new = reviews.column(detector.gate.replace("old_", "new_")) > 0
        is_own |= (reviews.kinds == b"old") & (detector.gate == "old_rhythm")
        return reviews[
            reviews.is_survey & np.where(is_attack, is_own & (is_asked | as_new), is_asked)
        ]
    is_asked &= ~reviews.is_survey | (reviews.column("inside_peer") > 0)
    if detector.gate == "new_shape":  # whatever an appliance begins is a new use
        is_anothers = is_attack & ~is_own & ~np.isin(reviews.kinds, (b"suspect_peer", b"old"))
        is_own |= is_anothers
        is_own &= (reviews.column("new_rhythm") + reviews.column("new_upload")) == 0
        costs = floats(reviews.costs * np.where(is_anothers, SHARED_MISS_COST, 1))
        reviews = dataclasses.replace(reviews, costs=costs)
    return reviews[is_asked & (is_own | ~is_attack)]


def fit_member(
    detector: ChangeDetector, reviews: Reviews, settings: Settings, fit: Fit = fit_svm
) -> Member:
    """`reviews` are those that are `asked_of` it."""
    names = [name for name in detector.inputs if name not in settings.left_out]
    encoding, random = encoding_of(names), np.random.default_rng(0)
    attributes, is_attack = reviews.attributes(), reviews.is_attack
    points = encoding.encode(attributes)
    # A compromise's first reviews may look like anything, so its later ones stand for it.
    standing = np.where(is_attack, reviews.seconds, 0) + random.random(len(reviews))
    costs = reviews.costs * np.where(reviews.is_survey & ~is_attack, LEAD_COST, 1)
    is_hard = np.zeros(len(reviews), np.bool_)
    for _ in range(ROUNDS):
        rank, size = ranks(reviews.cases, standing)
        harmless = np.flatnonzero(~is_attack & ~is_hard & (rank < 2) & (reviews.costs > 0))
        is_hard[harmless[np.argsort(-standing[harmless])[:HARMLESS_ROWS]]] = True
        is_chosen = is_attack & (rank <= size * LATE_SHARE)
        is_chosen &= (
            ranks(reviews.cases, is_chosen + random.random(len(reviews)))[0] < ROWS_PER_CASE
        )
        rows = np.flatnonzero(is_chosen | is_hard)
        weights = costs[rows] / ranks(reviews.cases[rows], standing[rows])[1]
        scorer = fit(*_with_extremes(names, points[rows], is_attack[rows], weights), settings)
        standing = in_blocks(scorer.scores, points, 1)[:, 0] + random.random(len(reviews)) * 1e-3
    normal = typical_values(attributes[~is_attack], (*names, detector.gate))
    normal |= {name: SCALES[name].harmless for name in names if name in SCALES}
    return Member(detector.name, encoding, scorer, (normal,), (detector.gate,))


def ranks(cases: NDArray[np.int64], values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place within its case, from 0 for the highest value, and the case's size."""
    order = np.lexsort((-values, cases))
    ordered = cases[order]
    places, sizes = np.empty((2, len(cases)), np.intp)
    starts = np.searchsorted(ordered, ordered)
    places[order] = np.arange(len(cases)) - starts
    sizes[order] = np.searchsorted(ordered, ordered, "right") - starts
    return places, sizes


def _with_extremes(
    names: Sequence[str], points: Floats, is_attack: Mask, weights: Floats
) -> tuple[Floats, NDArray[np.uint8], Floats]:
    """Adds more suspect copies of each attack, and more harmless ones of each other review.

    An SVM knows nothing beyond its examples. The copies teach it which way each measure points.
    """
    random, originals = np.random.default_rng(0), (points, is_attack)
    points, is_attack = np.tile(points, (COPIES, 1)), np.tile(is_attack, COPIES)
    rises = np.array(
        [name in SCALES and SCALES[name].suspect > SCALES[name].harmless for name in names]
    )
    is_bit = np.array([_is_bit(name) for name in names])
    ends = (rises == is_attack[:, None]) * np.where(is_bit, BIT, 1)
    shares = random.uniform(0, MOVED_SHARE, (len(points), 1))
    is_moved = (random.random(points.shape) < shares) & np.isin(names, list(SCALES))
    if "names_seen" in names:  # a feed without names has none of their measures
        is_moved &= ~(np.isin(names, NAME) & (points[:, [names.index("names_seen")]] == 0))
    steps = np.where(is_bit, 1, np.sqrt(random.random(points.shape)))
    copies = points + (ends - points) * is_moved * steps
    classes = np.where(np.concatenate([originals[1], is_attack]), ANOMALY, NORMAL).astype(np.uint8)
    weights = np.concatenate([weights, np.tile(weights / COPIES, COPIES)])
    return floats(np.vstack([originals[0], copies]).round(2)), classes, weights


def _is_bit(name: str) -> bool:
    return ATTRIBUTES[COLUMN[name]].unit == "bit"


def encoding_of(names: Sequence[str], bit: float = BIT) -> Encoding:
    """Amounts go by their logarithm, in steps from 0 to 1 between the ends of their scale."""
    numbers = []
    for name in names:
        scale = SCALES.get(name) or CIRCUMSTANCES[name]
        low, high = sorted((scale.harmless, scale.suspect))
        if _is_bit(name):
            numbers.append(Number(name, scale=bit))
        else:
            offset = 0 if low else 1
            edges = np.geomspace(low + offset, high + offset, STEPS + 1)[:-1] - offset
            numbers.append(Number(name, edges=tuple(edges.round(3).tolist()), scale=1 / STEPS))
    return Encoding(tuple(numbers))
