"""Seeded draws and splits of a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idsd.common.errors import IdsdError
from idsd.training.tables import Table


def draw(table: Table, counts: Mapping[int, int], seed: int) -> Table:
    """`counts` rows of each class, or all that it has, in a random order."""
    order = np.random.default_rng(seed).permutation(len(table))
    classes = table.truth[order]
    chosen = [np.flatnonzero(classes == kind)[:count] for kind, count in counts.items()]
    return table[order[np.sort(np.concatenate(chosen))]]


def in_proportion(table: Table, rows: int, fewest: int) -> dict[int, int]:
    """Counts that add up to `rows`. The largest class makes room for `fewest` of each."""
    sizes = np.bincount(table.truth)
    rows = min(rows, len(table))
    counts = np.maximum(sizes * rows // len(table), np.minimum(sizes, fewest))
    largest = counts.argmax()
    counts[largest] = max(counts[largest] + rows - counts.sum(), fewest)
    return dict(enumerate(counts.tolist()))


def held_out(truth: NDArray[Any], share: float, seed: int) -> NDArray[np.bool_]:
    """Marks that share of the rows of every class that has rows enough."""
    order = np.random.default_rng(seed).permutation(len(truth))
    by_class = order[np.argsort(truth[order], kind="stable")]
    is_held = np.zeros(len(truth), np.bool_)
    is_held[by_class] = np.diff(np.floor(np.arange(len(truth) + 1) * share + 1e-9)) > 0
    if is_held.all() or not is_held.any():
        raise IdsdError("the table has too few distinct rows to hold some out: add rows")
    return is_held


def split(table: Table, test_share: float, seed: int) -> tuple[Table, Table]:
    """A training and a test part."""
    is_test = held_out(table.truth, test_share, seed)
    return table[~is_test], table[is_test]
