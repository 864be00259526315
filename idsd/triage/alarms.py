"""Flagged records in the form that the compiled grouping reads: the attacker is the source."""

from socket import IPPROTO_ICMP, IPPROTO_ICMPV6

import numpy as np
from numpy.typing import NDArray

from idsd.attacks.registry import FAMILIES, FAMILY_OF, KINDS
from idsd.common.home import Home
from idsd.detect.verdicts import NORMAL, Verdicts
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
        ("subject", "u8"),  # a hash of the field that its family splits incidents by, or 0
        ("port", "u4"),  # the protocol << 16 | the target's port, or the ICMP type
        ("suppression_id", "u4"),  # 0, or what suppresses the alarm; each is grouped apart
        ("new_failed_logins", "u4"),
        *((name, "f4") for name in ("confidence", "ports_tried", "hosts_tried", "failed_logins")),
        ("attack_class", "u1"),  # NORMAL for a record that is only an accepted login
        ("family", "u1"),  # a position in FAMILIES
        ("kind_id", "u1"),  # a position in KINDS
        ("decisive", "u1"),  # this alarm alone opens an incident
        *((name, "u1") for name in ("first", "failed", "accepted", "inside")),
    ],
    align=True,
)
FAMILY_OF_KIND = np.array([FAMILIES.index(FAMILY_OF[kind]) for kind in KINDS], np.uint8)
HASH_FACTOR = 0x9E3779B97F4A7C15


def select(records: Records, verdicts: Verdicts) -> tuple[Records, Verdicts]:
    """The alarms, and the accepted logins, which may show that guessing succeeded."""
    rows = np.flatnonzero((verdicts.classes != NORMAL) | _accepted(records))
    if len(rows) == len(records):
        return records, verdicts
    # Rows of plain bytes are gathered many times as fast as rows with fields.
    flows = records.flows.view(f"V{FLOW.itemsize}").take(rows).view(FLOW)
    return Records(flows, records.attributes.take(rows, axis=0)), verdicts[rows]


def to_alarms(records: Records, verdicts: Verdicts, home: Home) -> Alarms:
    flows, attributes = records.flows, records.attributes
    alarms = np.zeros(len(flows), ALARM)
    for name in ("clock", "start", "last", "id", "new_failed_logins", "first"):
        alarms[name] = flows[name]
    for name in ("ports_tried", "hosts_tried", "failed_logins"):
        alarms[name] = attributes[:, COLUMN[name]]
    alarms["packets"] = flows["new_packets"]
    alarms["attack_class"], alarms["confidence"] = verdicts.classes, verdicts.confidence
    alarms["kind_id"], alarms["family"] = verdicts.kinds, FAMILY_OF_KIND[verdicts.kinds]
    alarms["failed"] = attributes[:, COLUMN["failed"]] > 0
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
    groupings = {
        int(at): FAMILIES[at].grouping for at in np.flatnonzero(np.bincount(alarms["family"]))
    }
    for family, grouping in groupings.items():
        own = alarms["family"] == family
        for name in grouping.decisive_attributes:
            alarms["decisive"] |= own & (attributes[:, COLUMN[name]] > 0)
        if grouping.split_by:
            alarms["subject"][own] = _hashed(flows[grouping.split_by][own])
    if alarms["accepted"].any() or any(each.owner != "target" for each in groupings.values()):
        alarms["inside"] = home.match(
            alarms["source_high"], alarms["source_low"], alarms["inside"] > 0
        )
    return alarms


def _hashed(values: NDArray[np.generic]) -> NDArray[np.uint64]:
    octets = values.view(np.uint8).reshape(len(values), -1)
    hashes: NDArray[np.uint64] = octets @ np.full(octets.shape[1], HASH_FACTOR, np.uint64).cumprod()
    return hashes


def _accepted(records: Records) -> NDArray[np.bool_]:
    return records.attributes[:, COLUMN["accepted_login"]] > 0
