"""An ordinary user who becomes root."""

from idsd.attacks.judges import Rule
from idsd.attacks.kind import Family, Grouping, Kind, MarkScope, Technique
from idsd.attacks.severity import CRITICAL

PRIVILEGE_ESCALATION = Kind(
    name="privilege_escalation",
    meaning="A user in a cleartext session becomes root without su or sudo.",
    advice="Isolate the target and examine it.",
    signature="Privilege escalation",
    signature_id=1_900_401,
    category="Attempted Administrator Privilege Gain",
    technique=Technique(
        "T1068", "Exploitation for Privilege Escalation", "TA0004", "Privilege Escalation"
    ),
    sentence=lambda attack: attack.tell("tried to gain root on"),
    severity=lambda attack: CRITICAL,
    mark=MarkScope(recurs=False),
    rule=Rule(holds=lambda rows: rows["escalated"] > 0, reasons={"escalated": 0}),
)

ESCALATION = Family(
    name="escalation",
    attack_class="u2r",
    grouping=Grouping(owner="pair", connections=1, within_seconds=300, pause_seconds=900),
    kinds=(PRIVILEGE_ESCALATION,),
    generic_kind=PRIVILEGE_ESCALATION,
)
