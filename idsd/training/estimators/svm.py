"""FA-SVM (Indira Priyadarsini and Ramesh Babu), and the two baselines of that paper."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from idsd.detect.parts import floats
from idsd.detect.rbf import Projection, RbfScorer
from idsd.training.estimators.common import (
    Array,
    class_names,
    labelled_rows,
    leads_over_normal,
    require_positive,
    row_keys,
    rows_to_judge,
)
from idsd.training.estimators.factors import FactorScores, moments
from idsd.training.estimators.reduction import expand, reduce_centres

KERNEL_CACHE_MB = 500


class PlainSVM(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """One RBF SVM for each class against the rest; the highest decision value wins.

    Parameters
    ----------
    C, gamma : as in SVC. The defaults are the paper's.
    max_centres : reduce the support vectors to this many centres; None keeps them all.
    random_state : seeds that reduction.

    Attributes
    ----------
    centres_, weights_, bias_ : [centres, columns], [SVMs, centres] and [SVMs].
    n_support_vectors_ : their number before any reduction.
    """

    centres_: Array
    weights_: Array

    def __init__(
        self,
        *,
        C: float = 10.0,
        gamma: float = 0.01,
        max_centres: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.max_centres = max_centres
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        require_positive(C=self.C, gamma=self.gamma, max_centres=self.max_centres)
        points, targets, weights = labelled_rows(self, X, y, sample_weight)
        if len(self.classes_) < 2:
            raise ValueError("an SVM needs two classes or more, and the rows have 1 class")
        self.projection_ = self._fit_projection(points, weights)
        points = self._project(points)
        self._fit_machines(points, targets, weights)
        if self.max_centres and len(np.unique(row_keys(self.centres_))) > self.max_centres:
            self.centres_, self.weights_ = reduce_centres(
                *(self.centres_, self.weights_, self.bias_, self.gamma),
                count=self.max_centres,
                points=points,
                random=check_random_state(self.random_state),
            )
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """[rows, classes], or [rows] in favour of the second of two classes."""
        points = self._project(rows_to_judge(self, X))
        values: Array = expand(points, self.centres_, self.weights_, self.gamma) + self.bias_
        return values[:, 0] if len(self.classes_) == 2 else values

    def predict(self, X: ArrayLike) -> Array:
        values = self.decision_function(X)
        winners = (values > 0).astype(np.intp) if values.ndim == 1 else values.argmax(axis=1)
        labels: Array = self.classes_[winners]
        return labels

    def to_scorer(self) -> RbfScorer:
        """The same decisions in the daemon's form."""
        check_is_fitted(self)
        terms = np.column_stack([self.weights_, self.bias_])
        if len(self.classes_) == 2:
            terms = np.vstack([-terms, terms])
        # Halved, so that a row on both SVMs' margins scores 1.
        attacks, terms = leads_over_normal(class_names(self.classes_), terms / 2)
        return RbfScorer(
            classes=attacks,
            gamma=float(self.gamma),
            centres=floats(self.centres_),
            weights=floats(terms[:, :-1]),
            bias=floats(terms[:, -1]),
            projection=Projection(*map(floats, self.projection_)) if self.projection_ else None,
        )

    def _fit_projection(self, points: Array, weights: Array) -> tuple[Array, Array] | None:
        """The matrix and the offset that turn rows into what the SVMs see."""
        return None

    def _project(self, points: Array) -> Array:
        return points @ self.projection_[0] + self.projection_[1] if self.projection_ else points

    def _fit_machines(self, points: Array, targets: Array, weights: Array) -> None:
        positives = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        coefficients = np.zeros((len(positives), len(points)))
        self.bias_ = np.zeros(len(positives))
        for at, positive in enumerate(positives):
            machine = SVC(C=self.C, gamma=self.gamma, cache_size=KERNEL_CACHE_MB)
            machine.fit(points, targets == positive, sample_weight=weights)
            coefficients[at, machine.support_] = machine.dual_coef_[0]
            self.bias_[at] = machine.intercept_[0]
        support = coefficients.any(axis=0)
        self.centres_, self.weights_ = points[support], coefficients[:, support]
        self.n_support_vectors_ = len(self.centres_)


class PCASVM(PlainSVM):
    """The SVMs on the first `n_components` principal components. See PlainSVM for the rest."""

    def __init__(
        self,
        n_components: int = 19,
        *,
        C: float = 10.0,
        gamma: float = 0.01,
        max_centres: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(C=C, gamma=gamma, max_centres=max_centres, random_state=random_state)
        self.n_components = n_components

    def _fit_projection(self, points: Array, weights: Array) -> tuple[Array, Array]:
        require_positive(n_components=self.n_components)
        mean, covariance = moments(points, weights)  # scikit-learn's PCA takes no weights
        matrix = np.linalg.eigh(covariance).eigenvectors[:, ::-1][:, : self.n_components]
        return matrix, -mean @ matrix


class FASVM(PlainSVM):
    """The SVMs on factor scores. See FactorScores and PlainSVM for the parameters they share.

    Parameters
    ----------
    keep_binary : columns of two values, such as one-hot symbols, go to the SVMs beside the
        factors instead of into them. The paper has every column in the factors.

    Attributes
    ----------
    factors_ : the fitted FactorScores.
    factored_ : [columns], True for those that went into it.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> FASVM().fit(X, y).factors_.n_factors_
    2
    """

    def __init__(
        self,
        n_factors: int | None = None,
        *,
        extraction: str = "principal_components",
        rotation: str | None = "varimax",
        keep_binary: bool = False,
        C: float = 10.0,
        gamma: float = 0.01,
        max_centres: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(C=C, gamma=gamma, max_centres=max_centres, random_state=random_state)
        self.n_factors = n_factors
        self.extraction = extraction
        self.rotation = rotation
        self.keep_binary = keep_binary

    def _fit_projection(self, points: Array, weights: Array) -> tuple[Array, Array]:
        binary = ((points == points.min(axis=0)) | (points == points.max(axis=0))).all(axis=0)
        kept = binary & (self.keep_binary and not binary.all())
        self.factored_ = ~kept
        self.factors_ = FactorScores(
            self.n_factors, extraction=self.extraction, rotation=self.rotation
        ).fit(points[:, self.factored_], sample_weight=weights)
        columns = np.eye(points.shape[1])
        matrix = np.hstack([columns[:, self.factored_] @ self.factors_.matrix_, columns[:, kept]])
        return matrix, np.pad(self.factors_.offset_, (0, kept.sum()))
