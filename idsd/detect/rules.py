"""Applies the kinds' plain rules on top of a model's verdicts."""

from collections.abc import Mapping

import numpy as np

from idsd.attacks.judges import Columns, Rule
from idsd.attacks.registry import ADDED_KIND, KINDS
from idsd.detect.explanation import shown_value
from idsd.detect.parts import Floats
from idsd.detect.verdicts import CLASS_OF_KIND, NORMAL, Reason, Verdicts
from idsd.features.attributes import COLUMN
from idsd.features.records import Records

RULES = sorted(
    ((kind_id, kind.rule) for kind_id, kind in enumerate(KINDS) if kind.rule),
    key=lambda each: each[1].is_fallback,
)


def with_rules(verdicts: Verdicts, records: Records) -> Verdicts:
    """Leaves `verdicts` as they are."""
    columns, result = Columns(records.distinct), verdicts
    ruled = verdicts.kinds == ADDED_KIND  # these rows are copies, and the rules see the originals
    for kind_id, rule in RULES:
        holds = rule.holds(columns)
        if not holds.any():
            continue
        if result is verdicts:
            result = verdicts[np.arange(len(records))]
        holds = holds[records.positions]
        rows = holds & (result.classes == NORMAL if rule.is_fallback else ~ruled)
        result.classes[rows], result.kinds[rows] = CLASS_OF_KIND[kind_id], kind_id
        result.confidence[rows], ruled[rows] = 1, True
    return result


def rule_reasons(rule: Rule, row: Floats) -> list[Reason]:
    """Nothing if the rule does not hold for this record."""
    if not rule.holds(Columns(row[None]))[0]:
        return []
    return departures(rule.reasons, row)


def departures(normal_values: Mapping[str, float], row: Floats) -> list[Reason]:
    return [
        Reason(name, shown_value(row, COLUMN[name]), normal, 1.0)
        for name, normal in normal_values.items()
        if row[COLUMN[name]] != normal
    ]
