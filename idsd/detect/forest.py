"""Decision trees as flat arrays, walked for a whole batch at once."""

import numpy as np

from idsd.detect.parts import Floats, Integers, Part, floats, require, require_array

LEAF = -1


class Forest(Part, frozen=True):
    """One tree or several. Every array but `roots` has an entry for each node."""

    roots: Integers
    column: Integers  # what the node tests, or LEAF
    threshold: Floats
    children: Integers  # [nodes, 2]: for a value up to the threshold, and for one above it
    value: Floats

    def __post_init__(self) -> None:
        require_array("column", self.column, None, dtype=np.int32)
        nodes = len(self.column)
        require_array("roots", self.roots, None, dtype=np.int32)
        require_array("threshold", self.threshold, nodes)
        require_array("children", self.children, nodes, 2, dtype=np.int32)
        require_array("value", self.value, nodes)
        inside = (self.roots >= 0) & (self.roots < nodes)
        require(len(inside) and inside.all() and self.column.min() >= LEAF, "a tree is broken")
        # Children must come after their parents, which rules out cycles.
        onwards = (self.children > np.arange(nodes)[:, None]) & (self.children < nodes)
        require(onwards[self.column != LEAF].all(), "a tree's branch leads nowhere")

    def __call__(self, points: Floats) -> Floats:
        """The mean, over the trees, of the value of the leaf that each row reaches."""
        nodes = np.tile(self.roots, len(points))
        walking = np.flatnonzero(self.column[nodes] != LEAF)
        while len(walking):
            at = nodes[walking]
            above = points[walking // len(self.roots), self.column[at]] > self.threshold[at]
            nodes[walking] = self.children[at, above.astype(np.intp)]
            walking = walking[self.column[nodes[walking]] != LEAF]
        return floats(self.value[nodes].reshape(len(points), len(self.roots)).mean(axis=1))
