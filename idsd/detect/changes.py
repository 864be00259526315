"""Judges the records that show a change in a home host, and holds their alarms for a while."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from idsd.attacks.change_detectors import DETECTORS
from idsd.attacks.changes import HOUR
from idsd.attacks.judges import Columns
from idsd.attacks.registry import KINDS
from idsd.detect.model import Model
from idsd.detect.parts import Floats, floats
from idsd.detect.verdicts import ANOMALY, NORMAL, Verdicts
from idsd.features.attributes import ATTRIBUTES, BASIC, COLUMN
from idsd.features.profiles.attributes import GATES, PROFILE
from idsd.features.records import Records, joined
from idsd.flows.observation import OBSERVATION, ObservationArray

# A log's row is judged at its connection's start, so its alarm also waits for the end, up to this.
LONGEST_CONNECTION_WAIT = 24 * HOUR
LONGEST_LOGIN_WAIT = HOUR  # for a login inside, which no roll-out explains
WAIT_STEP = 300  # waits end at multiples of this, so that one channel's alarms end theirs together
MAX_WAITING = 20_000  # beyond these, new alarms do not wait
CERTAIN_SCORE = 1.0  # an SVM's margin
KIND_IDS = np.array([KINDS.index(detector.kind) for detector in DETECTORS], np.uint8)
IS_VAGUE = np.array([kind.is_vague for kind in KINDS])
WAITS = np.array([detector.wait_seconds for detector in DETECTORS])
# An alarm keeps these columns only, or it would meet the other kinds' rules a second time.
KEPT_NAMES = {"failed", *(each.name for each in (*BASIC[:6], *PROFILE))} - {"untaught_port"}
KEPT = floats([name in KEPT_NAMES for name in COLUMN])

Judgement = tuple[NDArray[np.intp], Floats]  # each row's position in DETECTORS or -1, and its score


def judge_changes(model: Model, attributes: Floats) -> Judgement:
    """The first detector that says "attack" has the row."""
    members = {member.name: member for member in model.members}
    found, scores = np.full(len(attributes), -1), np.zeros(len(attributes), np.float32)
    columns = Columns(attributes)
    for at, detector in enumerate(DETECTORS):
        asked = (found < 0) & (columns[detector.gate] > 0)
        if asked.any() and (asked := asked & detector.is_evident(columns)).any():
            scores[asked] = members[detector.name].scores(attributes[asked])[:, 0]
            if detector.is_certain:
                scores[asked & detector.is_certain(columns) & (scores <= 0)] = CERTAIN_SCORE
            found[asked & (scores > 0)] = at
    return found, scores


class ChangeJudge:
    """`add` takes each batch, and `release` gives the alarms that have waited, at their new clock.

    Whether a peer is rare shows only afterwards: the first host of a roll-out looks just like a
    compromised one. `cleared_at` says when the changes of observations turned out harmless.
    """

    def __init__(
        self, model: Model, cleared_at: Callable[[ObservationArray], NDArray[np.float64]]
    ) -> None:
        self._model, self._cleared_at = model, cleared_at
        nothing = np.empty((0, len(ATTRIBUTES)), np.float32)
        self._records = Records(np.empty(0, OBSERVATION), nothing)
        self._verdicts = Verdicts.of_classes(np.empty(0, np.uint8), np.empty(0, np.float32))
        self._explained: dict[
            bytes, float
        ] = {}  # each channel's first alarm of a kind that is not vague
        self.filtered = self.shared = 0

    def add(self, records: Records) -> None:
        shows_change = records.attributes[:, [COLUMN[gate] for gate in GATES]].any(axis=1)
        if not shows_change.any():
            return
        records = records[np.flatnonzero(shows_change)]
        found, scores = judge_changes(self._model, records.attributes)
        classes = np.where(found < 0, NORMAL, ANOMALY).astype(np.uint8)
        if self._model.filter and classes.any():
            is_false = self._model.filter.is_false(records.attributes, classes) & (found >= 0)
            classes[is_false] = NORMAL
            self.filtered += int(is_false.sum())
        alarms = np.flatnonzero(classes)
        if not len(alarms):
            return
        records, found = records[alarms], found[alarms]
        records.attributes[:] *= KEPT
        if len(self._explained) > MAX_WAITING:
            self._explained.clear()
        for row in records.observations[~IS_VAGUE[KIND_IDS[found]]]:
            self._explained.setdefault(_channel(row), row["clock"])
        if len(self._records) < MAX_WAITING:
            clocks, waits = records.observations["clock"], _waits(records, WAITS[found])
            clocks[:] = np.where(waits, np.ceil((clocks + waits) / WAIT_STEP) * WAIT_STEP, clocks)
        confidence = floats(0.5 + 0.5 * np.tanh(scores[alarms]))
        verdicts = Verdicts(classes[alarms], confidence, KIND_IDS[found])
        self._records, self._verdicts = merged((self._records, self._verdicts), (records, verdicts))

    def release(self, clock: float, *, everything: bool = False) -> tuple[Records, Verdicts]:
        clocks = self._records.observations["clock"]
        count = len(clocks) if everything else int(np.searchsorted(clocks, clock, "right"))
        records, verdicts = self._records[:count], self._verdicts[:count]
        if not count:
            return records, verdicts
        self._records, self._verdicts = self._records[count:], self._verdicts[count:]
        rows = records.observations
        is_own = self._cleared_at(rows) > _stamps(rows)
        rows["clock"] = np.minimum(rows["clock"], clock)
        self.shared += int(count - is_own.sum())
        kept = is_own & _is_latest(rows, verdicts)
        for at in np.flatnonzero(kept & IS_VAGUE[verdicts.kinds]):
            kept[at] = self._explained.get(_channel(rows[at]), np.inf) > rows["clock"][at]
        return records[kept], verdicts[kept]


def _channel(row: np.void) -> bytes:
    return b"".join(row[name].tobytes() for name in ("src", "dst", "dst_port"))


def _is_latest(rows: ObservationArray, verdicts: Verdicts) -> NDArray[np.bool_]:
    """Of one channel's alarms at one moment, the latest has the figures to report."""
    clocks = rows["clock"].copy().view(np.uint8).reshape(len(rows), -1)
    keys = np.column_stack([clocks, rows["src"], rows["dst"], verdicts.kinds])
    is_latest = np.zeros(len(rows), np.bool_)
    is_latest[::-1][np.unique(keys[::-1], axis=0, return_index=True)[1]] = True
    return is_latest


