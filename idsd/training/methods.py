"""The methods that `idsd train --method` and `idsd compare` know by name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn.pipeline import Pipeline

from idsd.training.estimators import (
    FASVM,
    PCASVM,
    AttributeEncoder,
    FarthestFirstClassifier,
    GridCSVM,
    KMeansClassifier,
    PlainSVM,
    SweptCobweb,
)
from idsd.training.estimators.csvm import KERNELS

DEFAULT_METHOD = "fa-svm+clusters"
CENTRES = 256  # what support vectors are reduced to, for the daemon's speed


@dataclass(frozen=True, slots=True)
class Method:
    summary: str
    encoder: Callable[[], AttributeEncoder]
    estimator: Callable[[], Any]
    max_rows: int = 25_000  # a larger table is sampled down to this
    guarded: bool = False  # clusters of normal traffic and the false-alarm filter are added

    def pipeline(self) -> Pipeline:
        """Unfitted. It takes rows of attributes."""
        return Pipeline([("encoder", self.encoder()), ("estimator", self.estimator())])


def paper_a_encoder() -> AttributeEncoder:
    return AttributeEncoder(symbols="coded", log=False, bins=10, scaling="standard")


def tuned_fa_svm() -> FASVM:
    return FASVM(16, keep_binary=True, gamma=0.03, max_centres=CENTRES)


METHODS = {
    DEFAULT_METHOD: Method(
        "fa-svm, or far from all normal clusters; then the filter",
        AttributeEncoder,
        tuned_fa_svm,
        guarded=True,
    ),
    "fa-svm": Method("factor analysis and RBF SVMs, tuned", AttributeEncoder, tuned_fa_svm),
    "fa-svm-paper": Method("the same, as published", paper_a_encoder, lambda: FASVM(12)),
    "svm": Method("RBF SVMs on all attributes", paper_a_encoder, PlainSVM),
    "pca-svm": Method("RBF SVMs on 19 principal components", paper_a_encoder, PCASVM),
    "kmeans": Method("the class of the nearest cosine cluster", AttributeEncoder, KMeansClassifier),
    "farthest-first": Method(
        "the same, with centres by farthest-first traversal",
        AttributeEncoder,
        FarthestFirstClassifier,
    ),
    **{
        f"csvm-{kernel}": Method(
            f"C-SVMs with the {kernel} kernel, by grid search",
            AttributeEncoder,
            partial(GridCSVM, kernel, n_jobs=-1),
            max_rows=10_000,
        )
        for kernel in KERNELS
    },
    "cobweb": Method(
        "the class of a COBWEB concept, with acuity and cutoff swept",
        AttributeEncoder,
        partial(SweptCobweb, n_jobs=-1),
        max_rows=10_000,
    ),
}
