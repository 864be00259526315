"""Decides which alarms are held back: by a rule, by a mark, or by the model's own filter."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idsd.attacks.summary import PORTED
from idsd.common.addresses import Networks, pack_address
from idsd.detect.filter import AlarmFilter
from idsd.detect.verdicts import CLASSES, NORMAL
from idsd.triage.alarms import Alarms
from idsd.triage.alerts import Cause
from idsd.triage.marks import Attributes, Mark
from idsd.triage.settings import Rule, as_tuple

Mask = NDArray[np.bool_]


class _Matcher:
    def __init__(self, rule: Rule) -> None:
        self.reason = rule.reason
        classes = as_tuple(rule.kdd_class) or CLASSES[1:]
        self._kinds = np.array([name in classes for name in CLASSES])
        self._ends = {
            "source": Networks(as_tuple(rule.source)),
            "target": Networks(as_tuple(rule.target)),
        }
        self._ports = np.sort(
            [each << 16 | port for each in PORTED for port in as_tuple(rule.port)]
        )
        self._expiry = math.inf
        if rule.expires:
            midnight = datetime.combine(rule.expires, datetime.min.time(), UTC)
            self._expiry = midnight.timestamp() + timedelta(days=1).total_seconds()

    def match(self, alarms: Alarms) -> Mask:
        found: Mask = self._kinds[alarms["attack_class"]]
        if self._expiry < math.inf:  # neither in old traffic nor in new does an expired rule hold
            found &= np.maximum(alarms["last"], time.time()) < self._expiry
        for end, networks in self._ends.items():
            if networks and found.any():
                found &= networks.match(alarms[f"{end}_high"], alarms[f"{end}_low"])
        if len(self._ports) and found.any():
            found &= _among(alarms["port"], self._ports)
        return found


class Suppressor:
    def __init__(self) -> None:
        self.causes: list[Cause | None] = [None]  # by lane; a cause keeps its lane over reloads
        self.counts = dict.fromkeys(("filter", "mark", "rule"), 0)
        self._hits: Counter[str] = Counter()
        self._rules: list[_Matcher] = []
        self._marks: list[tuple[Mark, Networks]] = []
        self._marked = np.zeros(0, np.uint64)

    def set_rules(self, rules: Sequence[Rule]) -> None:
        self._rules = list(map(_Matcher, rules))

    def set_marks(self, marks: Sequence[Mark]) -> None:
        self._marks = [(mark, Networks(mark.scope.addresses)) for mark in marks]
        packed = b"".join(pack_address(each) for mark in marks for each in mark.scope.addresses)
        self._marked = np.sort(np.frombuffer(packed, np.uint64)[1::2])

    def rule_hits(self) -> dict[str, int]:
        return {rule.reason: self._hits[rule.reason] for rule in self._rules}

    def apply(self, alarms: Alarms, attributes: Attributes, shipped: AlarmFilter | None) -> None:
        """Moves what rules and marks match to their lanes, and makes filtered alarms normal."""
        free = alarms["attack_class"] != NORMAL
        for rule in self._rules:
            rows = np.flatnonzero(rule.match(alarms) & free)
            self._hits[rule.reason] += len(rows)
            self._divert(alarms, rows, Cause("rule", rule.reason))
            free[rows] = False
        if shipped is not None:
            self._filter(alarms, attributes, shipped, free)
        if self._marks:
            self._apply_marks(alarms, attributes, free)

    def _filter(
        self, alarms: Alarms, attributes: Attributes, shipped: AlarmFilter, free: Mask
    ) -> None:
        rows = np.flatnonzero(free)
        if not len(rows):
            return
        asked = attributes if len(rows) == len(attributes) else attributes[rows]
        rows = rows[shipped.is_false(asked, alarms["attack_class"][rows])]
        for mark, _ in self._marks:
            if mark.verdict == "true":
                is_saved = alarms["attack_class"][rows] == CLASSES.index(mark.scope.kdd_class)
                if is_saved.any():
                    is_saved[is_saved] = mark.is_like(attributes[rows[is_saved]])
                    rows = rows[~is_saved]
        self.counts["filter"] += len(rows)
        alarms["attack_class"][rows], free[rows] = NORMAL, False

    def _apply_marks(self, alarms: Alarms, attributes: Attributes, free: Mask) -> None:
        # One look-up spares a flood the walk through every mark.
        free &= _among(alarms["source_low"], self._marked) | _among(
            alarms["target_low"], self._marked
        )
        for verdict in ("true", "false"):
            for mark, scope in self._marks:
                if mark.verdict != verdict or not free.any():
                    continue
                end, kind = mark.scope.end, CLASSES.index(mark.scope.kdd_class)
                inside = scope.match(alarms[f"{end}_high"], alarms[f"{end}_low"])
                rows = np.flatnonzero(free & inside & (alarms["attack_class"] == kind))
                if len(rows):
                    rows = rows[mark.is_like(attributes[rows])]
                    free[rows] = False
                    if verdict == "false":
                        self._divert(alarms, rows, Cause("mark", mark.incident_id))

    def _divert(self, alarms: Alarms, rows: NDArray[np.intp], cause: Cause) -> None:
        if len(rows):
            if cause not in self.causes:
                self.causes.append(cause)
            alarms["suppression_id"][rows] = self.causes.index(cause)
            self.counts[cause.kind] += len(rows)


def _among(values: NDArray[Any], ordered: NDArray[Any]) -> Mask:
    """np.isin imports a module at first use, which can fail once the daemon has left root."""
    found: Mask = ordered.take(np.searchsorted(ordered, values), mode="clip") == values
    return found
