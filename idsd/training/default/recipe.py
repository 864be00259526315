"""From samples to the default model: FA-SVMs, cluster models and the false-alarm filter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from idsd import __version__
from idsd.detect.filter import AlarmFilter
from idsd.detect.member import Member
from idsd.detect.model import Model
from idsd.detect.parts import Floats, floats
from idsd.detect.verdicts import NORMAL, PROBE
from idsd.features.attributes import ATTRIBUTES, COLUMN, CONTENT
from idsd.training.default.corpus import Sample
from idsd.training.default.detectors import DETECTORS, NAMES, Detector, encoding_of
from idsd.training.estimators import FASVM, NormalClusters
from idsd.training.filter import train_filter
from idsd.training.members import make_member
from idsd.training.recipe import attack_centres

# Chosen by cross-validation over the training recordings. A wide kernel extrapolates sensibly.
GAMMA = 0.03
NORMAL_WEIGHT = 2.0  # an attack gives many chances to alarm, and normal traffic has no end
FAINT_SHARES = (0.0, 0.3, 0.6)
STRONG_SHARES = (1.5, 4.0, 16.0)
BUSIER = 5.0  # than the lab, which runs on two cores
CENTRES = 96
NORMAL_CLUSTERS = 160
RADIUS_MARGIN = 1.15
FOLDS = 4
EVIDENCE = encoding_of(tuple(name for name in NAMES if name != "service"))
# What is typed in a session varies so much that its clusters would have to span everything.
TRAFFIC = encoding_of(tuple(n for n in EVIDENCE.attributes if ATTRIBUTES[COLUMN[n]] not in CONTENT))


@dataclass(frozen=True)
class Rows:
    attributes: Floats
    classes: NDArray[np.uint8]
    origins: NDArray[np.intp]

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Self:
        sizes = [len(sample.classes) for sample in samples]
        attributes = np.vstack([sample.attributes for sample in samples])
        classes = np.concatenate([sample.classes for sample in samples])
        origins = np.unique([sample.origin for sample in samples], return_inverse=True)[1]
        return cls(attributes, classes, np.repeat(origins, sizes))

    def __getitem__(self, rows: NDArray[np.bool_]) -> Self:
        return type(self)(self.attributes[rows], self.classes[rows], self.origins[rows])

    @property
    def normal(self) -> Floats:
        return floats(self.attributes[self.classes == NORMAL])

    @property
    def typical(self) -> Floats:
        """What explanations compare with: multicast is harmless, but no one's idea of usual."""
        return floats(self.normal[self.normal[:, COLUMN["to_group"]] == 0])

    def is_evident(self) -> NDArray[np.bool_]:
        """The attack rows that something sets apart from normal ones."""
        shown = [detector.teaches(self.attributes, self.classes).attack for detector in DETECTORS]
        return np.ravel(np.any(shown, axis=0))

    def folds(self) -> Iterator[tuple[Self, Self]]:
        """Rows to learn from and rows to try on, never of the same origin."""
        for fold in range(FOLDS):
            held = self.origins % FOLDS == fold
            yield self[~held], self[held]


def train_default(samples: Sequence[Sample]) -> Model:
    rows = Rows.of(samples)
    members = (*fit_detectors(rows), fit_clusters(rows))
    about: dict[str, str | int | float] = {
        "recordings": len(samples),
        "rows": len(rows.classes),
        "idsd": __version__,
    }
    return Model("default", members, fit_filter(rows, Model("default", members)), about)


def fit_detectors(rows: Rows) -> list[Member]:
    taught = (
        detector
        for detector in DETECTORS
        if detector.teaches(rows.attributes, rows.classes).attack.any()
    )
    return [fit_detector(detector, rows) for detector in taught]


def fit_detector(detector: Detector, rows: Rows) -> Member:
    attack, other = detector.teaches(rows.attributes, rows.classes)
    # Where another kind of attack shows, its own detector is the one to answer.
    other &= (rows.classes != detector.attack_class) | ~rows.is_evident()
    # An attack too faint to reach the threshold is normal. Without such rows the boundary would lie
    # wherever the recordings happen to leave a gap.
    faint = [detector.at_strength(rows.attributes[attack][::3], share) for share in FAINT_SHARES]
    # A probe stays one at any size. Not so a flood, whose look-alikes also grow without bound.
    shares = STRONG_SHARES if detector.attack_class == PROBE else ()
    strong = [detector.at_strength(rows.attributes[attack][1::3], share) for share in shares]
    attacks = np.vstack([rows.attributes[attack], *strong])
    busier = detector.busier(rows[other].normal[::2], BUSIER)
    attributes = np.vstack([attacks, rows.attributes[other], *faint, busier])
    classes = np.where(np.arange(len(attributes)) < len(attacks), detector.attack_class, NORMAL)
    points = detector.encoding.encode(attributes).round(2)
    distinct = np.unique(np.column_stack([points, classes]), axis=0)
    points, classes = distinct[:, :-1], distinct[:, -1].astype(np.uint8)
    svm = FASVM(
        points.shape[1], keep_binary=True, C=detector.spec.cost, gamma=GAMMA, max_centres=CENTRES
    )
    svm.fit(points, classes, np.where(classes == NORMAL, NORMAL_WEIGHT, 1.0))
    return make_member(
        detector.spec.name, detector.encoding, svm.to_scorer(), rows.typical, detector.spec.gate
    )


def fit_clusters(rows: Rows) -> Member:
    """For attacks without a detector: far from all normal traffic, and named by the nearest attack.

    The radius is the farthest that an unseen normal recording has been from the others' clusters.
    """

    def clusters(normal: Floats) -> NormalClusters:
        return NormalClusters(NORMAL_CLUSTERS, algorithm="farthest_first").fit(
            TRAFFIC.encode(normal)
        )

    farthest = max(
        -clusters(seen.normal).score_samples(TRAFFIC.encode(held.normal)).min()
        for seen, held in rows.folds()
    )
    scorer = clusters(rows.normal).to_scorer()
    attacks = rows[rows.is_evident()]
    known = attack_centres(TRAFFIC.encode(attacks.attributes), attacks.classes, seed=0)
    radii = np.full_like(scorer.radii, farthest * RADIUS_MARGIN)
    scorer = replace(scorer, classes=known.classes, attacks=known, radii=radii)
    return make_member("clusters", TRAFFIC, scorer, rows.typical)


def fit_filter(rows: Rows, model: Model) -> AlarmFilter | None:
    """Learns from the alarms that the SVMs raise on recordings that they did not train on."""
    judged = [(held, Model("fold", tuple(fit_detectors(seen)))) for seen, held in rows.folds()]
    attributes, verdicts, is_false = [], [], []
    for held, judge in [*judged, (rows[rows.classes == NORMAL], model)]:
        classes = judge.judge(held.attributes).classes
        alarms = classes != NORMAL
        attributes.append(held.attributes[alarms])
        verdicts.append(classes[alarms])
        is_false.append(held.classes[alarms] == NORMAL)
    if not np.concatenate(is_false).any():
        return None
    joined = (np.concatenate(part) for part in (attributes, verdicts, is_false))
    return train_filter(*joined, encoding=EVIDENCE, min_similarity=0.8, max_known=256)
