"""What each part of the model `hosts` adds, on simulated sites that it was not trained on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from idsd.attacks.change_detectors import DETECTORS
from idsd.attacks.judges import Columns
from idsd.detect.changes import WAITS, due_times, judge_changes
from idsd.detect.model import Model
from idsd.detect.verdicts import ANOMALY
from idsd.features.attributes import COLUMN
from idsd.features.records import Records
from idsd.training.hosts import train_hosts
from lab.simulator.training import SiteChanges, labelled

NEW_PORT_NOVELTY = 8


@dataclass
class Tally:
    planted: int = 0
    caught: int = 0
    false: int = 0  # pairs of a host and a kind
    host_days: int = 0


def without_clusters(site: SiteChanges) -> SiteChanges:
    """All that is then known of a connection's shape is whether its port is new."""
    attributes = site.records.attributes.copy()
    is_new_port = attributes[:, COLUMN["new_service"]]
    attributes[:, COLUMN["novelty"]] = NEW_PORT_NOVELTY * is_new_port
    attributes[:, COLUMN["new_shape"]] *= is_new_port
    return replace(site, records=Records(site.records.observations, attributes))


def alarms(site: SiteChanges, model: Model | None, filters: bool) -> np.ndarray:
    """Each record's detector, or -1. Without a model, the labelling thresholds judge."""
    attributes = site.records.attributes
    if model:
        found = judge_changes(model, attributes)[0]
    else:
        columns = Columns(attributes)
        holds = [(columns[each.gate] > 0) & each.is_evident(columns) for each in DETECTORS]
        found = np.select(holds, range(len(DETECTORS)), -1)
    if model and model.filter and filters:
        found[model.filter.is_false(attributes, np.full(len(found), ANOMALY, np.uint8))] = -1
    return np.where(site.cleared_at > due_times(site.records, WAITS[found]), found, -1)


def tally(sites: Sequence[SiteChanges], model: Model | None, filters: bool = False) -> Tally:
    total = Tally()
    for site in sites:
        found, rows = alarms(site, model, filters), site.records.observations
        planted = {at for at, each in enumerate(site.truth.compromises) if not each.predates_sensor}
        total.planted += len(planted)
        total.caught += len(planted.intersection(site.planted[found >= 0].tolist()))
        false = np.flatnonzero((found >= 0) & (site.planted < 0))
        total.false += len({(rows["src"][at].tobytes(), DETECTORS[found[at]].kind) for at in false})
        total.host_days += site.truth.host_days
    return total


def ablation(
    model: Model, training: Sequence[SiteChanges], held: Sequence[SiteChanges]
) -> Iterator[str]:
    """The lines of a Markdown table."""
    plain = [without_clusters(site) for site in held]
    plain_model = train_hosts(labelled(map(without_clusters, training)))
    yield "| Judge | Caught | False | False in 300 host-days |"
    yield "|---|---|---|---|"
    for name, total in {
        "Bare thresholds": tally(plain, None),
        "Bare thresholds and clusters": tally(held, None),
        "FA-SVMs": tally(plain, plain_model),
        "FA-SVMs and clusters": tally(held, model),
        "FA-SVMs, clusters and filter": tally(held, model, filters=True),
    }.items():
        caught = f"{total.caught} of {total.planted} ({total.caught / total.planted:.1%})"
        yield f"| {name} | {caught} | {total.false} | {300 * total.false / total.host_days:.2f} |"
