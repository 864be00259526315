"""Replays a recording through the profiles, and labels each review of a channel."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from idsd.common.addresses import pack_address
from idsd.features.profiles.attributes import GATES, MEASURES
from idsd.features.profiles.rows import Rows
from idsd.features.profiles.stage import Profiles
from idsd.features.stage import Features
from idsd.flows.limits import Limits
from idsd.flows.observation import ObservationArray
from idsd.flows.stage import Flows
from lab.hosts.sources import Recording
from lab.simulator.score import Compromise

REVIEW = np.dtype(
    [
        ("measures", "f4", (len(MEASURES),)),
        ("host", "u8"),  # any number for each of a recording's hosts and peers
        ("peer", "u8"),
        ("compromise", "i4"),  # its position in the recording's truth, or -1 if harmless
        ("kind", "S13"),  # of the compromise; "old" if it began before the host was learned
        ("seconds", "f4"),  # since it began
        ("is_survey", "?"),  # as `hunt` saw the channel at the end
    ]
)
PLAIN_VISITS = 50  # of a simulated browser's brief visits to web sites, one in so many is kept


class _Seen(NamedTuple):
    changes: Rows
    hosts: np.ndarray  # packed addresses
    peers: np.ndarray
    name_keys: np.ndarray
    times: np.ndarray
    is_survey: bool


def reviews_of(recording: Recording) -> Rows:
    blocks, truth = recording.read()
    features, flows = Features(Limits()), Flows(Limits())
    batches = chain(chain.from_iterable(map(flows.feed, blocks)), flows.finish())
    seen = chain((_reviewed(features, each) for each in batches), _surveyed(features.profiles))
    return np.concatenate([np.empty(0, REVIEW), *(_labelled(recording, truth, it) for it in seen)])


def _reviewed(features: Features, observations: ObservationArray) -> _Seen:
    """Runs only the stages that the profiles need, in a third of the time of all."""
    features.identify_ends(observations)
    changes, described = features.profiles.add(observations)
    is_due = described["is_due"] > 0
    rows = observations[described["row"][is_due]]
    is_turned = rows["reversed"][:, None] > 0
    hosts = np.where(is_turned, rows["dst"], rows["src"])
    peers = np.where(is_turned, rows["src"], rows["dst"])
    return _Seen(changes[is_due], hosts, peers, rows["peer_key"], rows["last"], False)


def _surveyed(profiles: Profiles) -> Iterator[_Seen]:
    tables = profiles.rows()
    hosts = tables["hosts"]
    addresses = dict(zip(hosts["entry"]["host"].tolist(), hosts["address"], strict=True))
    for changes, described in profiles.survey():
        channels = tables["channels"][described["channel"]]
        own = np.array([addresses[each] for each in channels["entry"]["host"].tolist()], np.uint8)
        no_keys = np.zeros(len(changes), np.uint64)
        yield _Seen(changes, own, channels["address"], no_keys, channels["ended"], True)


def _labelled(recording: Recording, truth: list[Compromise], seen: _Seen) -> Rows:
    hosts, peers = _numbers(seen.hosts), _numbers(seen.peers)
    reviews = np.zeros(len(seen.changes), REVIEW)
    reviews["measures"] = seen.changes.view(np.float32).reshape(-1, len(MEASURES))
    reviews["host"], reviews["peer"] = hosts, np.where(seen.name_keys > 0, seen.name_keys, peers)
    reviews["compromise"], reviews["is_survey"] = -1, seen.is_survey
    is_kept = ~(recording.is_simulated & _is_plain_visit(seen.changes))
    is_kept |= reviews["peer"] // 7 % PLAIN_VISITS == 0
    for at, each in enumerate(truth):
        is_on_host = np.isin(hosts, _listed(each.hosts)) & (seen.times >= each.start)
        is_own = is_on_host & np.isin(peers, _listed(each.peers))
        reviews["compromise"][is_own] = at
        reviews["seconds"][is_own] = seen.times[is_own] - each.start
        reviews["kind"][is_own] = "old" if each.predates_sensor else each.kind
        # Only in the lab is the rest of a compromised host's traffic known to be unaffected.
        is_kept &= ~is_on_host | (recording.sort == "lab")
    kept: Rows = reviews[is_kept | (reviews["compromise"] >= 0)]
    return kept


def _is_plain_visit(changes: Rows) -> np.ndarray:
    is_plain = (changes["channel_connections"] < 4) & (changes["web_port"] > changes["dynamic_dns"])
    for gate in set(GATES) - {"young_peer"}:
        is_plain &= changes[gate] == 0
    return np.ravel(is_plain)


def _numbers(packed: np.ndarray) -> np.ndarray:
    return np.ravel(np.ascontiguousarray(packed).view(np.uint64).reshape(-1, 2).sum(axis=1))


def _listed(addresses: list[str]) -> np.ndarray:
    return _numbers(np.frombuffer(b"".join(map(pack_address, addresses)), np.uint8))
