"""Watches a site's traffic with a model, and keeps a bounded sample of what was no attack."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from idsd.common.addresses import pack_address
from idsd.detect.model import Model
from idsd.detect.verdicts import CLASSES, NORMAL
from idsd.features.attributes import COLUMN
from idsd.features.records import Records, joined
from idsd.triage.alerts import Alert, Incident
from idsd.triage.settings import TriageSettings
from idsd.triage.triage import Triage

ROWS_PER_KIND = 2000  # a kind is a service and a verdict, so that rare services keep all theirs
THIN_AT_ROWS = 50_000
# An attack begins before its first alarm, and its replies trail after the last.
LEAD_SECONDS, TRAIL_SECONDS = 600, 60
TELLTALES = [COLUMN[name] for name in ("failed", "empty", "stalled", "refused_logins")]


@dataclass(frozen=True)
class Findings:
    normal: Records
    verdicts: NDArray[np.uint8]  # on `normal`: these alarms amounted to nothing, so they are false
    attack: Records  # the alarms among what was left out
    attack_verdicts: NDArray[np.uint8]
    incidents: list[Incident]


class Survey:
    def __init__(self, model: Model, settings: TriageSettings) -> None:
        self._model = model
        self._triage = Triage(model, settings)
        self._random = np.random.default_rng(0)
        self._parts: list[tuple[Records, NDArray[np.uint8], NDArray[np.float64]]] = []
        self._unthinned = 0
        self._incidents: dict[str, Incident] = {}

    def add(self, records: Records) -> None:
        verdicts = self._model.judge(records.attributes)
        self._note(self._triage.process(records, verdicts))
        self._parts.append((records, verdicts.classes, self._random.random(len(records))))
        self._unthinned += len(records)
        if self._unthinned > THIN_AT_ROWS:
            self._thin()

    def finish(self) -> Findings:
        self._note(self._triage.finish())
        self._thin()
        ((records, classes, _),) = self._parts
        left_out = np.zeros(len(records), np.bool_)
        for incident in self._incidents.values():
            left_out |= belongs_to(incident, records, classes)
        alarms = left_out & (classes != NORMAL)
        normal = (records[~left_out], classes[~left_out])
        return Findings(*normal, records[alarms], classes[alarms], [*self._incidents.values()])

    def _note(self, alerts: list[Alert]) -> None:
        self._incidents |= {alert.incident.id: alert.incident for alert in alerts}

    def _thin(self) -> None:
        """Every row draws a lot once, and each kind keeps its lowest: a fair sample of any span."""
        batches, verdicts, lots = zip(*self._parts, strict=True)
        records, classes, lot = joined(batches), np.concatenate(verdicts), np.concatenate(lots)
        # Futile rows are kinds of their own, or a scan would crowd out the service that it hit.
        is_futile = records.attributes[:, TELLTALES].any(axis=1)
        kinds = (records.attributes[:, COLUMN["service"]] * len(CLASSES) + classes) * 2 + is_futile
        order = np.lexsort((lot, kinds))
        rank = np.arange(len(order)) - np.searchsorted(kinds[order], kinds[order])
        kept = np.sort(order[rank < ROWS_PER_KIND])
        self._parts, self._unthinned = [(records[kept], classes[kept], lot[kept])], 0


def belongs_to(
    incident: Incident, records: Records, classes: NDArray[np.uint8]
) -> NDArray[np.bool_]:
    """Errs towards leaving out: what is wrongly learned as normal is never reported again."""
    flows = records.observations

    def touches(address: str) -> NDArray[np.bool_]:
        packed = np.frombuffer(pack_address(address), np.uint8)
        return np.ravel((flows["src"] == packed).all(axis=1) | (flows["dst"] == packed).all(axis=1))

    attacker, target = touches(incident.attacker.address), touches(incident.target.address)
    suspect = (classes != NORMAL) | records.attributes[:, TELLTALES].any(axis=1)
    of_its_class = classes == CLASSES.index(incident.kdd_class)
    in_time = flows["last"] >= incident.start - LEAD_SECONDS
    in_time &= flows["start"] <= incident.last + TRAIL_SECONDS
    return np.ravel(in_time & (attacker & target | (attacker | target) & suspect | of_its_class))
