"""The changes of simulated sites, to train the model `hosts` and to measure each part of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from idsd.attacks.judges import Columns
from idsd.capture.blocks import Block
from idsd.common.addresses import to_address
from idsd.features.attributes import COLUMN
from idsd.features.locality import Locality
from idsd.features.profiles.rows import BROWSING_WEB_PEERS
from idsd.features.profiles.stage import Profiles
from idsd.features.records import Records, joined
from idsd.flows.limits import Limits
from idsd.flows.observation import take_rows
from idsd.flows.stage import Flows
from idsd.training.hosts import Changes
from lab.simulator.build import build_site
from lab.simulator.score import Truth
from lab.simulator.writers import log_blocks

# Seeds, with their sites' sizes. In a small site fewer peers are common.
TRAINING_SITES = dict(zip(range(100, 116), (100, 60, 60, 30, 30, 100, 60, 16) * 2, strict=True))
HELD_SEEDS = range(710, 718)
PAGE_BYTES = 10_000
CASE_SECONDS = 7 * 86_400


@dataclass(frozen=True)
class SiteChanges:
    truth: Truth
    records: Records
    planted: np.ndarray  # each record's position in the truth's compromises, or -1
    cleared_at: np.ndarray


def site_changes(seed: int, hosts: int, compromised_share: float) -> SiteChanges:
    site = build_site(seed, hosts, compromises=int(hosts * compromised_share))
    return changes_of(log_blocks(site.connections()), Truth(site.host_days, site.compromises))


def changes_of(blocks: Iterable[Block], truth: Truth) -> SiteChanges:
    profiles = Profiles(Limits())
    records = joined(list(_changes(profiles, blocks)))
    pairs = {
        (host, peer): at
        for at, each in enumerate(truth.compromises)
        for host in each.hosts
        for peer in each.peers
    }
    planted = np.array(
        [
            at if at >= 0 and row["start"] >= truth.compromises[at].start else -1
            for row in records.observations
            for at in [pairs.get((str(to_address(row["src"])), str(to_address(row["dst"]))), -1)]
        ]
    )
    cleared_at = profiles.cleared_at(records.observations)
    return SiteChanges(truth, records, planted, cleared_at)


def _changes(profiles: Profiles, blocks: Iterable[Block]) -> Iterator[Records]:
    """Runs the profiles alone, which takes a third of the time of all features."""
    flows, locality = Flows(Limits()), Locality()
    for observations in chain(chain.from_iterable(map(flows.feed, blocks)), flows.finish()):
        locality.measure(observations)
        rows, changes = profiles.add(observations)
        attributes = np.zeros((len(rows), len(COLUMN)), np.float32)
        for name in changes.dtype.names or ():
            attributes[:, COLUMN[name]] = changes[name]
        yield Records(take_rows(observations, rows.astype(np.intp)), attributes)


def training_sites() -> list[SiteChanges]:
    return [site_changes(seed, hosts, 0.6) for seed, hosts in TRAINING_SITES.items()]


def held_sites() -> list[SiteChanges]:
    return [site_changes(seed, 100, 0.24) for seed in HELD_SEEDS]


def labelled(sites: Iterable[SiteChanges]) -> Changes:
    """Leaves out the rows whose peer soon becomes common, since their alarms are dropped anyway."""
    parts = []
    for number, site in enumerate(sites):
        rows = site.records.observations
        # Not by peer, or one service with many addresses would outweigh all beacons.
        days = np.column_stack([rows["src"], rows["start"] // CASE_SECONDS])
        harmless = np.unique(days, axis=0, return_inverse=True)[1].ravel()
        cases = (number << 32) + np.where(site.planted < 0, 1000 + harmless, site.planted)
        kept = site.cleared_at > rows["last"] + 4 * 3600
        # A beacon that looks just like a page would only blur what pages teach.
        values = Columns(site.records.attributes)
        is_page = (values["call_received"] > PAGE_BYTES) & (values["new_rhythm"] > 0)
        is_page &= (values["web_port"] > 0) & (values["host_web_peers"] >= BROWSING_WEB_PEERS)
        kept &= (site.planted < 0) | ~is_page
        columns = (site.records.attributes, site.planted >= 0, cases, np.full(len(rows), number))
        parts.append([column[kept] for column in columns])
    return Changes(*map(np.concatenate, zip(*parts, strict=True)))
