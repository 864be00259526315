"""Trains the filters of an operator's marks."""

from collections.abc import Mapping, Sequence

import numpy as np

from idsd.detect.verdicts import ANOMALY, CLASSES
from idsd.training.filter import alarm_encoding, train_filter
from idsd.triage.alerts import Alert
from idsd.triage.marks import OUTLINES, Mark, Verdict, outline, scope_of

MIN_SIMILARITY = 0.6
MIN_ANOMALY_SIMILARITY = 0.45  # its outline has all attributes, and each adds a little distance


def retrain(changed: Alert, marked: Sequence[Alert], verdicts: Mapping[str, Verdict]) -> list[Mark]:
    """The marks that a change bears on: those whose scope overlaps the changed incident's.

    Each gets a filter of its own, so that one host's mark cannot widen another's. That of a false
    mark also learns from the true ones in its scope.
    """
    scopes = {each.incident.id: scope_of(each.incident) for each in marked}
    kind = CLASSES.index(changed.incident.kdd_class)
    marks = []
    for alert in marked:
        scope, verdict = scopes[alert.incident.id], verdicts[alert.incident.id]
        if not scope.overlaps(scope_of(changed.incident)):
            continue
        unlike = [
            each.attributes
            for each in marked
            if (verdict, verdicts[each.incident.id]) == ("false", "true")
            and scope.overlaps(scopes[each.incident.id])
        ]
        outlines = outline(np.vstack([alert.attributes, *unlike]), kind)
        likeness = train_filter(
            outlines,
            np.full(len(outlines), kind, np.uint8),
            np.arange(len(outlines)) < len(alert.attributes),
            encoding=alarm_encoding(OUTLINES[kind]),
            min_similarity=MIN_ANOMALY_SIMILARITY if kind == ANOMALY else MIN_SIMILARITY,
        )
        marks.append(Mark(alert.incident.id, verdict, scope, likeness))
    return marks
