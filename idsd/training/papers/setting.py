"""What every protocol is given."""

from dataclasses import dataclass
from pathlib import Path

from idsd.common.errors import IdsdError
from idsd.detect.verdicts import CLASSES
from idsd.training.tables import Table, read_tables

TRAINING_FILE = "kddcup.data_10_percent"
TEST_FILE = "corrected"
SUFFIXES = (".gz", "", "_corrected", ".csv", ".txt")  # the Cup's archive unpacks to _corrected
OURS, THEIRS = "idsd", "paper"
CUP_CLASSES = CLASSES[:5]


@dataclass(frozen=True, slots=True)
class Setting:
    training: Table  # the 10% file
    test: Table | None = None  # `corrected`, which only paper C needs
    seed: int = 0
    scale: float = 1.0  # of every draw
    jobs: int = 1

    def scaled(self, rows: int, fewest: int = 1) -> int:
        return max(round(rows * self.scale), min(rows, fewest))


def find_file(folder: Path, name: str) -> Path:
    for parent in (folder, folder / "kdd"):
        for suffix in SUFFIXES:
            if (path := parent / f"{name}{suffix}").is_file():
                return path
    raise IdsdError(f"{folder} has no {name}.gz: put that file of KDD Cup 1999 there")


def read_cup_file(path: Path) -> Table:
    table = read_tables([path], labelled=True)
    if {CLASSES[kind] for kind in set(table.truth.tolist())} != {*CUP_CLASSES}:
        raise IdsdError(f"{path} does not hold the Cup's five classes: use the original file")
    return table


def shares(*percentages: float) -> list[float]:
    return [round(each / 100, 6) for each in percentages]
