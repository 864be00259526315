"""C-SVM with four kernels, and the search of its 110-point grid (Scherer et al.)."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple, Self, get_args

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from idsd.detect.kernels import Kernel, KernelScorer, kernel_matrix
from idsd.training.estimators.common import (
    Array,
    class_names,
    labelled_rows,
    leads_over_normal,
    require_choice,
    require_positive,
    rows_to_judge,
)
from idsd.training.estimators.selection import stratified_folds

KERNELS: tuple[Kernel, ...] = get_args(Kernel)
GRID_C = tuple(2.0**power for power in range(-5, 16, 2))
GRID_GAMMA = tuple(2.0**power for power in range(-15, 4, 2))
SEARCH_ITERATIONS = 20_000  # the solver needs millions at some corners of the grid
MAX_ITERATIONS = 2_000_000
CHUNK_ROWS = 2048


class GridPoint(NamedTuple):
    """Sorts best first: by errors, and a tie goes to the model that is cheapest to compute."""

    stopped_early: bool
    error_rate: float
    support_vectors: int
    C: float
    gamma: float


class CSVM(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """One C-SVM for each class against the rest; the highest decision value wins.

    Parameters
    ----------
    kernel : "linear", "poly", "rbf" or "sigmoid".
    C, gamma, degree : as in SVC.

    Attributes
    ----------
    vectors_, weights_, bias_ : [support vectors, columns], [SVMs, support vectors] and [SVMs].
    C_, gamma_ : the values that were used.
    """

    def __init__(
        self,
        kernel: Kernel = "rbf",
        *,
        C: float = 32.0,
        gamma: float = 0.5,
        degree: int = 3,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.degree = degree

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        require_choice("kernel", self.kernel, *KERNELS)
        require_positive(degree=self.degree)
        points, targets, weights = labelled_rows(self, X, y, sample_weight)
        if len(self.classes_) < 2:
            raise ValueError("an SVM needs two classes or more, and the rows have 1 class")
        self.C_, self.gamma_ = self._choose(points, targets, weights)
        require_positive(C=self.C_, gamma=self.gamma_)
        machine = SVC(
            kernel=self.kernel,
            C=self.C_,
            gamma=self.gamma_,
            degree=self.degree,
            max_iter=MAX_ITERATIONS,
        )
        coefficients, self.bias_, _ = self._solve(machine, points, targets, weights)
        support = coefficients.any(axis=0)
        self.vectors_, self.weights_ = points[support], coefficients[:, support]
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """[rows, classes], or [rows] in favour of the second of two classes."""
        points = rows_to_judge(self, X)
        chunks = np.split(points, range(CHUNK_ROWS, len(points), CHUNK_ROWS))
        kernels = (
            kernel_matrix(chunk, self.vectors_, self.kernel, self.gamma_, self.degree)
            for chunk in chunks
        )
        values: Array = np.vstack([each @ self.weights_.T for each in kernels]) + self.bias_
        return values[:, 0] if len(self.classes_) == 2 else values

    def predict(self, X: ArrayLike) -> Array:
        values = self.decision_function(X)
        labels: Array = self.classes_[_winners(values.reshape(len(values), -1))]
        return labels

    def to_scorer(self) -> KernelScorer:
        """The same decisions in the daemon's form."""
        check_is_fitted(self)
        vectors, weights = self.vectors_, self.weights_
        if self.kernel == "linear":
            vectors, weights = np.eye(vectors.shape[1]), weights @ vectors
        terms = np.column_stack([weights, self.bias_])
        if len(self.classes_) == 2:
            terms = np.vstack([-terms, terms])
        # Halved, so that a row on both SVMs' margins scores 1.
        attacks, terms = leads_over_normal(class_names(self.classes_), terms / 2)
        return KernelScorer(
            classes=attacks,
            kernel=self.kernel,
            gamma=float(self.gamma_),
            degree=int(self.degree),
            vectors=vectors,
            weights=np.ascontiguousarray(terms[:, :-1]),
            bias=terms[:, -1].copy(),
        )

    def _choose(self, points: Array, targets: Array, weights: Array) -> tuple[float, float]:
        return self.C, self.gamma

    def _solve(
        self, machine: SVC, inputs: Array, targets: Array, weights: Array
    ) -> tuple[Array, Array, bool]:
        """Each SVM's coefficient for each row, its bias, and whether any ran out of iterations."""
        positives = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        coefficients = np.zeros((len(positives), len(inputs)))
        bias, stopped_early = np.zeros(len(positives)), False
        for at, positive in enumerate(positives):
            is_positive = targets == positive
            if is_positive.all() or not is_positive.any():  # a fold can lack a rare class
                bias[at] = 1 if is_positive.any() else -1
                continue
            machine.fit(inputs, is_positive, sample_weight=weights)
            coefficients[at, machine.support_] = machine.dual_coef_[0]
            bias[at] = machine.intercept_[0]
            stopped_early |= bool(machine.fit_status_)
        return coefficients, bias, stopped_early


