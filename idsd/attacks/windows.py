"""An intruder's moves through a Windows network. common/windows.py has the rule for each."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from idsd.attacks.judges import Rule
from idsd.attacks.kind import AttackClass, Family, Grouping, Kind, MarkScope, Technique
from idsd.attacks.severity import CRITICAL, HIGH, MEDIUM
from idsd.attacks.summary import Counts, Sample, Summary, Totals, listed, plain_counts
from idsd.common import windows
from idsd.common.text import printable
from idsd.common.windows import REQUEST_BY_CODE, REQUESTS, Request
from idsd.features.windows.stage import SIGN_OF_KIND, account_and_subject

DAY_SECONDS = 86_400
SHOWN_REQUESTS = 3
WIDENING = 4  # an incident is announced again when its targets have grown by this factor

_EXECUTION = ("TA0002", "Execution")
_PERSISTENCE = ("TA0003", "Persistence")
_EVASION = ("TA0005", "Defense Evasion")
_CREDENTIALS = ("TA0006", "Credential Access")
_DISCOVERY = ("TA0007", "Discovery")
_MOVEMENT = ("TA0008", "Lateral Movement")
_IMPACT = ("TA0040", "Impact")
TECHNIQUES = {
    each.id: each
    for each in (
        Technique("T1003.002", "Security Account Manager", *_CREDENTIALS),
        Technique("T1003.004", "LSA Secrets", *_CREDENTIALS),
        Technique("T1003.006", "DCSync", *_CREDENTIALS),
        Technique("T1007", "System Service Discovery", *_DISCOVERY),
        Technique("T1021.002", "SMB/Windows Admin Shares", *_MOVEMENT),
        Technique("T1021.003", "Distributed Component Object Model", *_MOVEMENT),
        Technique("T1021.006", "Windows Remote Management", *_MOVEMENT),
        Technique("T1047", "Windows Management Instrumentation", *_EXECUTION),
        Technique("T1049", "System Network Connections Discovery", *_DISCOVERY),
        Technique("T1053.002", "At", *_EXECUTION),
        Technique("T1053.005", "Scheduled Task", *_EXECUTION),
        Technique("T1069.001", "Local Groups", *_DISCOVERY),
        Technique("T1069.002", "Domain Groups", *_DISCOVERY),
        Technique("T1070.001", "Clear Windows Event Logs", *_EVASION),
        Technique("T1087.002", "Domain Account", *_DISCOVERY),
        Technique("T1112", "Modify Registry", *_EVASION),
        Technique("T1135", "Network Share Discovery", *_DISCOVERY),
        Technique("T1187", "Forced Authentication", *_CREDENTIALS),
        Technique("T1207", "Rogue Domain Controller", *_EVASION),
        Technique("T1210", "Exploitation of Remote Services", *_MOVEMENT),
        Technique("T1486", "Data Encrypted for Impact", *_IMPACT),
        Technique("T1489", "Service Stop", *_IMPACT),
        Technique("T1543.003", "Windows Service", *_PERSISTENCE),
        Technique("T1546.003", "WMI Event Subscription", *_PERSISTENCE),
        Technique("T1547.012", "Print Processors", *_PERSISTENCE),
        Technique("T1558", "Steal or Forge Kerberos Tickets", *_CREDENTIALS),
        Technique("T1558.003", "Kerberoasting", *_CREDENTIALS),
        Technique("T1569.002", "Service Execution", *_EXECUTION),
    )
}


def requests_of(incident: Summary) -> dict[Request, Sample]:
    """The latest sample of each sort of request, the most telling sort first."""
    latest = {int(each.observation["code"]): each for each in (*incident.samples, incident.typical)}
    return {request: latest[request.code] for request in REQUESTS if request.code in latest}


def texts_of(sample: Sample) -> tuple[str, str]:
    """The account and the subject, as safe text."""
    account, subject = account_and_subject(sample.observation["name"].tobytes())
    return printable(account.decode(errors="replace")), printable(subject.decode(errors="replace"))


def accounts_of(incident: Summary) -> list[str]:
    accounts = dict.fromkeys(texts_of(each)[0] for each in (incident.typical, *incident.samples))
    return [account for account in accounts if account]


def sentence(incident: Summary) -> str:
    asked = []
    for request, sample in requests_of(incident).items():
        count = round(sample["similar_requests"])
        if request is windows.FILE_REWRITTEN and request.threshold:
            count = incident.counts.alarms + request.threshold.least - 1
        words = request.asks_to.format(count=f"at least {count:,}")
        if subject := texts_of(sample)[1]:
            words += f' ({"such as " * bool(request.threshold)}"{subject}")'
        asked.append(f"to {words}")
    if len(asked) > SHOWN_REQUESTS:
        asked[SHOWN_REQUESTS:] = ["more"]
    accounts = accounts_of(incident)
    as_whom = f", as {listed(accounts, 3)}," if accounts else ""
    return f"{incident.who}{as_whom} asked {incident.whom} {listed(asked)}"


def technique(incident: Summary) -> Technique:
    return TECHNIQUES[next(iter(requests_of(incident))).technique]


def count(totals: Totals, latest: Sample, absorbed_connections: int) -> Counts:
    """The hosts that a source asked before it reached a threshold raised no alarm, but count."""
    counts = plain_counts(totals, latest, absorbed_connections)
    threshold = REQUEST_BY_CODE[int(latest.observation["code"])].threshold
    if threshold and threshold.of == "hosts":
        return replace(counts, targets=max(counts.targets, round(latest["similar_requests"])))
    return counts


def theft_severity(incident: Summary) -> int:
    return CRITICAL if windows.REPLICATION in requests_of(incident) else HIGH


def family(
    name: str,
    attack_class: AttackClass,
    *,
    meaning: str,
    advice: str,
    signature: str,
    signature_id: int,
    category: str,
    severity: Callable[[Summary], int],
    pause_seconds: float = DAY_SECONDS,
    absorbs: Mapping[str, float] | None = None,
) -> Family:
    """One incident for each source, which one mark settles for any host and port."""
    sign = SIGN_OF_KIND[name]
    kind = Kind(
        name=name,
        meaning=meaning,
        advice=advice,
        signature=signature,
        signature_id=signature_id,
        category=category,
        technique=TECHNIQUES[next(each.technique for each in REQUESTS if each.kind == name)],
        choose_technique=technique,
        sentence=sentence,
        severity=severity,
        rule=Rule(
            holds=lambda rows: rows[sign] > 0,
            reasons={sign: 0, "known_administrator": 0, "at_controller": 0},
        ),
        absorbs=absorbs or {},
        mark=MarkScope(any_target=True, any_breadth=True, amounts=()),
    )
    return Family(
        name=name,
        attack_class=attack_class,
        grouping=Grouping(
            owner="source", alarms=1, within_seconds=300, pause_seconds=pause_seconds
        ),
        kinds=(kind,),
        count=count,
        has_widened=lambda now, then: now.targets.distinct >= WIDENING * then.targets.distinct,
    )


FAMILIES = (
    family(
        windows.EXECUTION,
        "r2l",
        meaning="A host that is not known to do so runs code on a Windows host, or installs it.",
        advice="Ask whether the account's owner did it. If not, isolate both hosts.",
        signature="Remote execution on a Windows host",
        signature_id=1_900_320,
        category="Attempted Administrator Privilege Gain",
        severity=lambda incident: HIGH,
        absorbs={windows.ENUMERATION: 4},  # it opens each host's service manager first
    ),
    family(
        windows.THEFT,
        "u2r",
        meaning="A host asks for password hashes, crackable tickets or another host's login.",
        advice="Isolate the host, and change the passwords that it may have taken.",
        signature="Theft of Windows credentials",
        signature_id=1_900_420,
        category="Attempted Administrator Privilege Gain",
        severity=theft_severity,
    ),
    family(
        windows.ENUMERATION,
        "probe",
        meaning="A host lists a Windows network's users, groups, sessions or shares.",
        advice="Find the program that asked. Intruders do this before they move on.",
        signature="Enumeration of a Windows domain",
        signature_id=1_900_120,
        category="Attempted Information Leak",
        severity=lambda incident: MEDIUM,
    ),
    family(
        windows.REWRITING,
        "anomaly",
        meaning="A client rewrites and renames a share's files in bulk, as ransomware does.",
        advice="Disconnect the client at once, and disable the account.",
        signature="Files on a share rewritten in bulk",
        signature_id=1_900_560,
        category="A Network Trojan was detected",
        severity=lambda incident: CRITICAL,
        pause_seconds=3600,
    ),
)
