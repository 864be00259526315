"""What the estimators that choose their own settings share."""

import numpy as np

from idsd.training.estimators.common import Array

MIN_CLASS_ROWS = 30


def stratified_folds(
    targets: Array, folds: int, most_rows: int, random: np.random.RandomState
) -> tuple[Array, Array]:
    """Draws about `most_rows` rows, keeping all of rare classes, and gives each one a fold.

    Unlike StratifiedKFold it accepts a class with fewer rows than folds, as U2R often is.
    """
    if folds < 2:
        raise ValueError(f"folds must be at least 2, not {folds!r}")
    drawn = []
    for target in np.unique(targets):
        own = random.permutation(np.flatnonzero(targets == target))
        drawn.append(own[: max(len(own) * most_rows // len(targets), MIN_CLASS_ROWS)])
    rows = np.concatenate(drawn)
    return rows, np.arange(len(rows)) % folds
