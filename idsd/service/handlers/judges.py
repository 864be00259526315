"""Builds the judges of a node."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from idsd.common.saved import Arrays, restore_parts
from idsd.config import Settings
from idsd.detect.model import SHIPPED, Model
from idsd.service.indicators import IndicatorWatch
from idsd.service.judge import Judge
from idsd.service.sources.source import Source
from idsd.service.state.ledger import Ledger
from idsd.store.profiles import load_learned
from idsd.triage.filtering.marks import Mark

if TYPE_CHECKING:
    from idsd.history.writer import HistoryWriter


@dataclass
class JudgeFactory:
    """Holds the current model, settings and marks, since a timeline may need a judge any time."""

    model: Model
    settings: Settings
    marks: list[Mark]
    source: Source[Any]
    ledger: Ledger
    lists: IndicatorWatch
    history: "HistoryWriter | None"
    own_networks: Sequence[str]
    seed: int
    is_live: bool

    def build(self, saved: Arrays) -> Judge:
        judge = Judge(
            self.model,
            self.settings,
            own_networks=self.own_networks,
            seed=self.seed,
            on_records=self.history.add if self.history else lambda records: None,
        )
        judge.listed.indicators = self.lists.indicators
        self.source.prepare(judge)
        if refused := restore_parts(judge.parts(), saved):
            # Those parts may be half restored, so start again without their arrays.
            rest = {key: each for key, each in saved.items() if key.split("/")[0] not in refused}
            return self.build(rest)
        for folder in self.settings.models:
            if folder not in SHIPPED and not len(judge.profiles.rows()["hosts"]):
                load_learned(Path(folder), judge.profiles, is_live=self.is_live)
        self.apply_marks(judge)
        return judge

    def apply_marks(self, judge: Judge) -> None:
        judge.triage.reload(marks=self.marks)
        false = {mark.incident_id for mark in self.marks if mark.verdict == "false"}
        judge.triage.end_incidents(self.ledger.own_ids(false))
