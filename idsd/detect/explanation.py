"""Why a member raised an alarm: the attributes whose reset to normal lowers its score most.

Resetting one attribute at a time finds nothing when several say the same, or far from the
training data, where an RBF score is flat. So attributes are reset one after another, in many
orders, all the way to a normal row, and each is credited with its mean fall: its Shapley value.
"""

from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from idsd.detect.member import Member
from idsd.detect.parts import Floats, floats
from idsd.detect.verdicts import Reason
from idsd.features.attributes import ATTRIBUTES, COLUMN

ORDERS = 12  # each is also walked backwards, which cancels most of the sampling error
SPARE_CANDIDATES = 3


def explain(member: Member, row: Floats, score_column: int, most: int) -> list[Reason]:
    normal = nearest_normal(member, row)
    columns = np.flatnonzero(row != normal)
    if not len(columns) or most < 1:
        return []

    def score_after(reset: NDArray[np.bool_]) -> Floats:
        rows = np.tile(row, (len(reset), 1))
        rows[:, columns] = np.where(reset, normal[columns], row[columns])
        return member.scores(rows)[:, score_column]

    turns = _turns(len(columns))
    steps = np.arange(len(columns) + 1)
    walks = score_after((turns[:, None, :] < steps[:, None]).reshape(-1, len(columns)))
    falls = -np.diff(walks.reshape(len(turns), -1))
    weights = np.take_along_axis(falls, turns, axis=1).mean(axis=0)

    # Among the heaviest, prefer those that also lower the score when they alone are reset.
    heaviest = [at for at in np.argsort(-weights)[: most + SPARE_CANDIDATES] if weights[at] > 0]
    if not heaviest:
        return []
    groups = np.array(list(combinations(heaviest, min(most, len(heaviest)))))
    reset = np.zeros((len(groups), len(columns)), np.bool_)
    np.put_along_axis(reset, groups, True, axis=1)
    best = groups[np.argmax(weights[groups].sum(axis=1) - score_after(reset))]
    return [
        Reason(
            ATTRIBUTES[column].name,
            shown_value(row, column),
            shown_value(normal, column),
            float(weight),
        )
        for column, weight in zip(columns[best], weights[best], strict=True)
    ]


def nearest_normal(member: Member, row: Floats) -> Floats:
    """The row with the values of the most similar normal traffic that the member would pass."""
    rows = np.tile(row, (len(member.normal), 1))
    for values, profile in zip(rows, member.normal, strict=True):
        for name, value in profile.items():
            symbols = ATTRIBUTES[COLUMN[name]].symbols
            values[COLUMN[name]] = symbols.index(value) if isinstance(value, str) else value
    points = member.encoding.encode(np.vstack([row, rows]))
    distances = np.abs(points[1:] - points[0]).sum(axis=1)
    flagged = member.scores(rows).max(axis=1) > 0
    other_protocol = rows[:, COLUMN["protocol_type"]] != row[COLUMN["protocol_type"]]
    return floats(rows[np.lexsort((distances, other_protocol, flagged))[0]])


@cache
def _turns(count: int) -> NDArray[np.intp]:
    """[orders, count]: the step at which each attribute is reset. The same in every run."""
    forwards = np.random.default_rng(0).random((ORDERS, count)).argsort(axis=1)
    return np.vstack([forwards, count - 1 - forwards])


def shown_value(row: Floats, column: int) -> float | str:
    symbols = ATTRIBUTES[column].symbols
    # By way of its shortest text, so that float32's 0.07 does not become 0.07000000029.
    return symbols[int(row[column])] if symbols else float(str(row[column]))
