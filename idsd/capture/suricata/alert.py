"""Alert events: those whose signature says that one of the two hosts runs malware.

Attempts, scans, policy notes and decoder events are ignored.
"""

import re

import numpy as np

from idsd.capture.blocks import Subject
from idsd.capture.logs.cells import Cells, LogType, Mask, Rows
from idsd.capture.suricata.ends import ENDS, new_messages, turn_round
from idsd.common.rows import take_rows

# As Suricata's classification.config words them.
MALWARE_CATEGORIES = (
    "A Network Trojan was detected",
    "Malware Command and Control Activity Detected",
    "Domain Observed Used for C2 Detected",
    "Targeted Malicious Activity was Detected",
    "Crypto Currency Mining Activity Detected",
)
# Emerging Threats and Talos start a signature's text with its group. That outranks the category,
# which is "Unknown Classtype" wherever classification.config is older than the rules.
MALWARE_GROUP = re.compile(
    r"ET(PRO)? (MALWARE|MOBILE_MALWARE|TROJAN|CNC|COINMINER|WORM) |MALWARE-(CNC|BACKDOOR) "
)
HARMLESS_GROUP = re.compile(r"ET(PRO)? (INFO|POLICY|HUNTING) ")
OWN_PREFIX = b"IDSD "
LOWEST_SEVERITY = 255


def is_own(cells: Cells) -> Mask:
    """Which events idsd itself has written."""
    return cells.starts_with("alert.signature", OWN_PREFIX)


def signatures(cells: Cells) -> Rows:
    group = cells.word("alert.signature", _group)
    by_category = cells.word("alert.category", MALWARE_CATEGORIES.__contains__) > 0
    is_malware = (group > 0) | (by_category & (group == 0))
    rows = new_messages(cells)
    rows["subject"], rows["code"] = Subject.SIGNATURE, cells.count("alert.signature_id", 2**32 - 1)
    severities = cells.count("alert.severity", LOWEST_SEVERITY)
    rows["severity"] = np.where(severities > 0, severities, LOWEST_SEVERITY)
    rows["name"], rows["name_length"] = cells.text("alert.signature", rows["name"].shape[1])
    # An alert has the ends of its packet. Suricata names the direction from version 7 on.
    from_server = np.where(
        cells.is_set("direction"),
        cells.starts_with("direction", b"to_client"),
        rows["src_port"] < rows["dst_port"],
    )
    turn_round(rows, from_server)
    rows["from_server"] = from_server
    cells.bad &= is_malware  # decoder events, for example, have no addresses
    return take_rows(rows, np.flatnonzero(is_malware))


def _group(signature: str) -> int:
    return bool(MALWARE_GROUP.match(signature)) - bool(HARMLESS_GROUP.match(signature))


ALERT = LogType(
    "alert",
    signatures,
    required=(*ENDS, "alert.signature", "alert.signature_id"),
    optional=("alert.category", "alert.severity", "direction"),
)
