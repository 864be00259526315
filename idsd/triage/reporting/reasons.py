"""Why an incident alerts: a rule's attributes, or those that weighed most in the model."""

from collections.abc import Sequence

from msgspec.structs import replace

from idsd.attacks.kind import Family
from idsd.attacks.registry import KINDS
from idsd.attacks.summary import Sample, Summary
from idsd.detect.changes import JUDGED_KINDS, reasons_for
from idsd.detect.model import Model
from idsd.detect.rules import departures, rule_reasons
from idsd.detect.verdicts import CLASSES, Reason
from idsd.features.attributes import ATTRIBUTES, COLUMN, PROTOCOLS

ACCEPTED_LOGIN = Reason("accepted_login", 1, 0, 1.0)
# Each key includes the counts that it lists. If it equals one of them, it is not shown.
WIDER_COUNTS = {
    "source_failed_logins": ("failed_logins",),
    "service_failed_logins": ("failed_logins", "source_failed_logins"),
    "service_failures": ("source_failures",),
    "service_stalled": ("source_stalled",),
    "service_repeats": ("source_repeats", "source_copies"),
    "source_repeats": ("source_copies",),
    "service_repeat_rate": ("source_repeat_rate",),
    "hosts_failed": ("admin_hosts_failed",),
}
IN_SENTENCE = ("protocol_type", "hosts_failed_rate")  # as the port, and the share refused


def by_rule(sample: Sample) -> list[Reason]:
    rule = KINDS[sample.kind_id].rule
    return rule_reasons(rule, sample.attributes) if rule else []


def is_without_model(sample: Sample) -> bool:
    return bool(
        KINDS[sample.kind_id] in JUDGED_KINDS or KINDS[sample.kind_id].reasons or by_rule(sample)
    )


def explain(sample: Sample, family: Family, model: Model) -> list[Reason]:
    if (kind := KINDS[sample.kind_id]) in JUDGED_KINDS:
        return reasons_for(sample.attributes, kind.name)
    if normal_values := KINDS[sample.kind_id].reasons:
        return departures(normal_values(sample), sample.attributes)
    attack_class = CLASSES.index(family.attack_class)
    return by_rule(sample) or model.explain(sample.attributes, attack_class, kind_id=sample.kind_id)


def restated(reasons: list[Reason], family: Family, summary: Summary) -> tuple[Reason, ...]:
    """The reasons to show: those that tell something, with the counts of the alert's sentence.

    Attributes fade with time and the sentence's counts do not, so they would otherwise disagree.
    """
    counts = family.restate(summary)
    current = (replace(each, value=counts.get(each.attribute, each.value)) for each in reasons)
    differing = [each for each in current if each.value != each.normal]
    telling = [each for each in differing if not _adds_nothing(each, differing, summary.typical)]
    shown = telling or differing
    return (ACCEPTED_LOGIN, *shown) if summary.login else tuple(shown)


def _adds_nothing(reason: Reason, reasons: Sequence[Reason], sample: Sample) -> bool:
    """Whether it mattered to the model, but would tell a person nothing."""
    name = reason.attribute
    if name in IN_SENTENCE:
        return True
    if name == "hosts_alike_rate":
        return round(sample["hosts_tried"]) <= 1
    if name == "same_size_rate":
        return sample["protocol_type"] == PROTOCOLS.index("tcp")  # it is then always 1
    if name in COLUMN and ATTRIBUTES[COLUMN[name]].unit == "bit" and not reason.value:
        sentence = ATTRIBUTES[COLUMN[name]].sentence
        return not (sentence and sentence(0))
    narrower = WIDER_COUNTS.get(name, ())
    return any(each.attribute in narrower and each.value == reason.value for each in reasons)
