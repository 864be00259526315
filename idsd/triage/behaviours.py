"""The kinds of behaviour that an incident can show, with their ATT&CK techniques."""

from dataclasses import dataclass
from socket import IPPROTO_TCP, IPPROTO_UDP

from idsd.detect.verdicts import DOS, PROBE, R2L, U2R
from idsd.triage.alerts import Flow, Technique
from idsd.triage.cases import Group, Sample

FIRST_DYNAMIC_PORT = 1024
AMPLIFIER_PORTS = (1900, 3283, 3702, 5353, 11211)  # those above the well-known ports
ECHO_REPLIES = (0, 129)

_RECONNAISSANCE = ("TA0043", "Reconnaissance")
_DISCOVERY = ("TA0007", "Discovery")
_IMPACT = ("TA0040", "Impact")
_SCAN = "Detection of a Network Scan"
_DENIAL = "Attempted Denial of Service"
_USER = "Attempted User Privilege Gain"


@dataclass(frozen=True, slots=True)
class Behaviour:
    signature_id: int
    signature: str
    category: str
    technique: Technique | None
    technique_from_inside: Technique | None = None


PORT_SCAN = Behaviour(
    1_900_101,
    "Port scan",
    _SCAN,
    Technique("T1595.002", "Vulnerability Scanning", *_RECONNAISSANCE),
    Technique("T1046", "Network Service Discovery", *_DISCOVERY),
)
HOST_SWEEP = Behaviour(
    1_900_102,
    "Host sweep",
    _SCAN,
    Technique("T1595.001", "Scanning IP Blocks", *_RECONNAISSANCE),
    Technique("T1018", "Remote System Discovery", *_DISCOVERY),
)
PACKET_FLOOD = Behaviour(
    1_900_201, "Packet flood", _DENIAL, Technique("T1498.001", "Direct Network Flood", *_IMPACT)
)
REFLECTION = Behaviour(
    1_900_202,
    "Reflected flood",
    _DENIAL,
    Technique("T1498.002", "Reflection Amplification", *_IMPACT),
)
SYN_FLOOD = Behaviour(
    1_900_203, "SYN flood", _DENIAL, Technique("T1499.001", "OS Exhaustion Flood", *_IMPACT)
)
CONNECTION_FLOOD = Behaviour(
    1_900_204,
    "Connection flood",
    _DENIAL,
    Technique("T1499.002", "Service Exhaustion Flood", *_IMPACT),
)
MALFORMED = Behaviour(
    1_900_205,
    "Malformed packets",
    _DENIAL,
    Technique("T1499.004", "Application or System Exploitation", *_IMPACT),
)
GUESSING = Behaviour(
    1_900_301,
    "Password guessing",
    _USER,
    Technique("T1110.001", "Password Guessing", "TA0006", "Credential Access"),
)
REMOTE_ACCESS = Behaviour(
    1_900_302,
    "Attempted remote access",
    _USER,
    Technique("T1190", "Exploit Public-Facing Application", "TA0001", "Initial Access"),
)
ESCALATION = Behaviour(
    1_900_401,
    "Privilege escalation",
    "Attempted Administrator Privilege Gain",
    Technique("T1068", "Exploitation for Privilege Escalation", "TA0004", "Privilege Escalation"),
)
UNUSUAL = Behaviour(1_900_501, "Unusual traffic", "Unknown Traffic", None)


def name_behaviour(group: Group, sample: Sample, flow: Flow) -> Behaviour:
    """Words for what the model has already judged. It decides nothing."""
    if group.kind == PROBE:
        return PORT_SCAN if group.is_port_scan else HOST_SWEEP
    if group.kind == DOS:
        return _name_flood(group, sample, flow)
    if group.kind == R2L:
        return GUESSING if group.is_guessing else REMOTE_ACCESS
    return ESCALATION if group.kind == U2R else UNUSUAL


def _name_flood(group: Group, sample: Sample, flow: Flow) -> Behaviour:
    if flow.protocol == IPPROTO_TCP:
        is_answer = bool(sample.flow["reversed"])
    elif flow.protocol == IPPROTO_UDP:
        is_answer = 0 < flow.src_port < FIRST_DYNAMIC_PORT or flow.src_port in AMPLIFIER_PORTS
    else:
        is_answer = flow.service == "ecr_i" and flow.src_port in ECHO_REPLIES
    if sample.alarm["malformed"][0]:
        return MALFORMED
    if is_answer and group.sources.distinct > 1:
        return REFLECTION
    if flow.protocol != IPPROTO_TCP or is_answer or flow.state in ("OTH", "SH"):
        return PACKET_FLOOD
    is_half_open = flow.state in ("S0", "REJ", "RSTOS0") or sample.alarm["failed"][0]
    return SYN_FLOOD if is_half_open else CONNECTION_FLOOD
