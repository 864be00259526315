"""Traffic that is not a known attack, but is unlike the normal traffic that a model has learned."""

from idsd.attacks.judges import Rule
from idsd.attacks.kind import Family, Grouping, Kind
from idsd.attacks.severity import LOW, MEDIUM

UNUSUAL_TRAFFIC = Kind(
    name="unusual_traffic",
    meaning="Connections are unlike all that the model knows or `idsd learn` saw.",
    advice="Ask what changed. If it is harmless, learn again.",
    signature="Unusual traffic",
    signature_id=1_900_501,
    category="Unknown Traffic",
    technique=None,
    sentence=lambda traffic: traffic.tell("sent unusual traffic to"),
    severity=lambda traffic: MEDIUM if traffic.from_inside else LOW,
    rule=Rule(
        holds=lambda rows: rows["untaught_port"] > 0, reasons={"untaught_port": 0}, is_fallback=True
    ),
    is_vague=True,
)

UNUSUAL = Family(
    name="unusual",
    attack_class="anomaly",
    grouping=Grouping(owner="source", connections=5, within_seconds=300, pause_seconds=900),
    kinds=(UNUSUAL_TRAFFIC,),
    generic_kind=UNUSUAL_TRAFFIC,
)
