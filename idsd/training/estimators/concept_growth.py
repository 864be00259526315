"""Grows COBWEB/CLASSIT's tree one row at a time, with the operators in Weka's order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from idsd.detect.concepts import ConceptTree, Moments, category_utility, sharpness
from idsd.detect.parts import integers

Operator = Literal["new", "insert", "merge", "split"]


@dataclass(slots=True, eq=False)
class Concept:
    moments: Moments
    children: list["Concept"] = field(default_factory=list)


class Move(NamedTuple):
    utility: float
    operator: Operator
    best: int  # the child that gains most from the row
    second: int


class GrowingTree:
    def __init__(self, first_row: Moments, acuity: float, cutoff: float) -> None:
        self.root = Concept(first_row)
        self.acuity = acuity
        self.cutoff = cutoff
        self.operators: Counter[Operator] = Counter()

    def add(self, row: Moments) -> None:
        node: Concept | None = self.root
        while node is not None:
            before, node.moments = node.moments, node.moments + row
            if node.children:
                node = self._place(node, row)
                continue
            old, new, both = sharpness(np.array([before, row, node.moments]), self.acuity)
            if category_utility(old + new - both, node.moments[0], 2) >= self.cutoff:
                node.children = [Concept(before), Concept(row)]
            return

    def freeze(self) -> ConceptTree:
        nodes, ends = [self.root], []
        for node in nodes:
            nodes.extend(node.children)
            ends.append(len(nodes))
        moments = np.array([node.moments for node in nodes])
        return ConceptTree(float(self.acuity), moments, integers(ends))

    def _place(self, node: Concept, row: Moments) -> Concept | None:
        """Rearranges the node's children for the row, and gives the one that takes it, if any."""
        while True:
            children = node.children
            move = self._best_move(node, children, row)
            host = children[move.best]
            if host.children:
                lifted = [child for child in children if child is not host] + host.children
                utility = self._best_move(node, lifted, row).utility
                if utility > move.utility:
                    move = move._replace(utility=utility, operator="split")
            if move.utility < self.cutoff:
                node.children = []
                return None
            self.operators[move.operator] += 1
            match move.operator:
                case "new":
                    children.append(Concept(row))
                    return None
                case "insert":
                    return host
                case "merge":
                    pair = [host, children[move.second]]
                    merged = Concept(pair[0].moments + pair[1].moments, pair)
                    node.children = [child for child in children if child not in pair] + [merged]
                    return merged
                case "split":
                    node.children = lifted

    def _best_move(self, node: Concept, children: Sequence[Concept], row: Moments) -> Move:
        """The best of a new leaf, the best child and a merge. A later one must be better."""
        size, count = len(children), node.moments[0]
        without = np.array([child.moments for child in children])
        values = sharpness(np.vstack([without, without + row, row, node.moments]), self.acuity)
        before, joined, (alone, parent) = values[:size], values[size:-2], values[-2:]
        gain = before.sum() - parent
        best, second = np.argsort(before - joined, kind="stable")[:2]
        utilities: dict[Operator, float] = {
            "new": category_utility(gain + alone, count, size + 1),
            "insert": category_utility(gain + joined[best] - before[best], count, size),
        }
        if size > 2:  # else the merged child would be the node itself
            merged = float(sharpness(without[best] + without[second] + row, self.acuity))
            change = merged - before[best] - before[second]
            utilities["merge"] = category_utility(gain + change, count, size - 1)
        operator = max(utilities, key=utilities.__getitem__)
        return Move(utilities[operator], operator, best, second)
