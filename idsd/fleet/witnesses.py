"""Which sensors saw an incident's alarms."""

import numpy as np
from numpy.typing import NDArray

from idsd.attacks.registry import FAMILIES, FAMILY_OF, KIND_BY_NAME
from idsd.common.addresses import pack_address
from idsd.flows.observation import ObservationArray
from idsd.triage.alarms import IS_OWNED_BY_SOURCE, Alarms
from idsd.triage.alerts import Incident

SLOTS = 1 << 18
FACTORS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)


class Witnesses:
    """For each family, owning host and sensor, the latest packet that raised an alarm.

    The table is direct-mapped, so a crowd of attackers may hide a sensor but never adds one.
    """

    def __init__(self, sensor_pairs: NDArray[np.ushort]) -> None:
        self._sensor_pairs = sensor_pairs  # by a connection's id, modulo its length
        self._keys = np.zeros(SLOTS, np.uint64)
        self._last = np.zeros(SLOTS)

    def note(self, alarms: Alarms, observations: ObservationArray) -> None:
        by_source = IS_OWNED_BY_SOURCE[alarms["family"]]
        high, low = (
            np.where(by_source, alarms[f"source_{half}"], alarms[f"target_{half}"])
            for half in ("high", "low")
        )
        pairs = self._sensor_pairs[alarms["id"] % len(self._sensor_pairs)]
        order = np.argsort(alarms["last"], kind="stable")
        for sensors in (observations["sensor"], *(pairs.T if pairs[:, 1].any() else ())):
            keys, slots = _keys(high, low, alarms["family"], sensors)
            keys, slots, last = keys[order], slots[order], alarms["last"][order]
            self._last[slots] = np.maximum(last, self._last[slots] * (self._keys[slots] == keys))
            self._keys[slots] = keys

    def of(self, incident: Incident, count: int) -> list[int]:
        """Among the sensors 1 to `count`."""
        family, hosts = FAMILY_OF[KIND_BY_NAME[incident.kind]], incident.participants
        if family.grouping.owner == "target":
            owners = (incident.target.address, *hosts.targets)
        else:
            owners = (incident.attacker.address, *hosts.sources)
        words = np.frombuffer(b"".join(map(pack_address, owners)), np.uint64).reshape(-1, 2)
        sensors = np.arange(1, count + 1, dtype=np.ushort)
        number = np.array([FAMILIES.index(family)], np.uint8)
        keys, slots = _keys(words[:, :1], words[:, 1:], number, sensors)
        saw = (self._keys[slots] == keys) & (self._last[slots] >= incident.start)
        found: list[int] = sensors[saw.any(axis=0)].tolist()
        return found


def _keys(
    high: NDArray[np.uint64],
    low: NDArray[np.uint64],
    families: NDArray[np.uint8],
    sensors: NDArray[np.ushort],
) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    keys = high * FACTORS[0] + low
    keys = (keys ^ keys >> 32) * FACTORS[1] + (families.astype(np.uint64) << 16 | sensors)
    keys = (keys ^ keys >> 32) * FACTORS[2]
    return keys, keys >> (65 - SLOTS.bit_length())