def _waits(records: Records, seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    """The wait counts from the channel's first connection."""
    rows, columns = records.observations, Columns(records.attributes)
    ahead = np.clip(
        rows["start_clock"] + rows["duration"] - rows["clock"], 0, LONGEST_CONNECTION_WAIT
    )
    is_inside = columns["inside_peer"] > 0
    is_login = is_inside & (columns["login_port"] > 0)
    seconds = np.where(is_login, np.minimum(seconds, LONGEST_LOGIN_WAIT), seconds)
    waits: NDArray[np.float64] = (
        np.maximum(seconds - columns["channel_seconds"], 0) + ahead * ~is_inside
    )
    return waits


def due_times(records: Records, seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    """When alarms with these waits are released, in the traffic's own time."""
    return _stamps(records.observations) + _waits(records, seconds)


def _stamps(rows: ObservationArray) -> NDArray[np.float64]:
    stamps: NDArray[np.float64] = rows["start"] + rows["clock"] - rows["start_clock"]
    return stamps


def merged(*parts: tuple[Records, Verdicts]) -> tuple[Records, Verdicts]:
    """Judged records in clock order."""
    records = joined([records for records, _ in parts])
    verdicts = Verdicts(
        np.concatenate([each.classes for _, each in parts]),
        np.concatenate([each.confidence for _, each in parts]),
        np.concatenate([each.kinds for _, each in parts]),
    )
    order = np.argsort(records.observations["clock"], kind="stable")
    return records[order], verdicts[order]
