"""Flagged records in the form that the compiled grouping reads: the attacker is the source."""

import struct
from socket import IPPROTO_ICMP, IPPROTO_ICMPV6, IPPROTO_TCP
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idsd.attacks.registry import FAMILIES, FAMILY_OF, KINDS
from idsd.attacks.summary import Sample
from idsd.common.home import Home
from idsd.detect.verdicts import NORMAL, Verdicts
from idsd.features.attributes import COLUMN
from idsd.features.records import Records
from idsd.flows.observation import OBSERVATION, ObservationArray, Outcome, Shows

Alarms = NDArray[np.void]

ALARM = np.dtype(
    [
        *((name, "f8") for name in ("clock", "start", "last")),
        ("id", "u8"),
        *((name, "u8") for name in ("source_high", "source_low", "target_high", "target_low")),
        ("packets", "u8"),
        ("bytes", "u8"),  # payload from the source
        ("subject", "u8"),  # a hash of the field that its family splits incidents by, or 0
        ("port", "u4"),  # the protocol << 16 | the target's port, or the ICMP type
        ("suppression_id", "u4"),  # 0, or what suppresses the alarm; each is grouped apart
        ("new_failed_logins", "u4"),
        *((name, "f4") for name in ("confidence", "ports_tried", "hosts_tried", "failed_logins")),
        ("attack_class", "u1"),  # NORMAL for a record that is only an accepted login
        ("family", "u1"),  # a position in FAMILIES
        ("kind_id", "u1"),  # a position in KINDS
        ("decisive", "u1"),  # this alarm alone opens an incident
        *((name, "u1") for name in ("first", "failed", "accepted")),
        ("inside", "u1"),  # the source is a home host; unset where the target owns every alarm
        ("verified", "u1"),  # the source completed a handshake
        *((name, "u1") for name in ("source_local", "target_local")),  # by the feed's word
        ("expected", "u1"),  # an operator's rule suppresses it
    ],
    align=True,
)
FAMILY_OF_KIND = np.array([FAMILIES.index(FAMILY_OF[kind]) for kind in KINDS], np.uint8)
IS_DECISIVE = np.array([kind.is_decisive for kind in KINDS])
IS_OWNED_BY_SOURCE = np.array([family.grouping.owner != "target" for family in FAMILIES])
ALARM_FIELDS = ALARM.names or ()
HASH_FACTOR = 0x9E3779B97F4A7C15


def select(records: Records, verdicts: Verdicts) -> tuple[Records, Verdicts]:
    """The alarms, and the accepted logins, which may show that guessing succeeded."""
    is_login = records.observations["new_accepted_login"] != 0
    rows = np.flatnonzero((verdicts.classes != NORMAL) | is_login)
    return (records, verdicts) if len(rows) == len(records) else (records[rows], verdicts[rows])


def to_alarms(records: Records, verdicts: Verdicts, home: Home) -> Alarms:
    seen, attributes = records.observations, records.attributes
    alarms = np.zeros(len(seen), ALARM)
    for name in ("clock", "start", "last", "id", "new_failed_logins", "first"):
        alarms[name] = seen[name]
    for name in ("ports_tried", "hosts_tried", "failed_logins"):
        alarms[name] = attributes[:, COLUMN[name]]
    alarms["packets"], alarms["accepted"] = seen["new_packets"], seen["new_accepted_login"]
    alarms["attack_class"], alarms["confidence"] = verdicts.classes, verdicts.confidence
    alarms["kind_id"], alarms["family"] = verdicts.kinds, FAMILY_OF_KIND[verdicts.kinds]
    alarms["failed"] = attributes[:, COLUMN["failed"]] > 0
    alarms["decisive"] = IS_DECISIVE[verdicts.kinds]
    _write_ends(alarms, seen)

    groupings = {
        int(at): FAMILIES[at].grouping for at in np.flatnonzero(np.bincount(alarms["family"]))
    }
    for family, grouping in groupings.items():
        own = alarms["family"] == family
        for name in grouping.decisive_attributes:
            alarms["decisive"] |= own & (attributes[:, COLUMN[name]] > 0)
        if grouping.split_by:
            alarms["subject"][own] = _hashed(seen[grouping.split_by][own])
    rows = np.flatnonzero(IS_OWNED_BY_SOURCE[alarms["family"]] | (alarms["accepted"] != 0))
    if len(rows):
        high, low, local = (alarms[f"source_{name}"][rows] for name in ("high", "low", "local"))
        alarms["inside"][rows] = home.match(high, low, local != 0)
    return alarms


def to_sample(alarms: Alarms, records: Records, row: int) -> Sample:
    alarm = alarms[row : row + 1].view(np.uint8).copy().view(ALARM)
    observation = records.observations[row : row + 1].view(np.uint8).copy().view(OBSERVATION)[0]
    values = dict(zip(ALARM_FIELDS, alarm.item(), strict=True))
    return Sample(
        alarm=alarm,
        observation=observation,
        attributes=records.attributes[row].copy(),
        source=struct.pack("=QQ", values["source_high"], values["source_low"]),
        target=struct.pack("=QQ", values["target_high"], values["target_low"]),
        port=values["port"],
        kind_id=values["kind_id"],
        is_verified=bool(values["verified"]),
        local=(bool(values["source_local"]), bool(values["target_local"])),
    )


def _write_ends(alarms: Alarms, seen: ObservationArray) -> None:
    turned, protocol = seen["reversed"] != 0, seen["protocol"].astype(np.uint32)
    is_any_turned = turned.any()

    def write(name: str, of_src: NDArray[Any], of_dst: NDArray[Any]) -> None:
        alarms[name] = np.where(turned, of_dst, of_src) if is_any_turned else of_src

    src, dst = seen["src"].view(np.uint64), seen["dst"].view(np.uint64)
    for at, half in enumerate(("high", "low")):
        write(f"source_{half}", src[:, at], dst[:, at])
        write(f"target_{half}", dst[:, at], src[:, at])
    write("bytes", seen["new_src_bytes"], seen["new_dst_bytes"])
    if seen["local"].any():
        write("source_local", seen["local"] & 1, seen["local"] >> 1)
        write("target_local", seen["local"] >> 1, seen["local"] & 1)
    is_icmp = (protocol == IPPROTO_ICMP) | (protocol == IPPROTO_ICMPV6)
    alarms["port"] = protocol << 16 | np.where(turned ^ is_icmp, seen["src_port"], seen["dst_port"])
    # A server sends data only to a client that has echoed its number, which a forger cannot do.
    is_answered = (seen["outcome"] == Outcome.answered) & (protocol == IPPROTO_TCP) & ~turned
    if is_answered.any():
        has_handshake = seen["shows"] & Shows.handshake.value != 0
        alarms["verified"] = is_answered & has_handshake & (seen["dst_payload"] > 0)


def _hashed(values: NDArray[np.generic]) -> NDArray[np.uint64]:
    octets = values.view(np.uint8).reshape(len(values), -1)
    hashes: NDArray[np.uint64] = octets @ np.full(octets.shape[1], HASH_FACTOR, np.uint64).cumprod()
    return hashes
