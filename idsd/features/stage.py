"""The `features` stage: observations go in, records come out."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from idsd.common.fields import contiguous
from idsd.common.table import TableUse
from idsd.features.attributes import ATTRIBUTES, KDD_ATTRIBUTES
from idsd.features.columns import Column, HasTables, Stage, Values
from idsd.features.context.counted import COUNTERS
from idsd.features.context.stage import ContextCounts
from idsd.features.covert.stage import CovertChannels
from idsd.features.daily_logins import DailyLogins
from idsd.features.kdd.windows import Windows
from idsd.features.locality import Locality
from idsd.features.names.stage import Names
from idsd.features.neighbours.stage import Neighbours
from idsd.features.profiles.stage import Profiles
from idsd.features.records import Records
from idsd.features.repeats.stage import WEIGHT, Repeats, Selection
from idsd.features.repeats.stand_ins import StandIns
from idsd.features.signatures import Signatures
from idsd.features.tenants import Tenants
from idsd.features.windows.stage import WindowsActivity
from idsd.flows.limits import Limits
from idsd.flows.observation import OBSERVATION, ObservationArray, Topic, take_rows

_FINDINGS = OBSERVATION["findings"].names or ()


class Features:
    """Owns all state across connections. Each part of it is a `Stage`, and measures named values.

    Then each attribute's formula makes its column of them. Columns are contiguous in memory.
    With `shares_in_floods`, most attempts of a SYN flood take the attributes of a like one.
    """

    def __init__(
        self,
        limits: Limits,
        seed: int = 0,
        *,
        kdd_only: bool = False,
        shares_in_floods: bool = False,
    ) -> None:
        self.attributes = KDD_ATTRIBUTES if kdd_only else ATTRIBUTES
        self.locality = Locality()
        self._fields: set[str] = set()  # of the observations, which the formulas have read so far
        self.names = Names(limits, seed)
        self.profiles = Profiles(limits, seed)
        self.windows_hosts = WindowsActivity()
        self._first_stages: dict[str, Stage] = {
            "locality": self.locality,
            "tenants": Tenants(seed),
            "names": self.names,
        }
        self._repeats = Repeats(seed) if shares_in_floods else None
        self._stand_ins = self._repeats and StandIns(self._repeats, len(self.attributes))
        self._windows = Windows(limits.max_hosts)
        self._counts: ContextCounts | None = None
        self._last_stages: dict[str, Stage] = {}
        if not kdd_only:
            self._counts = ContextCounts(COUNTERS, limits.max_context_entries, seed)
            self._last_stages = {
                "profiles": self.profiles,
                "neighbours": Neighbours(),
                "daily_logins": DailyLogins(seed),
                "covert_channels": CovertChannels(),
                "signatures": Signatures(),
                "windows_hosts": self.windows_hosts,
            }

    @property
    def stages(self) -> dict[str, HasTables]:
        """In their order. Each one that is `Resumable` is saved under its name."""
        counting = {"repeats": self._repeats, "windows": self._windows, "counts": self._counts}
        stages = {**self._first_stages, **counting, **self._last_stages}
        return {name: stage for name, stage in stages.items() if stage is not None}

    def add(self, observations: ObservationArray) -> Records:
        """Gives a record for each row, except those that only tell `names` of an address."""
        measured = self.identify_ends(observations)
        # DNS's addresses can be half of all rows, so they end here.
        rows = np.flatnonzero(observations["topic"] != Topic.named_address.value)
        observations, measured = _only(rows, observations, measured)
        selection = self._repeats.select(observations) if self._repeats else _all(observations)
        selected, measured = _only(selection.rows, observations, measured)
        measured |= self._windows.measure(observations, selection.rows)
        if self._counts:
            measured |= self._counts.measure(selected, selection.weights)
        spare = self._stand_ins.floods if self._stand_ins else 0
        columns = np.empty((len(self.attributes), spare + len(selected)), np.float32)
        records = self._records(selected, measured, columns[:, spare:])
        if self._stand_ins:
            return self._stand_ins.complete(observations, selection, records, columns)
        return records

    def identify_ends(self, observations: ObservationArray) -> dict[str, Column]:
        """Runs the first stages, which write into the rows who is at each end."""
        return _measure(self._first_stages, observations)

    def _records(
        self, observations: ObservationArray, measured: Values, columns: NDArray[np.float32]
    ) -> Records:
        """Runs the last stages, and fills `columns` by the formulas."""
        if len(observations):
            values = _Values(observations, self._fields)
            values.update(measured)
            values.update(_measure(self._last_stages, observations))
            values.copy_fields()
            for attribute, column in zip(self.attributes, columns, strict=True):
                column[:] = (
                    attribute.formula(values) if attribute.formula else values[attribute.name]
                )
                values.setdefault(attribute.name, column)
        return Records(observations, columns.T)

    def tables(self) -> dict[str, TableUse]:
        return {name: use for stage in self.stages.values() for name, use in stage.tables().items()}


def _measure(stages: Mapping[str, Stage], observations: ObservationArray) -> dict[str, Column]:
    measured: dict[str, Column] = {}
    for stage in stages.values():
        measured |= stage.measure(observations)
    return measured


def _all(observations: ObservationArray) -> Selection:
    rows = np.arange(len(observations))
    return Selection(rows, np.zeros(len(rows), WEIGHT), rows)


def _only(
    rows: NDArray[np.intp], observations: ObservationArray, measured: dict[str, Column]
) -> tuple[ObservationArray, dict[str, Column]]:
    if len(rows) == len(observations):
        return observations, measured
    return take_rows(observations, rows), {name: it[rows] for name, it in measured.items()}


class _Values(dict[str, Column]):
    """Falls back on the observations' fields, and notes their names in `fields`."""

    def __init__(self, observations: ObservationArray, fields: set[str]) -> None:
        self._observations, self._findings = observations, observations["findings"]
        self._fields = fields

    def copy_fields(self) -> None:
        self.update(contiguous({name: self._field(name) for name in self._fields}))

    def __missing__(self, name: str) -> Column:
        self._fields.add(name)
        self[name] = self._field(name)
        return self[name]

    def _field(self, name: str) -> Column:
        return (self._findings if name in _FINDINGS else self._observations)[name]
