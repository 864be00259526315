"""COBWEB/CLASSIT as a classifier, and the sweeps of its two settings (Scherer et al.)."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from idsd.detect.concepts import ConceptScorer, ConceptTree, moments_of
from idsd.detect.parts import floats
from idsd.training.estimators.common import (
    Array,
    class_names,
    labelled_rows,
    leads_over_normal,
    require_positive,
    rows_to_judge,
)
from idsd.training.estimators.concept_growth import GrowingTree
from idsd.training.estimators.selection import stratified_folds

ACUITY, CUTOFF = 0.1, 0.6  # the paper's choice
ACUITIES = (0.225, 0.2, 0.175, 0.15, 0.125, 0.1, 0.075, 0.05, 0.025, 0.01)
CUTOFFS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
HOLDOUT_INTERVAL = 3  # every third row is held out


class SweepPoint(NamedTuple):
    """Sorts best first: by errors, and a tie goes to the finer tree.

    The coarsest that passes is the wrong choice: with more rows it often merges two classes.
    """

    error_rate: float
    acuity: float
    cutoff: float
    clusters: int


class CobwebClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A row takes the commonest class of the concept that it falls into.

    The tree is grown without the labels. Copies of a row enter it together, as one heavier row.

    Parameters
    ----------
    acuity : the least standard deviation, in the columns' own units, which should span 0 to 1.
    cutoff : a node whose category utility falls below this loses its children.
    random_state : orders the rows, on which the tree depends.

    Attributes
    ----------
    tree_, n_clusters_ : the ConceptTree, and its nodes, inner ones included.
    shares_ : [nodes, classes].
    operators_ : how often new, insert, merge and split were applied.
    acuity_, cutoff_ : the values that were used.
    """

    def __init__(
        self, *, acuity: float = ACUITY, cutoff: float = CUTOFF, random_state: int | None = 0
    ) -> None:
        self.acuity = acuity
        self.cutoff = cutoff
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        points, targets, weights = labelled_rows(self, X, y, sample_weight)
        self.acuity_, self.cutoff_ = self._choose(points, targets, weights)
        require_positive(acuity=self.acuity_, cutoff=self.cutoff_)
        order = check_random_state(self.random_state).permutation(len(points))
        first, *others = moments_of(points[order]) * weights[order, None]
        growing = GrowingTree(first, self.acuity_, self.cutoff_)
        for row in others:
            growing.add(row)
        self.tree_ = growing.freeze()
        self.operators_ = dict(growing.operators)
        self.n_clusters_ = len(self.tree_.ends)
        votes = np.zeros((self.n_clusters_, len(self.classes_)))
        np.add.at(votes, (self.tree_.locate(points), targets), weights)
        self.shares_ = _shares(self.tree_, votes)
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        points = rows_to_judge(self, X)
        return self.shares_[self.tree_.locate(points)]

    def predict(self, X: ArrayLike) -> Array:
        winners = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[winners]
        return labels

    def to_scorer(self) -> ConceptScorer:
        """The same decisions in the daemon's form."""
        check_is_fitted(self)
        attacks, leads = leads_over_normal(class_names(self.classes_), self.shares_.T)
        return ConceptScorer(attacks, self.tree_, floats(leads.T))

    def _choose(self, points: Array, targets: Array, weights: Array) -> tuple[float, float]:
        return self.acuity, self.cutoff


class SweptCobweb(CobwebClassifier):
    """Sweeps the acuity at the paper's cutoff, then the cutoff at the best acuity.

    Each setting is scored on a third of the distinct rows, held out.

    Parameters
    ----------
    acuities, cutoffs : the values to try; the paper's ranges by default.
    search_rows : the sweeps see at most this many distinct rows; the final fit sees all.
    n_jobs : processes, as in joblib.

    Attributes
    ----------
    acuity_sweep_, cutoff_sweep_ : a SweepPoint for each value.
    """

    def __init__(
        self,
        *,
        acuities: Sequence[float] = ACUITIES,
        cutoffs: Sequence[float] = CUTOFFS,
        search_rows: int = 3000,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.acuities = acuities
        self.cutoffs = cutoffs
        self.search_rows = search_rows
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _choose(self, points: Array, targets: Array, weights: Array) -> tuple[float, float]:
        require_positive(acuities=len(self.acuities), cutoffs=len(self.cutoffs))
        if len(points) < 2:
            raise ValueError("a sweep needs two distinct rows or more, and there is 1 sample")
        random = check_random_state(self.random_state)
        rows, folds = stratified_folds(targets, HOLDOUT_INTERVAL, self.search_rows, random)
        seen, held = (
            (points[part], targets[part], weights[part])
            for part in (rows[folds != 0], rows[folds == 0])
        )

        def attempt(acuity: float, cutoff: float) -> SweepPoint:
            model = CobwebClassifier(acuity=acuity, cutoff=cutoff, random_state=self.random_state)
            return SweepPoint(1 - model.fit(*seen).score(*held), acuity, cutoff, model.n_clusters_)

        run, later = Parallel(self.n_jobs), delayed(attempt)
        self.acuity_sweep_: list[SweepPoint] = run(later(each, CUTOFF) for each in self.acuities)
        acuity = min(self.acuity_sweep_).acuity
        self.cutoff_sweep_: list[SweepPoint] = run(later(acuity, each) for each in self.cutoffs)
        return acuity, min(self.cutoff_sweep_).cutoff


def _shares(tree: ConceptTree, votes: Array) -> Array:
    """A node with no training rows of its own uses those below it, or else its parent's."""
    nodes = range(len(votes))
    below = votes.copy()
    for node in reversed(nodes):
        below[node] += below[tree.children(node)].sum(axis=0)
    for node in nodes:
        children = below[tree.children(node)]
        children[~children.any(axis=1)] = below[node]
    votes = np.where(votes.any(axis=1, keepdims=True), votes, below)
    shares: Array = votes / votes.sum(axis=1, keepdims=True)
    return shares
