"""From labelled changes to the model `hosts`: an FA-SVM for each detector, and a filter."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from idsd import __version__
from idsd.attacks.change_detectors import DETECTORS, ChangeDetector
from idsd.attacks.judges import Columns
from idsd.detect.changes import judge_changes
from idsd.detect.encoding import Encoding, Number
from idsd.detect.filter import AlarmFilter
from idsd.detect.member import Member
from idsd.detect.model import Model
from idsd.detect.parts import Floats
from idsd.detect.verdicts import ANOMALY, NORMAL
from idsd.features.attributes import COLUMN
from idsd.features.profiles.attributes import GATES
from idsd.training.estimators import FASVM
from idsd.training.filter import alarm_encoding, train_filter
from idsd.training.members import make_member

ROWS_PER_CASE = 12  # a case is one host's harmless week, or one compromise
LESSER_ROWS = 20
MOST_GROWTH = 10.0
GAMMA, COST, CENTRES = 0.03, 10.0, 96  # chosen by cross-validation over simulated sites
MISS_COST = 3.0  # harmless cases are the more numerous, and must not win where both look alike
FOLDS = 3
MIN_SIMILARITY = 0.85
# Harmless timers are mostly precise, so that small differences in this share say much.
JITTER = Number("call_jitter", scale=3.0)
# A beacon that goes on must soon leave the neighbourhood of any page.
SECONDS = Number("call_seconds", log=True, scale=0.6)
FILTER_INPUTS = (
    *GATES,
    *("host_web_peers", "port_hosts", "web_port", "login_port", "inside_peer", "new_service"),
    *("peer_hosts", "known_peer"),
    *("novelty", "call_period", "call_failed_rate", "call_sent", "call_received"),
    *("call_held", "call_peers", "upload_ratio", "any_upload_ratio", "datagrams"),
    *("new_logins", "usual_logins", "host_administered", "upload_share"),
)


@dataclass(frozen=True)
class Changes:
    """Records that pass a gate of the profiles."""

    attributes: Floats
    is_attack: NDArray[np.bool_]
    cases: NDArray[np.int64]
    sites: NDArray[np.int64]

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        return type(self)(
            self.attributes[rows], self.is_attack[rows], self.cases[rows], self.sites[rows]
        )

    def thinned(self) -> Self:
        """A few rows of each case, so that a long one counts no more than a short one."""
        order = np.lexsort((np.random.default_rng(0).random(len(self.cases)), self.cases))
        rank = np.arange(len(order)) - np.searchsorted(self.cases[order], self.cases[order])
        return self[order[rank < ROWS_PER_CASE]]


def train_hosts(changes: Changes) -> Model:
    about: dict[str, str | int | float] = {
        "sites": len(np.unique(changes.sites)),
        "rows": len(changes.is_attack),
        "idsd": __version__,
    }
    return Model("hosts", _fit_members(changes), _fit_filter(changes), about)


def _fit_members(changes: Changes) -> tuple[Member, ...]:
    return tuple(_fit_member(detector, changes) for detector in DETECTORS)


def _fit_member(detector: ChangeDetector, changes: Changes) -> Member:
    columns = Columns(changes.attributes)
    is_gated, is_evident = columns[detector.gate] > 0, detector.is_evident(columns)
    asked = is_gated & is_evident
    # Some detectors meet hardly any look-alike, so a few lesser changes stand for normal too.
    lesser = np.flatnonzero(is_gated & ~is_evident & ~changes.is_attack)
    asked[np.random.default_rng(0).permutation(lesser)[:LESSER_ROWS]] = True
    rows, encoding = changes[asked].thinned(), _encoding(detector.inputs)
    normal, attacks = rows.attributes[~rows.is_attack], rows.attributes[rows.is_attack]
    # An attack that has gone further is still one, which few cases alone would not teach.
    grown = attacks.copy()
    factors = MOST_GROWTH ** np.random.default_rng(0).random((len(grown), 1))
    grown[:, [COLUMN[name] for name in detector.amounts]] *= factors
    points = encoding.encode(np.vstack([normal, attacks, grown])).round(1)
    labelled = np.column_stack(
        [points, np.where(np.arange(len(points)) < len(normal), NORMAL, ANOMALY)]
    )
    distinct, counts = np.unique(labelled, axis=0, return_counts=True)
    points, classes = distinct[:, :-1], distinct[:, -1].astype(np.uint8)
    svm = FASVM(points.shape[1], keep_binary=True, C=COST, gamma=GAMMA, max_centres=CENTRES)
    svm.fit(points, classes, counts / ROWS_PER_CASE * np.where(classes == ANOMALY, MISS_COST, 1))
    return make_member(detector.name, encoding, svm.to_scorer(), normal, (detector.gate,))


def _encoding(inputs: Mapping[str, tuple[float, float] | None]) -> Encoding:
    """Counts go by their logarithm, in steps from the floor to the cap. Columns span 0 to 1."""
    steps = 30
    numbers = []
    for name, bounds in inputs.items():
        if bounds is None:
            numbers.append(Number(name))
        else:
            edges = np.geomspace(bounds[0] + 1, bounds[1] + 1, steps) - 1
            numbers.append(Number(name, edges=tuple(edges.round(3).tolist()), scale=1 / steps))
    return Encoding(tuple(numbers))


def _fit_filter(changes: Changes) -> AlarmFilter | None:
    """Learns from the alarms that the SVMs raise on sites that they did not train on."""
    is_alarm = np.zeros(len(changes.is_attack), np.bool_)
    for fold in range(FOLDS):
        held = changes.sites % FOLDS == fold
        model = Model("fold", _fit_members(changes[~held]))
        is_alarm[held] = judge_changes(model, changes.attributes[held])[0] >= 0
    alarms = changes[is_alarm].thinned()
    if alarms.is_attack.all():
        return None
    return train_filter(
        alarms.attributes,
        np.full(len(alarms.is_attack), ANOMALY, np.uint8),
        ~alarms.is_attack,
        encoding=Encoding((*alarm_encoding(FILTER_INPUTS).inputs, JITTER, SECONDS)),
        min_similarity=MIN_SIMILARITY,
        max_known=512,
    )
