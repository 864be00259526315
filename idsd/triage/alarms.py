"""Flagged records in the form that the compiled grouping reads: the attacker is the source."""

from socket import IPPROTO_ICMP, IPPROTO_ICMPV6

import numpy as np
from numpy.typing import NDArray

from idsd.common.addresses import Networks
from idsd.detect.verdicts import DOS, NORMAL, Verdicts
from idsd.features.attributes import COLUMN
from idsd.features.records import FLOW, Records

Alarms = NDArray[np.void]
ICMP = (IPPROTO_ICMP, IPPROTO_ICMPV6)

ALARM = np.dtype(
    [
        *((name, "f8") for name in ("clock", "start", "last")),
        ("id", "u8"),
        *((name, "u8") for name in ("source_high", "source_low", "target_high", "target_low")),
        ("packets", "u8"),
        ("port", "u4"),  # the protocol << 16 | the target's port, or the ICMP type
        ("lane", "u4"),  # 0, or what suppresses the alarm; lanes are grouped apart
        ("new_failed_logins", "u4"),
        *((name, "f4") for name in ("confidence", "ports_tried", "hosts_tried", "failed_logins")),
        *(
            (name, "u1")
            for name in ("kind", "first", "failed", "malformed", "tampered", "accepted", "inside")
        ),
    ],
    align=True,
)


def select(records: Records, verdicts: Verdicts) -> tuple[Records, Verdicts]:
    """The alarms, and the accepted logins, which may show that guessing succeeded."""
    rows = np.flatnonzero((verdicts.classes != NORMAL) | _accepted(records))
    if len(rows) == len(records):
        return records, verdicts
    # Rows of plain bytes are gathered many times as fast as rows with fields.
    flows = records.flows.view(f"V{FLOW.itemsize}").take(rows).view(FLOW)
    return (
        Records(flows, records.attributes.take(rows, axis=0)),
        Verdicts(verdicts.classes[rows], verdicts.confidence[rows]),
    )


def to_alarms(records: Records, verdicts: Verdicts, home: Networks) -> Alarms:
    flows, attributes = records.flows, records.attributes
    alarms = np.zeros(len(flows), ALARM)
    for name in ("clock", "start", "last", "id", "new_failed_logins", "first"):
        alarms[name] = flows[name]
    for name in ("ports_tried", "hosts_tried", "failed_logins"):
        alarms[name] = attributes[:, COLUMN[name]]
    alarms["packets"] = flows["new_packets"]
    alarms["kind"], alarms["confidence"] = verdicts.classes, verdicts.confidence
    alarms["failed"] = attributes[:, COLUMN["failed"]] > 0
    alarms["malformed"] = (
        attributes[:, COLUMN["land"]] + attributes[:, COLUMN["wrong_fragment"]] > 0
    )
    alarms["tampered"] = attributes[:, COLUMN["num_access_files"]] > 0
    alarms["accepted"] = _accepted(records)

    turned, protocol = flows["reversed"] != 0, flows["protocol"].astype(np.uint32)
    src, dst = flows["src"].view(np.uint64), flows["dst"].view(np.uint64)
    for at, half in enumerate(("high", "low")):
        alarms[f"source_{half}"] = np.where(turned, dst[:, at], src[:, at])
        alarms[f"target_{half}"] = np.where(turned, src[:, at], dst[:, at])
    is_icmp = (protocol == IPPROTO_ICMP) | (protocol == IPPROTO_ICMPV6)
    alarms["port"] = protocol << 16 | np.where(
        turned ^ is_icmp, flows["src_port"], flows["dst_port"]
    )
    if (verdicts.classes != DOS).any() or alarms["accepted"].any():
        alarms["inside"] = home.match(alarms["source_high"], alarms["source_low"])
    return alarms


def _accepted(records: Records) -> NDArray[np.bool_]:
    return records.attributes[:, COLUMN["accepted_login"]] > 0
