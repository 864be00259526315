"""COBWEB/CLASSIT's tree of concepts: category utility, and the descent of a new row."""

import math

import numpy as np
from numpy.typing import NDArray

from idsd.detect.parts import Floats, Integers, Part, require, require_array
from idsd.detect.scorer import Scorer

# The last axis holds a count, each column's sum and each column's sum of squares.
# Adding two gives the moments of both sets of rows.
Moments = NDArray[np.float64]
Doubles = NDArray[np.float64]


def moments_of(points: NDArray[np.floating]) -> Moments:
    return np.column_stack([np.ones(len(points)), points, np.square(points, dtype=np.float64)])


def sharpness(moments: Moments, acuity: float) -> Doubles:
    """The count times the sum of 1 / deviation over the columns. Acuity is the least deviation."""
    width = moments.shape[-1] // 2
    count, sums, squares = moments[..., :1], moments[..., 1 : width + 1], moments[..., width + 1 :]
    variance = (squares - sums * sums / count) / np.maximum(count - 1, 1)
    total: Doubles = (count / np.sqrt(np.maximum(variance, acuity * acuity))).sum(axis=-1)
    return total


def category_utility(gain: float, count: float, children: int) -> float:
    """`gain` is the children's sharpness less their parent's, which holds `count` rows."""
    return gain / (count * children * 2 * math.sqrt(math.pi))


class ConceptTree(Part, frozen=True):
    """Nodes in breadth-first order: node i's children are from ends[i - 1], or 1, to ends[i]."""

    acuity: float
    moments: Moments
    ends: Integers

    def __post_init__(self) -> None:
        require(self.acuity > 0, "the acuity is not positive")
        require_array("ends", self.ends, None, dtype=np.int32)
        nodes = len(self.ends)
        require_array("moments", self.moments, nodes, None, dtype=np.float64)
        require(nodes and self.moments.shape[1] % 2, "the moments are incomplete")
        require(self.moments[:, 0].min() > 0, "a concept is empty")
        is_tree = (self.ends > np.arange(nodes)).all() and (np.diff(self.ends) >= 0).all()
        require(is_tree and self.ends[-1] == nodes, "the concepts do not form a tree")

    @property
    def width(self) -> int:
        return int(self.moments.shape[1] // 2)

    def children(self, node: int) -> slice:
        return slice(int(self.ends[node - 1]) if node else 1, int(self.ends[node]))

    def locate(self, points: NDArray[np.floating]) -> NDArray[np.intp]:
        """Each row's node: it follows the best child until a new leaf would be as good."""
        rows = moments_of(points)
        nodes = np.zeros(len(rows), np.intp)
        waiting = [(0, np.arange(len(rows)))]
        while waiting:
            node, here = waiting.pop()
            nodes[here] = node
            children = self.children(node)
            if children.start < children.stop:
                best = self._best_child(self.moments[node], self.moments[children], rows[here])
                waiting += [(children.start + at, here[best == at]) for at in set(best) - {-1}]
        return nodes

    def _best_child(self, parent: Moments, children: Moments, rows: Moments) -> NDArray[np.intp]:
        """-1 where a new leaf has at least as high a category utility."""
        before = sharpness(children, self.acuity)
        gain = before.sum() - sharpness(parent + rows, self.acuity)
        joined = np.array([sharpness(child + rows, self.acuity) for child in children]).T - before
        as_member = (gain + joined.max(axis=1)) / len(children)
        as_leaf = (gain + self.width / self.acuity) / (len(children) + 1)
        return np.where(as_member > as_leaf, joined.argmax(axis=1), -1)


class ConceptScorer(Scorer, frozen=True, tag="concepts"):
    """A class scores its share of the row's concept, less the share of normal rows."""

    tree: ConceptTree
    leads: Floats  # [nodes, classes]

    def __post_init__(self) -> None:
        super().__post_init__()
        require_array("leads", self.leads, len(self.tree.ends), len(self.classes))

    @property
    def width(self) -> int:
        return self.tree.width

    def scores(self, points: Floats) -> Floats:
        return self.leads[self.tree.locate(np.ascontiguousarray(points))]
