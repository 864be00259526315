"""The labelled reviews of many recordings, each with its case, its cost and its fold."""

import csv
import lzma
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from idsd.attacks.change_detectors import DETECTORS
from idsd.features.profiles.rows import CHANGE, Rows
from idsd.training.hosts import Reviews, ranks
from lab.hosts.reviews import REVIEW, reviews_of
from lab.hosts.sources import Recording

LAB_TABLE = Path(__file__).parents[1] / "tables" / "callers.csv.xz"
LABELS = ("host", "peer", "compromise", "kind", "seconds", "is_survey")
MEASURES = CHANGE.names or ()
REVIEWS_PER_CHANNEL, REVIEWS_PER_COMPROMISE = 16, 100  # the hundreds of others are all alike
FOLDS = 3
# What a false alert and a miss cost. Real traffic counts most. Without names, each address of one
# of the office's services is a case, though they would be one incident. With names, the site's
# look-alikes are mostly pages that poll without ever having loaded, as no real page does.
COSTS = {
    "real": (3, 3),
    "lab": (1, 1),
    "office named": (1, 1.5),
    "office nameless": (0.3, 1.2),
    "site named": (0.2, 1),
    "site nameless": (1, 1),
}

Replayed = tuple[Recording, Rows]


def replayed(recordings: Iterable[Recording], cache: Path | None = None) -> Iterator[Replayed]:
    """Delete the cache when the profiles or a generator change."""
    for recording in recordings:
        path = cache and cache / f"{recording.name}.npy"
        rows = np.load(path) if path and path.exists() else reviews_of(recording)
        if path and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, rows)
        yield recording, rows


def write_lab_table(parts: Iterable[Replayed]) -> None:
    """Recording the lab needs root and ten minutes, so its reviews are kept in a table."""
    with lzma.open(LAB_TABLE, "wt", newline="") as file:
        table = csv.writer(file)
        table.writerow(("recording", *LABELS, *MEASURES))
        for recording, rows in parts:
            for measures, host, peer, compromise, kind, seconds, is_survey in rows.tolist():
                labels = host, peer, compromise, kind.decode(), seconds, int(is_survey)
                table.writerow((recording.group, *labels, *(f"{each:.4g}" for each in measures)))


def read_lab_table() -> Iterator[Replayed]:
    """The table trains `suspect peer`. Any other measure that it lacks is 0."""
    (detector,) = (each for each in DETECTORS if each.name == "suspect peer")
    with lzma.open(LAB_TABLE, "rt", newline="") as file:
        table = csv.DictReader(file)
        if missing := {detector.gate, *detector.inputs} - {*(table.fieldnames or ())}:
            raise ValueError(f"{LAB_TABLE} lacks {sorted(missing)}; record the callers again")
        for name, lines in groupby(table, lambda line: line["recording"]):
            rows = [
                (
                    [float(line.get(measure, 0)) for measure in MEASURES],
                    *(int(line[label]) for label in LABELS[:3]),
                    *(line["kind"], float(line["seconds"]), line["is_survey"] == "1"),
                )
                for line in lines
            ]
            recording = Recording(f"lab-{name}", "lab", name, lambda: ((), []), "lab")
            yield recording, np.array(rows, REVIEW)


def corpus(parts: Iterable[Replayed]) -> Reviews:
    """The upper half of a case's number is its recording's position in `parts`."""
    return Reviews.joined([_weighed(*part, number) for number, part in enumerate(parts)])


def _weighed(recording: Recording, rows: Rows, number: int) -> Reviews:
    shuffled = np.random.default_rng(0).random(len(rows)) + rows["is_survey"]
    place = ranks((rows["host"] ^ rows["peer"]).view(np.int64), shuffled)[0]
    place_in_case = ranks(rows["compromise"].astype(np.int64), shuffled)[0]
    is_kept = place < REVIEWS_PER_CHANNEL
    rows = rows[np.where(rows["compromise"] < 0, is_kept, place_in_case < REVIEWS_PER_COMPROMISE)]
    is_attack = rows["compromise"] >= 0

    def has_peer_where(is_chosen: np.ndarray) -> np.ndarray:
        return np.isin(rows["peer"], rows["peer"][is_chosen])

    hosts, novelty = (
        rows["measures"][:, MEASURES.index(it)] for it in ("peer_hosts", "timer_novelty")
    )
    # Hosts that begin together with one peer make one incident. If nothing in the traffic says
    # that the peer is harmless, that incident is meant to be raised, so it costs nothing.
    owners = np.where(has_peer_where(hosts > 2), rows["peer"], rows["host"])
    has_moved = has_peer_where((novelty > 0) & (novelty < 0.1))
    is_roll_out = has_peer_where(hosts > 2) & has_peer_where(novelty > 0.3) & ~has_moved
    false_cost, miss_cost = COSTS[recording.sort]
    costs = np.where(is_attack, miss_cost, false_cost * ~(is_roll_out & recording.is_simulated))
    harmless_cases = 1000 + np.unique(owners, return_inverse=True)[1]
    return Reviews(
        measures=rows["measures"],
        cases=(number << 32) + np.where(is_attack, rows["compromise"], harmless_cases),
        kinds=rows["kind"],
        seconds=rows["seconds"],
        is_survey=rows["is_survey"],
        costs=costs.astype(np.float32),
        folds=np.full(len(rows), zlib.crc32(recording.group.encode()) % FOLDS),
    )
