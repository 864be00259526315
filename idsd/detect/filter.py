"""The false-alarm filter: k-means, a similarity step and a decision tree.

It fails open. A tree may call an alarm false that is unlike anything it has seen, so its
decision is used only for alarms that lie close to known false ones.
"""

from functools import cached_property
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from idsd.common.errors import IdsdError
from idsd.detect.encoding import Encoding
from idsd.detect.forest import Forest
from idsd.detect.packing import pack, read_manifest, unpack
from idsd.detect.parts import Floats, Part, Rows, floats, require, require_array
from idsd.detect.scorer import Distances, clipped_sqrt, in_blocks
from idsd.detect.verdicts import CLASSES

EXACT_SIMILARITY = 0.99  # an exact match, allowing for float32's rounding
MIN_NONZERO = 0.15  # just under what a count of 1 is encoded as


class EncodedFilter(Part, frozen=True):
    """The filter's decision on encoded alarms."""

    centres: Floats  # k-means over all known alarms
    false_share: Floats  # of each cluster
    known_false: Floats
    neighbours: int
    min_similarity: float  # 1 / (1 + distance), averaged over the nearest known false alarms
    forest: Forest  # how likely an alarm is false, from its columns and its cluster's false share
    fail_open: bool = True  # else similar alarms are dropped, and the trees judge all others

    def __post_init__(self) -> None:
        require_array("centres", self.centres, None, None)
        require_array("false_share", self.false_share, len(self.centres))
        require_array("known_false", self.known_false, None, self.width)
        require(len(self.centres) and self.neighbours > 0, "the filter is empty")
        require(self.forest.column.max() <= self.width, "a tree tests a column that is missing")

    @property
    def width(self) -> int:
        return int(self.centres.shape[1])

    def is_false(self, points: Floats) -> NDArray[np.bool_]:
        verdicts = np.zeros(len(points), np.bool_)
        if not len(self.known_false):
            return verdicts
        familiar = points[:, self._always_zero_columns].max(axis=1, initial=0) < MIN_NONZERO
        share = np.zeros(len(points), np.float32)
        asked = familiar | (not self.fail_open)
        share[asked] = in_blocks(self._cluster_share, points[asked], 1)[:, 0]
        if self.fail_open:
            asked &= share > 0  # skips the costly neighbour search for a real flood
        points, share = points[asked], share[asked]
        nearest, mean = in_blocks(self._similarities, points, 2).T
        similar = familiar[asked] & (mean >= self.min_similarity)
        by_trees = self.forest(np.column_stack([points, share])) > 0.5
        judged = similar & by_trees if self.fail_open else similar | by_trees
        verdicts[asked] = judged | (nearest >= EXACT_SIMILARITY)
        return verdicts

    @cached_property
    def _always_zero_columns(self) -> NDArray[np.intp]:
        return np.flatnonzero(~self.known_false.any(axis=0))

    @cached_property
    def _to_centres(self) -> Distances:
        return Distances(self.centres)

    @cached_property
    def _to_known_false(self) -> Distances:
        return Distances(self.known_false)

    def _cluster_share(self, points: Floats) -> Floats:
        return floats(self.false_share[self._to_centres(points).argmin(axis=0)])[:, None]

    def _similarities(self, points: Floats) -> Floats:
        """To the nearest known false alarm, and the mean over the nearest few."""
        count = min(self.neighbours, len(self.known_false))
        squares = np.ascontiguousarray(self._to_known_false(points).T)
        squares.partition(count - 1, axis=1)
        similarities = 1 / (1 + clipped_sqrt(np.sort(squares[:, :count], axis=1)))
        return floats(np.column_stack([similarities[:, 0], similarities.mean(axis=1)]))


class AlarmFilter(Part, frozen=True):
    encoding: Encoding
    sieve: EncodedFilter
    candidate: str  # the algorithm that had the best decision value

    def __post_init__(self) -> None:
        width = len(self.encoding.names) + len(CLASSES)
        require(self.sieve.width == width, "the filter does not match its encoding")

    def is_false(
        self, attributes: Floats, classes: NDArray[np.uint8], positions: Rows | None = None
    ) -> NDArray[np.bool_]:
        """Which of these alarms, of the classes that the model gave them, to drop.

        `positions` has each alarm's row in `attributes`, unless they simply match one for one.
        """
        positions = np.arange(len(classes)) if positions is None else positions
        verdicts, by_row = np.zeros(len(classes), np.bool_), np.zeros(len(attributes), np.bool_)
        for attack_class in np.flatnonzero(np.bincount(classes)):
            own = classes == attack_class
            rows = np.flatnonzero(np.bincount(positions[own]))  # each once
            points, runs = self.encoding.encode_runs(attributes, rows)
            alarms = with_classes(points, np.full(len(points), attack_class, np.uint8))
            by_row[rows] = self.sieve.is_false(alarms)[runs]
            verdicts[own] = by_row[positions[own]]
        return verdicts

    def to_bytes(self) -> bytes:
        packed = pack(self)
        return packed.manifest + b"\n" + packed.arrays

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        manifest, _, arrays = stored.partition(b"\n")
        try:
            return unpack(read_manifest(manifest, "the stored filter"), arrays, cls)
        except (ValueError, msgspec.DecodeError) as fault:
            raise IdsdError(f"the stored filter is damaged ({fault}): train it again") from fault


def encode_alarms(encoding: Encoding, attributes: Floats, classes: NDArray[np.uint8]) -> Floats:
    return with_classes(encoding.encode(attributes), classes)


def with_classes(points: Floats, classes: NDArray[np.uint8]) -> Floats:
    one_hot = np.arange(len(CLASSES))[:, None] == classes
    return np.vstack([points.T, one_hot], dtype=np.float32).T
