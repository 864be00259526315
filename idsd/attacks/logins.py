"""Attempts to get in: password guessing, and whatever else a user's model calls `r2l`."""

from msgspec.structs import replace

from idsd.attacks.judges import DetectorSpec, Rule
from idsd.attacks.kind import Family, Grouping, Kind, MarkScope, Noise, Technique
from idsd.attacks.severity import CRITICAL, by_attempts
from idsd.attacks.summary import Summary, counted

CATEGORY = "Attempted User Privilege Gain"
SLOW_GUESSES = 12  # today, beyond likely typing errors
SPREAD_GUESSERS = 25  # in an hour at one service, beyond its good logins
LOGIN_COUNTS = ("failed_logins", "good_logins", "source_failed_logins", "service_failed_logins")


def guessing_sentence(guessing: Summary) -> str:
    counts = guessing.counts
    amount = counted(counts.failed_logins, "failed login")
    told = f"{guessing.who} guessed passwords at {guessing.whom} on {guessing.where}"
    told += f": {amount} in {guessing.span}{_caveat(guessing)}"
    if not counts.accepted_logins:
        return told
    told += f"; {counted(counts.accepted_logins, 'login')} then succeeded"
    if counts.sources == counts.targets == 1:
        return told
    return f"{told}{', the latest' * (counts.accepted_logins > 1)} at {guessing.target}"


def slow_sentence(guessing: Summary) -> str:
    failed = max(guessing.counts.failed_logins, round(guessing.typical["failed_logins_today"]))
    told = f"{guessing.who} slowly guessed passwords at {guessing.whom} on {guessing.where}"
    return f"{told}: at least {counted(failed, 'failed login')}, over hours{_caveat(guessing)}"


def _caveat(guessing: Summary) -> str:
    is_inferred = guessing.typical["refused_logins"] > guessing.typical["num_failed_logins"]
    return " (inferred from the size or form of the replies)" * is_inferred


def choose_kind(attack: Summary) -> Kind:
    totals = attack.totals
    slow_alarms = totals.alarms_by_kind[LOGINS.kinds.index(SLOW_GUESSING)]
    if 2 * slow_alarms > totals.alarms and not totals.accepted_logins:
        return SLOW_GUESSING
    return PASSWORD_GUESSING if totals.failed_logins else REMOTE_ACCESS


def restate(guessing: Summary) -> dict[str, float]:
    """The values of the attributes that count the same logins as the sentence does."""
    counts, names = guessing.counts, []
    if counts.sources == 1:
        names += ["source_failed_logins", *["failed_logins"] * (counts.targets == 1)]
    if counts.targets == 1 and guessing.typical["service_failed_logins"] <= counts.failed_logins:
        names += ["service_failed_logins"]
    own = counts.failed_logins if counts.sources == 1 else 0
    today = max(own, round(guessing.typical["failed_logins_today"]))
    guessers = max(counts.sources, round(guessing.typical["service_guessers"]))
    return dict.fromkeys(names, counts.failed_logins) | {
        "failed_logins_today": today,
        "service_guessers": guessers,
    }


def severity(attack: Summary) -> int:
    totals = attack.totals
    if totals.accepted_logins:
        return CRITICAL
    return by_attempts(attack, max(totals.connections, totals.failed_logins))


PASSWORD_GUESSING = Kind(
    name="password_guessing",
    meaning="Many logins fail: one source's, or those of 25 strangers at one service in an hour.",
    advice=(
        "If a login then succeeded, reset that account and examine the host. Otherwise "
        "block the source."
    ),
    signature="Password guessing",
    signature_id=1_900_301,
    category=CATEGORY,
    technique=Technique("T1110.001", "Password Guessing", "TA0006", "Credential Access"),
    sentence=guessing_sentence,
    absorbs={"floods": 4, "scans": 1},  # when it is fast, or goes to many hosts
    mark=MarkScope(also_covers=("password_guessing", "slow_guessing")),
    severity=severity,
    # Guessing from many sources, of which each stays under the model's amounts.
    rule=Rule(
        holds=lambda rows: rows["service_guessers"] >= SPREAD_GUESSERS,
        reasons={"service_guessers": 0},
        is_fallback=True,
    ),
    detectors=(
        # It does not see the service's count, so one guesser cannot change how the next is judged.
        DetectorSpec(
            name="guessing by one source",
            turn=65,
            inputs=("failed_logins", "good_logins", "source_failed_logins"),
            gate=("refused_logins",),
            label_thresholds={"failed_logins": 6, "source_failed_logins": 8},
        ),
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
SLOW_GUESSING = replace(
    PASSWORD_GUESSING,
    name="slow_guessing",
    meaning="One source fails 12 or more logins over hours, beyond typing errors.",
    advice="Treat it as guessing, unless a device has an outdated password.",
    signature="Slow password guessing",
    signature_id=1_900_304,
    sentence=slow_sentence,
    detectors=(),
    rule=Rule(
        holds=lambda rows: (rows["failed_logins_today"] >= SLOW_GUESSES) & (rows["guesses"] > 0),
        reasons={"failed_logins_today": 0},
        is_fallback=True,
    ),
    is_decisive=True,
    pause_seconds=4 * 3600,
)
REMOTE_ACCESS = Kind(
    name="remote_access",
    meaning="A model of your own, or `kdd99`, sees another attempt to get in.",
    advice="Read the service's log.",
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
    kinds=(PASSWORD_GUESSING, SLOW_GUESSING, REMOTE_ACCESS),
    generic_kind=REMOTE_ACCESS,
    choose_kind=choose_kind,
    restate=restate,
    noise=Noise(SLOW_GUESSING, place=lambda guess: (guess.target, guess.port)),
    has_widened=lambda now, then: then.targets.distinct == 1 < now.targets.distinct,
)
