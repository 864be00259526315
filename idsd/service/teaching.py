"""Learns a site's hosts from its traffic, for `idsd learn`."""

import logging
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from idsd.capture.blocks import Block
from idsd.common.saved import Arrays, restore_parts
from idsd.config import Settings
from idsd.detect.model import Model
from idsd.features.profiles.stage import Profiles
from idsd.flows.observation import ObservationArray, take_rows
from idsd.flows.stage import Flows
from idsd.service.judge import Judge
from idsd.service.state.timeline import DAY, LONGEST_GAP_SECONDS
from idsd.service.state.timelines import Timelines
from idsd.store.profiles import load_learned
from idsd.triage.alerts import Incident

log = logging.getLogger(__name__)


class Taught(NamedTuple):
    profiles: Profiles
    until: float  # the date of the latest traffic in them
    incidents: list[Incident]  # their traffic was not learned


def teach(
    blocks: Iterable[Block],
    flows: Flows,
    model: Model,
    settings: Settings,
    earlier: Path | None,
    *,
    is_live: bool,
) -> Taught:
    """Starts from the profiles in the model folder `earlier`, if there is one.

    A sensor skips traffic that is older than its profiles, so a single date that is too late would
    blind it. Only the timeline with the most traffic is learned, and nothing from the future.
    """
    new_judge = partial(_new_judge, model, settings, earlier, is_live)
    # Short captures that are weeks apart are a usual way to teach it.
    timelines = Timelines(new_judge, is_live=False, longest_young_gap=LONGEST_GAP_SECONDS)
    incidents, from_future = {}, 0
    for rows in _batches(flows, blocks):
        is_past = rows["last"] <= time.time() + DAY
        if not is_past.all():
            from_future += int(np.count_nonzero(rows["first"][~is_past]))
            rows = take_rows(rows, np.flatnonzero(is_past))
        for alert in timelines.add(rows) if len(rows) else ():
            incidents[alert.incident.id] = alert.incident
    incidents |= {alert.incident.id: alert.incident for alert in timelines.end(flows.clock)}
    if from_future:
        log.warning("connections dated in the future were not learned: %s", f"{from_future:,}")
    if timelines.has_parted:
        log.warning("some traffic is dated far from the rest, and was not learned; check its clock")
    timelines.judge.profiles.end_teaching()
    return Taught(timelines.judge.profiles, timelines.latest_date, [*incidents.values()])


def _batches(flows: Flows, blocks: Iterable[Block]) -> Iterable[ObservationArray]:
    for block in blocks:
        yield from flows.feed(block)
    yield from flows.finish()


def _new_judge(
    model: Model, settings: Settings, earlier: Path | None, is_live: bool, saved: Arrays
) -> Judge:
    judge = Judge(model, settings)
    restore_parts(judge.parts(), saved)
    if earlier and not saved:
        load_learned(earlier, judge.profiles, is_live=is_live)
    judge.profiles.begin_teaching()
    return judge
