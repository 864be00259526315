"""Labelled captures and logs: what the detector sees of them, and what they really hold."""

import csv
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from idsd.capture.files import FileSource
from idsd.common.addresses import Networks
from idsd.common.errors import IdsdError
from idsd.detect.verdicts import CLASSES, NORMAL
from idsd.features.extractor import Extractor
from idsd.features.records import Records, joined

UNKNOWN = 255  # a connection whose truth nobody stated


class Attack(NamedTuple):
    kdd_class: str
    attackers: Sequence[str]  # networks; none where they are too many to list
    victims: Sequence[str]


@dataclass(frozen=True)
class Recording:
    """A row of a traffic.tsv. `attacker` and `victim` are "-" where there are many."""

    path: Path
    expect: str
    attacker: str
    victim: str
    publisher: str
    may_train: bool

    def records(self) -> Records:
        return joined(list(Extractor().read(FileSource([str(self.path)]))))

    @property
    def exact_attacks(self) -> list[Attack] | None:
        """Where every address of every attack is known, as in the lab, and the rest is normal."""
        exact = self.path.with_name(self.path.name.removesuffix(".pcap.gz") + ".json")
        if not exact.exists():
            return [] if self.expect == "normal" else None
        listed = json.loads(exact.read_text())["attacks"]
        return [Attack(each["class"], each["attackers"], each["victims"]) for each in listed]

    def truth(self, records: Records) -> NDArray[np.uint8]:
        """Each record's class, by its ends."""
        if (attacks := self.exact_attacks) is not None:
            return label(records, attacks, NORMAL)
        ends = ([end] if end != "-" else [] for end in (self.attacker, self.victim))
        return label(records, [Attack(self.expect.split("|")[0], *ends)], UNKNOWN)


def read_recordings(table: Path) -> list[Recording]:
    try:
        with table.open(newline="") as file:
            return [
                Recording(
                    table.parent / row["file"],
                    expect=row["expect"],
                    attacker=row["attacker"],
                    victim=row["victim"],
                    publisher=row.get("publisher", ""),
                    may_train=row.get("may_train") == "yes",
                )
                for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            ]
    except OSError as error:
        raise IdsdError(f"cannot read {table}: {error.strerror}; check the folder") from error
    except KeyError as error:
        raise IdsdError(f"{table} has no column {error}; see models/default/README.md") from error


def label(records: Records, attacks: Iterable[Attack], rest: int) -> NDArray[np.uint8]:
    flows = records.observations
    backwards = flows["reversed"].astype(bool)[:, None]
    sources = np.where(backwards, flows["dst"], flows["src"])
    targets = np.where(backwards, flows["src"], flows["dst"])
    classes = np.full(len(records), rest, np.uint8)
    for attack in attacks:
        belongs = within(sources, attack.attackers) & within(targets, attack.victims)
        classes[belongs] = CLASSES.index(attack.kdd_class)
    return classes


def within(addresses: NDArray[np.uint8], networks: Sequence[str]) -> NDArray[np.bool_]:
    if not networks:
        return np.ones(len(addresses), np.bool_)
    halves = addresses.view(np.uint64)
    return Networks(networks).match(halves[:, 0], halves[:, 1])
