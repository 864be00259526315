"""An ordinary user who becomes root."""

from idsd.attacks.judges import DetectorSpec
from idsd.attacks.kind import Family, Grouping, Kind, MarkScope, Technique
from idsd.attacks.severity import CRITICAL

PRIVILEGE_ESCALATION = Kind(
    name="privilege_escalation",
    signature="Privilege escalation",
    signature_id=1_900_401,
    category="Attempted Administrator Privilege Gain",
    technique=Technique(
        "T1068", "Exploitation for Privilege Escalation", "TA0004", "Privilege Escalation"
    ),
    sentence=lambda attack: attack.tell("tried to gain root on"),
    severity=lambda attack: CRITICAL,
    detectors=(
        DetectorSpec(
            name="root shell",
            turn=80,
            inputs=(
                *("escalated", "su_attempted", "is_host_login", "hot"),
                *("num_compromised", "num_file_creations", "num_root"),
            ),
            gate=("root_shell",),
            label_thresholds={"escalated": 1},
        ),
    ),
    mark=MarkScope(recurs=False),
)

ESCALATION = Family(
    name="escalation",
    attack_class="u2r",
    grouping=Grouping(owner="pair", connections=1, within_seconds=300, pause_seconds=900),
    kinds=(PRIVILEGE_ESCALATION,),
    generic_kind=PRIVILEGE_ESCALATION,
)
