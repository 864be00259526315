"""Decides which alarms are held back: by a rule, the model's filter, a mark or its filter."""

import math
import time
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from idsd.attacks.registry import ADDED_KIND
from idsd.common.saved import Arrays, pack, unpack
from idsd.detect.filter import AlarmFilter
from idsd.detect.verdicts import NORMAL
from idsd.features.records import Records
from idsd.triage.alarms import Alarms
from idsd.triage.alerts import Cause
from idsd.triage.filtering.conditions import Condition, all_of_mark, of_rule
from idsd.triage.filtering.lessons import lessons_of, recognised
from idsd.triage.filtering.marks import Mark, Verdict
from idsd.triage.filtering.patterns import NO_MATCH, PatternIndex
from idsd.triage.settings import Rule

Mask = NDArray[np.bool_]


class _ConditionList:
    """Conditions in the order in which they are tried, without those that have expired."""

    def __init__(self, conditions: Sequence[Condition]) -> None:
        self.conditions = [each for each in conditions if each.expires > time.time()]
        self.expires = min((each.expires for each in self.conditions), default=math.inf)
        self.index = PatternIndex([each.pattern for each in self.conditions])


class Suppressor:
    """Gives an alarm that a rule or a false mark matches the `suppression_id` of that cause.

    Such alarms form incidents of their own, and `review.Review` then decides on each as a whole.
    An expired rule or mark has no effect, even in a replay of traffic from before it expired.
    """

    def __init__(self) -> None:
        self.causes: list[Cause | None] = [None]  # by suppression_id, which outlasts reloads
        self.counts = dict.fromkeys(("filter", "mark", "rule"), 0)
        self.conditions: dict[Cause, list[Condition]] = {}  # those that silence, in order
        self._ids: dict[Cause, int] = {}
        self._hits: Counter[Cause] = Counter()
        self._all_rules: list[Condition] = []
        self._all_marks: list[Condition] = []
        self._all_lessons: dict[Verdict, list[list[Condition]]] = {"true": [], "false": []}
        self._compile()

    def set_rules(self, rules: Sequence[Rule]) -> None:
        # A rule that names a kind may not fit the finished incident, so the others come first.
        self._all_rules = sorted(map(of_rule, rules), key=lambda rule: bool(rule.kinds))
        self._compile()

    def set_marks(self, marks: Sequence[Mark]) -> None:
        self._all_marks = [
            each for mark in sorted(marks, key=_precedence) for each in all_of_mark(mark)
        ]
        self._all_lessons = {
            verdict: [lessons_of(mark) for mark in marks if mark.verdict == verdict]
            for verdict in self._all_lessons
        }
        self._compile()

    def save(self) -> Arrays:
        """Saved groups know their cause by its `suppression_id`."""
        return {"causes": pack(self.causes[1:])}

    def restore(self, saved: Arrays) -> None:
        for cause in unpack(saved["causes"], list[Cause]):
            self._id_of(cause)

    def rule_hits(self) -> dict[str, int]:
        return {rule.cause.name: self._hits[rule.cause] for rule in self._all_rules}

    def apply(self, alarms: Alarms, records: Records, model_filter: AlarmFilter | None) -> None:
        """Sets `suppression_id`, and makes filtered alarms normal."""
        if time.time() >= min(self._rules.expires, self._marks.expires):
            self._compile()
        free = alarms["attack_class"] != NORMAL
        self._divert(alarms, records, self._rules, free)
        is_its_own = alarms["kind_id"] != ADDED_KIND
        if model_filter is not None and len(rows := np.flatnonzero(free & is_its_own)):
            classes, positions = alarms["attack_class"][rows], records.positions[rows]
            rows = rows[model_filter.is_false(records.distinct, classes, positions)]
            if self._confirmed:
                rows = rows[
                    self._confirmed.first_match(alarms, records.observations)[rows] == NO_MATCH
                ]
            self.counts["filter"] += len(rows)
            alarms["attack_class"][rows], free[rows] = NORMAL, False
        self._divert(alarms, records, self._marks, free)
        if self._any_lesson:
            self._divert_by_lessons(alarms, records, free)

    def _compile(self) -> None:
        self._rules, self._marks = _ConditionList(self._all_rules), _ConditionList(self._all_marks)
        true, false = (
            [listed for listed in map(_ConditionList, filter(None, lessons)) if listed.conditions]
            for lessons in self._all_lessons.values()
        )
        self._lessons = true + false
        alike = [condition for listed in false for condition in listed.conditions]
        self._any_lesson = PatternIndex([each.pattern for each in alike])
        self.conditions, confirmed = {}, []
        for each in (*self._rules.conditions, *self._marks.conditions, *alike):
            if each.mark and each.mark.verdict == "true":
                confirmed.append({name: each.pattern[name] for name in ("family", "port")})
            else:
                self.conditions.setdefault(each.cause, []).append(each)
        self._confirmed = PatternIndex(confirmed)  # the filter may not drop these, from any source

    def _divert_by_lessons(self, alarms: Alarms, records: Records, free: Mask) -> None:
        free &= self._any_lesson.first_match(alarms, records.observations) != NO_MATCH
        for listed in self._lessons:
            if not free.any():
                break
            fits = free & (listed.index.first_match(alarms, records.observations) != NO_MATCH)
            alike = recognised(listed.conditions[0], alarms, records, fits)
            free &= ~alike
            self._divert(alarms, records, listed, alike)

    def _divert(self, alarms: Alarms, records: Records, listed: _ConditionList, free: Mask) -> None:
        if not listed.conditions:
            return
        matches = listed.index.first_match(alarms, records.observations)
        rows = np.flatnonzero(free & (matches != NO_MATCH))
        hits = np.bincount(matches[rows])
        ids = np.zeros(len(hits), np.uint32)
        for position in np.flatnonzero(hits).tolist():
            if (cause := listed.conditions[position].cause) in self.conditions:
                ids[position] = self._id_of(cause)
                self._hits[cause] += int(hits[position])
                self.counts[cause.kind] += int(hits[position])
        alarms["suppression_id"][rows], free[rows] = ids[matches[rows]], False

    def _id_of(self, cause: Cause) -> int:
        if cause not in self._ids:
            self._ids[cause] = len(self.causes)
            self.causes.append(cause)
        return self._ids[cause]


def _precedence(mark: Mark) -> tuple[bool, bool, float]:
    """True marks first, then those for certain ports, and among equals the newest."""
    return mark.verdict == "false", mark.scope.other_ports > 0, -mark.marked