class GridCSVM(CSVM):
    """A CSVM whose C and gamma are chosen by cross-validation. Copies of a row share a fold.

    Parameters
    ----------
    Cs, gammas : the grid; the paper's by default. The linear kernel has no gamma to search.
    folds : of the cross-validation.
    search_rows : the search sees at most this many distinct rows; the final fit sees all.
    n_jobs : threads, as in joblib.

    Attributes
    ----------
    grid_ : a GridPoint for each point, best first.
    """

    def __init__(
        self,
        kernel: Kernel = "rbf",
        *,
        Cs: Sequence[float] = GRID_C,
        gammas: Sequence[float] = GRID_GAMMA,
        folds: int = 3,
        search_rows: int = 2000,
        degree: int = 3,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.kernel = kernel
        self.Cs = Cs
        self.gammas = gammas
        self.folds = folds
        self.search_rows = search_rows
        self.degree = degree
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _choose(self, points: Array, targets: Array, weights: Array) -> tuple[float, float]:
        require_positive(Cs=min(self.Cs, default=0), gammas=min(self.gammas, default=0))
        random = check_random_state(self.random_state)
        rows, folds = stratified_folds(targets, self.folds, self.search_rows, random)
        search = delayed(self._try_gamma)
        jobs = (
            search(gamma, points[rows], targets[rows], weights[rows], folds)
            for gamma in ([1.0] if self.kernel == "linear" else self.gammas)
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            # LIBSVM releases the GIL, so threads run in parallel and share the rows.
            results = Parallel(self.n_jobs, prefer="threads")(jobs)
        self.grid_: list[GridPoint] = sorted(point for column in results for point in column)
        return self.grid_[0].C, self.grid_[0].gamma

    def _try_gamma(
        self, gamma: float, points: Array, targets: Array, weights: Array, folds: Array
    ) -> list[GridPoint]:
        """One kernel matrix serves every C, fold and class."""
        kernel = kernel_matrix(points, points, self.kernel, gamma, self.degree)
        totals = np.zeros((len(self.Cs), 3))
        for fold in np.unique(folds):
            seen, held = folds != fold, folds == fold
            among_seen, held_to_seen = kernel[np.ix_(seen, seen)], kernel[np.ix_(held, seen)]
            for at, C in enumerate(self.Cs):
                machine = SVC(kernel="precomputed", C=C, max_iter=SEARCH_ITERATIONS)
                with config_context(assume_finite=True, skip_parameter_validation=True):
                    coefficients, bias, stopped = self._solve(
                        machine, among_seen, targets[seen], weights[seen]
                    )
                wrong = _winners(held_to_seen @ coefficients.T + bias) != targets[held]
                totals[at] += stopped, weights[held] @ wrong, coefficients.any(axis=0).sum()
        return [
            GridPoint(bool(stopped), float(errors / weights.sum()), int(vectors), C, gamma)
            for C, (stopped, errors, vectors) in zip(self.Cs, totals, strict=True)
        ]


def _winners(values: Array) -> Array:
    return (values[:, 0] > 0).astype(np.intp) if values.shape[1] == 1 else values.argmax(axis=1)
