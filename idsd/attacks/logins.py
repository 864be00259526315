"""Attempts to get in: password guessing, and whatever else a user's model calls `r2l`."""

from idsd.attacks.judges import DetectorSpec
from idsd.attacks.kind import Family, Grouping, Kind, Technique
from idsd.attacks.severity import CRITICAL, by_attempts
from idsd.attacks.summary import Summary, counted

CATEGORY = "Attempted User Privilege Gain"
LOGIN_COUNTS = ("failed_logins", "good_logins", "source_failed_logins", "service_failed_logins")


def guessing_sentence(guessing: Summary) -> str:
    counts = guessing.counts
    amount = counted(counts.failed_logins, "failed login")
    told = f"{guessing.who} guessed passwords at {guessing.whom} on {guessing.where}"
    told += f": {amount} in {guessing.span}"
    if not counts.accepted_logins:
        return told
    told += f"; {counted(counts.accepted_logins, 'login')} then succeeded"
    if counts.sources == counts.targets == 1:
        return told
    return f"{told}{', the latest' * (counts.accepted_logins > 1)} at {guessing.target}"


def restate(guessing: Summary) -> dict[str, float]:
    """Each count that covers the same logins as the sentence does."""
    counts, names = guessing.counts, []
    if counts.sources == 1:
        names += ["source_failed_logins", *["failed_logins"] * (counts.targets == 1)]
    if counts.targets == 1 and guessing.typical["service_failed_logins"] <= counts.failed_logins:
        names += ["service_failed_logins"]
    return dict.fromkeys(names, counts.failed_logins)


def severity(attack: Summary) -> int:
    totals = attack.totals
    if totals.accepted_logins:
        return CRITICAL
    return by_attempts(attack, max(totals.connections, totals.failed_logins))


PASSWORD_GUESSING = Kind(
    name="password_guessing",
    signature="Password guessing",
    signature_id=1_900_301,
    category=CATEGORY,
    technique=Technique("T1110.001", "Password Guessing", "TA0006", "Credential Access"),
    sentence=guessing_sentence,
    absorbs={"floods": 4, "scans": 1},  # when it is fast, or goes to many hosts
    severity=severity,
    detectors=(
        DetectorSpec(
            name="password guessing",
            turn=70,
            inputs=LOGIN_COUNTS,
            gate=("refused_logins",),
            label_thresholds={
                "failed_logins": 6,
                "source_failed_logins": 8,
                "service_failed_logins": 30,
            },
            caps=dict.fromkeys(LOGIN_COUNTS, 100),
        ),
    ),
)
REMOTE_ACCESS = Kind(
    name="remote_access",
    signature="Attempted remote access",
    signature_id=1_900_302,
    category=CATEGORY,
    technique=Technique("T1190", "Exploit Public-Facing Application", "TA0001", "Initial Access"),
    sentence=lambda attack: attack.tell("tried to break into"),
    severity=severity,
)

LOGINS = Family(
    name="logins",
    attack_class="r2l",
    grouping=Grouping(
        owner="source",
        connections=3,
        failed_logins=3,
        within_seconds=300,
        pause_seconds=900,
        aggregate_at=10,
        follows_logins=True,
    ),
    kinds=(PASSWORD_GUESSING, REMOTE_ACCESS),
    generic_kind=REMOTE_ACCESS,
    choose_kind=lambda attack: PASSWORD_GUESSING if attack.totals.failed_logins else REMOTE_ACCESS,
    restate=restate,
    has_widened=lambda now, then: then.targets.distinct == 1 < now.targets.distinct,
)
