"""Flagged records in the form that the compiled grouping reads: the attacker is the source."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from idsd.attacks.registry import FAMILIES, FAMILY_OF, KINDS
from idsd.attacks.summary import Sample
from idsd.common.home import Home
from idsd.detect.verdicts import NORMAL, Verdicts
from idsd.features.records import Records
from idsd.flows.observation import OBSERVATION
from idsd.triage.grouping.filling import fill_alarms

Alarms = NDArray[np.void]
News = IntEnum("News", ("none", "sampled", "announced"), start=0)

ALARM = np.dtype(
    [
        *((name, "f8") for name in ("clock", "start", "last")),
        ("id", "u8"),
        *((name, "u8") for name in ("source_high", "source_low", "target_high", "target_low")),
        ("packets", "u8"),
        ("bytes", "u8"),  # payload from the source
        # A hash of the field that its family splits incidents by, plus the tenant; or its case.
        ("subject", "u8"),
        ("port", "u4"),  # the protocol << 16 | the target's port, or the ICMP type
        ("suppression_id", "u4"),  # 0, or what suppresses the alarm; each is grouped apart
        ("new_failed_logins", "u4"),
        ("earlier_connections", "u4"),  # of its channel, which raised no alarm of their own
        *((name, "u4") for name in ("devices", "peers")),  # that its case has so far
        *((name, "f4") for name in ("confidence", "ports_tried", "hosts_tried", "failed_logins")),
        ("attack_class", "u1"),  # NORMAL for a record that is only an accepted login
        ("family", "u1"),  # a position in FAMILIES
        ("kind_id", "u1"),  # a position in KINDS
        ("decisive", "u1"),  # this alarm alone opens an incident
        *((name, "u1") for name in ("first", "failed", "accepted")),
        ("inside", "u1"),  # the source is a home host; unset where the target owns every alarm
        ("verified", "u1"),  # the source completed a handshake
        *((name, "u1") for name in ("source_local", "target_local")),  # the feed calls it local
        ("expected", "u1"),  # an operator's rule suppresses it
        ("news", "u1"),  # a `News`: whether its case samples or announces it
    ],
    align=True,
)
FAMILY_OF_KIND = np.array([FAMILIES.index(FAMILY_OF[kind]) for kind in KINDS], np.uint8)
IS_DECISIVE = np.array([kind.is_decisive for kind in KINDS])
IS_OWNED_BY_SOURCE = np.array([family.grouping.owner != "target" for family in FAMILIES])
SAMPLED_FIELDS = {
    **{"source_high": "V16", "target_high": "V16", "port": "u4", "kind_id": "u1"},
    **dict.fromkeys(("verified", "source_local", "target_local"), "?"),
}
# An alarm as `to_sample` reads it, with each address whole.
SAMPLED = np.dtype(  # type: ignore[call-overload]
    {
        "names": list(SAMPLED_FIELDS),
        "formats": list(SAMPLED_FIELDS.values()),
        "offsets": [ALARM.fields[name][1] for name in SAMPLED_FIELDS],  # type: ignore[index]
        "itemsize": ALARM.itemsize,
    }
)
HASH_FACTOR = 0x9E3779B97F4A7C15


def select(records: Records, verdicts: Verdicts) -> tuple[Records, Verdicts]:
    """The alarms, and the accepted logins, which may show that guessing succeeded."""
    is_login = records.observations["new_accepted_login"] != 0
    rows = np.flatnonzero((verdicts.classes != NORMAL) | is_login)
    if len(rows) == len(records):
        return records, verdicts
    return records.sharing(rows), verdicts[rows]


def to_alarms(records: Records, verdicts: Verdicts, home: Home) -> Alarms:
    alarms = np.zeros(len(records) * ALARM.itemsize, np.uint8).view(ALARM)
    family, decisive = FAMILY_OF_KIND.take(verdicts.kinds), IS_DECISIVE.take(verdicts.kinds)
    present = np.flatnonzero(np.bincount(family)).tolist()
    for at in present:
        for name in FAMILIES[at].grouping.decisive_attributes:
            decisive |= (family == at) & (records.column(name) > 0)
    fill_alarms(alarms, records, verdicts, family, decisive.view(np.uint8))
    for at in present:
        if field := FAMILIES[at].grouping.split_by:
            alarms["subject"][family == at] += _hashed(records.observations[field][family == at])
    if (is_asked := IS_OWNED_BY_SOURCE.take(family) | (alarms["accepted"] != 0)).any():
        high, low, local = (alarms[f"source_{name}"].copy() for name in ("high", "low", "local"))
        alarms["inside"] = is_asked & home.match(high, low, local != 0)
    return alarms


def to_sample(alarms: Alarms, records: Records, row: int) -> Sample:
    packed = alarms[row : row + 1].tobytes()
    observation = np.frombuffer(records.observations[row : row + 1].tobytes(), OBSERVATION)[0]
    source, target, port, kind_id, is_verified, *local = np.frombuffer(packed, SAMPLED).item()
    return Sample(
        alarm=np.frombuffer(packed, ALARM),
        observation=observation,
        attributes=records.attributes_of(row),
        source=source,
        target=target,
        port=port,
        kind_id=kind_id,
        is_verified=is_verified,
        local=tuple(local),
    )


def _hashed(values: NDArray[np.generic]) -> NDArray[np.uint64]:
    octets = values.view(np.uint8).reshape(len(values), -1)
    hashes: NDArray[np.uint64] = octets @ np.full(octets.shape[1], HASH_FACTOR, np.uint64).cumprod()
    return hashes
