"""A model: members that are asked in order, and a filter for their false alarms."""

from functools import cache, cached_property
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from idsd.attacks.registry import KIND_OF_MEMBER, KINDS
from idsd.common.errors import IdsdError
from idsd.detect.encoding import require_columns
from idsd.detect.explanation import Explainer
from idsd.detect.filter import AlarmFilter
from idsd.detect.folder import read_folder, write_folder
from idsd.detect.member import UNJUDGED, Member
from idsd.detect.packing import pack
from idsd.detect.parts import Floats, Part, Rows, floats, require
from idsd.detect.table_model import TableModel
from idsd.detect.verdicts import (
    CLASS_OF_KIND,
    CLASSES,
    GENERIC_KIND_OF_CLASS,
    NORMAL,
    Reason,
    Verdicts,
)

SHIPPED = ("default", "kdd99")
BATCH_ROWS = 12_288  # bounds the memory that a large table takes

Codes = NDArray[np.uint8]


class Model(Part, frozen=True):
    name: str
    members: tuple[Member, ...]
    filter: AlarmFilter | None = None
    about: dict[str, str | int | float] = {}  # noqa: RUF012 - msgspec copies it

    def __post_init__(self) -> None:
        require(self.members, "a model has no members")

    @cached_property
    def digest(self) -> str:
        """The start of the checksum: equal for equal models, wherever they are stored."""
        return pack(self).digest[:12]

    @cached_property
    def attributes(self) -> tuple[str, ...]:
        """The names of those that its members read."""
        return tuple(dict.fromkeys(name for each in self.members for name in each.attributes))

    @cached_property
    def is_trained_on_kdd(self) -> bool:
        """Whether it knows only the traffic of 1999, and so cannot be trusted on today's."""
        return any(member.encoding.kdd_conventions for member in self.members)

    @cached_property
    def has_gate(self) -> bool:
        return any(member.gate for member in self.members)

    @cached_property
    def _explainers(self) -> list[Explainer]:
        return [Explainer(member) for member in self.members]

    @cached_property
    def _kinds(self) -> list[Codes]:
        """For each member, the kind of each column of its scores."""
        by_member = [GENERIC_KIND_OF_CLASS[member.classes] for member in self.members]
        for member, kinds in zip(self.members, by_member, strict=True):
            if kind := KIND_OF_MEMBER.get(member.name):
                kinds[member.classes == CLASS_OF_KIND[KINDS.index(kind)]] = KINDS.index(kind)
        return by_member

    def judge(self, attributes: Floats, *, alarms_only: bool = False) -> Verdicts:
        """The first member that says "attack" gives a row its class and kind.

        With `alarms_only`, which is faster, the confidence of a normal row means nothing.
        """
        classes, kinds = np.zeros((2, len(attributes)), np.uint8)
        scores = np.full(len(attributes), UNJUDGED if self.has_gate else -np.inf, np.float32)
        for start in range(0, len(attributes), BATCH_ROWS):
            batch = np.asarray(attributes[start : start + BATCH_ROWS], np.float32)
            part = slice(start, start + BATCH_ROWS)
            self._judge_batch(batch, classes[part], kinds[part], scores[part], alarms_only)
        return Verdicts(classes, floats(0.5 + 0.5 * np.tanh(np.abs(scores))), kinds)

    def score(self, attributes: Floats, attack_class: int) -> Floats:
        """Each row's highest score for an attack class, over the members. Above 0 is an alarm."""
        scores = [
            self.members[index].scores(attributes)[:, at]
            for index, at in self._members_for(attack_class)
        ]
        return floats(np.max(scores, axis=0) if scores else np.full(len(attributes), UNJUDGED))

    def explain(
        self, row: Floats, attack_class: int, most: int = 3, *, kind_id: int | None = None
    ) -> list[Reason]:
        """The attributes that weighed most in giving `row` that class and kind, heaviest first."""
        row, candidates = floats(row), self._members_for(attack_class)
        of_kind = [(index, at) for index, at in candidates if self._kinds[index][at] == kind_id]
        chosen = of_kind[0] if len(of_kind) == 1 else self._strongest(row, of_kind or candidates)
        return self._explainers[chosen[0]].reasons(row, chosen[1], most) if chosen else []

    def save(self, folder: str | Path) -> None:
        """Writes a new or empty folder, or replaces the model in one, in a single step."""
        write_folder(Path(folder), self)

    def _judge_batch(
        self, batch: Floats, classes: Codes, kinds: Codes, scores: Floats, alarms_only: bool
    ) -> None:
        """Fills in each row's class, kind and highest score."""
        still_normal: dict[tuple[str, ...], Rows] = {}  # by gate, since members share them
        for member, member_kinds in zip(self.members, self._kinds, strict=True):
            require_columns(batch, member.attributes)
            if (rows := still_normal.get(member.gate)) is None:
                is_asked = member.admits(batch) & (classes == NORMAL)
                rows = still_normal[member.gate] = is_asked.nonzero()[0]
            if not len(rows):
                continue
            by_class = member.score_rows(batch, rows, alarms_only=alarms_only)
            best = by_class.max(axis=1)
            if alarms_only and best.max() <= 0:
                continue
            scores[rows] = np.maximum(scores[rows], best)
            if (attack := best > 0).any():
                alarms, columns = rows[attack], by_class[attack].argmax(axis=1)
                classes[alarms], kinds[alarms] = member.classes[columns], member_kinds[columns]
                still_normal.clear()

    def _strongest(self, row: Floats, candidates: list[tuple[int, int]]) -> tuple[int, int] | None:
        """The first that says "attack", or else the one that comes closest."""
        best, chosen = -np.inf, None
        for index, at in candidates:
            if (score := self.members[index].scores(row[None])[0, at]) > best:
                best, chosen = score, (index, at)
            if best > 0:
                break
        return chosen

    def _members_for(self, attack_class: int) -> list[tuple[int, int]]:
        """The positions of the members that can name a class, each with the column of its score."""
        return [
            (index, at)
            for index, member in enumerate(self.members)
            for at, name in enumerate(member.scorer.classes)
            if name == CLASSES[attack_class]
        ]


def load_any_model(source: str | Path) -> Model | TableModel:
    """Opens a shipped model by its name, or a folder."""
    if source in SHIPPED:
        return _shipped_model(str(source))
    return read_folder(Path(source), Model, TableModel)  # type: ignore[return-value]


def load_model(source: str | Path) -> Model:
    """The same, for work that needs idsd's own attributes and classes."""
    if isinstance(model := load_any_model(source), TableModel):
        raise IdsdError(f"the model in {source} was trained with --label, and cannot be used here")
    return model


def host_model() -> Model:
    """The judges of changes in hosts. They are asked beside whichever model judges the rest."""
    return _shipped_model("hosts")


@cache  # it changes only with the program, whose folder may be closed to the daemon's user
def _shipped_model(name: str) -> Model:
    return read_folder(Path(import_module("idsd.models").__path__[0], name), Model)
