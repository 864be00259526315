"""What a mark teaches the false-alarm filter: to know the same program at another peer or host.

A mark carries a k-means→tree filter, trained on its incident's alarms against those of marks with
the opposite verdict. A false mark's filter is asked only about the marked host's other peers, and
about other hosts' calls to the marked peer. A true mark's filter overrules it, on any host or peer.
"""

import logging
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from idsd.attacks.registry import KINDS
from idsd.common.errors import IdsdError
from idsd.detect.filter import AlarmFilter
from idsd.features.records import Records
from idsd.triage.alarms import Alarms
from idsd.triage.alerts import Cause
from idsd.triage.filtering.conditions import Condition, all_of_mark
from idsd.triage.filtering.marks import Mark
from idsd.triage.filtering.patterns import Pattern, within_networks

log = logging.getLogger(__name__)

CACHED_FILTERS = 4096


def lessons_of(mark: Mark) -> list[Condition]:
    """The conditions under which the mark's filter is asked."""
    if not mark.filter or not (learned := _loaded(mark.filter, mark.incident_id)):
        return []
    own = all_of_mark(mark)
    anywhere = _without(own[0].pattern, "source", "target", "domain")
    patterns = [anywhere]
    if mark.verdict == "false":
        patterns = [_without(each.pattern, "source") for each in own]
        if hosts := [each for each in mark.scope.sources if "/" not in each]:
            patterns.append({**anywhere, "source": within_networks(hosts)})
    cause = Cause("filter", mark.incident_id)
    lesson = replace(own[0], cause=cause, mark=None, kinds=(mark.scope.kind,), filter=learned)
    return [replace(lesson, pattern=pattern) for pattern in patterns]


def recognised(
    lesson: Condition, alarms: Alarms, records: Records, among: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Which of the alarms `among` those that fit its pattern are like the marked ones."""
    kinds = [at for at, kind in enumerate(KINDS) if kind.name in lesson.kinds]
    found = among & np.isin(alarms["kind_id"], kinds)
    if lesson.filter and found.any():
        found[found] = lesson.filter.is_false(
            records.distinct, alarms["attack_class"][found], records.positions[found]
        )
    return found


def _without(pattern: Pattern, *fields: str) -> Pattern:
    return {name: ranges for name, ranges in pattern.items() if name not in fields}


@lru_cache(CACHED_FILTERS)
def _loaded(stored: bytes, incident_id: str) -> AlarmFilter | None:
    try:
        return AlarmFilter.from_bytes(stored)
    except IdsdError as error:
        log.warning("the filter of the mark on %s is not used: %s", incident_id, error)
        return None
