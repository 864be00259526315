"""The rows that the default model learns from, in samples of one recording each."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idsd.common.errors import IdsdError
from idsd.detect.parts import Floats
from idsd.detect.verdicts import CLASSES, NORMAL
from idsd.features.attributes import ATTRIBUTES, COLUMN, SERVICES
from idsd.training.default.detectors import DETECTORS, NAMES
from idsd.training.default.recordings import UNKNOWN, Recording, read_recordings
from idsd.training.estimators.clusters import farthest_first
from idsd.training.tables import read_tables

ROWS_PER_DETECTOR = 8  # of each class in a recording, for their spread; half as many more by chance
LOGIN_SERVICES = ("telnet", "login", "ftp")
LAB = "lab"
SIGNIFICANT = "%.3g"


@dataclass(frozen=True)
class Sample:
    name: str
    publisher: str
    attributes: Floats
    classes: NDArray[np.uint8]

    @property
    def origin(self) -> str:
        """What must stay on one side of a split: a publisher, or a lab take with its copies."""
        return re.sub(r"(?<=\d)-\D+$", "", self.name) if self.publisher == LAB else self.publisher


def gather(data: Path, lab_table: Path) -> list[Sample]:
    """All that may be trained on: the lab, public recordings whose licence allows it, and KDD."""
    public = [each for each in read_recordings(data / "traffic.tsv") if each.may_train]
    kdd = kdd_logins(data / "kdd" / "kddcup.data_10_percent.gz")
    return [*read_samples(lab_table), *map(sample_of, public), kdd]


def sample_of(recording: Recording) -> Sample:
    """Few rows, since those of one recording are near copies, but with every extreme among them."""
    records = recording.records()
    records = records[records.attributes[:, COLUMN["is_message"]] == 0]
    classes = recording.truth(records)
    for detector in DETECTORS:
        if detector.is_collective and (classes == detector.attack_class).any():
            classes[(classes == NORMAL) & detector.shows(records.attributes, 0.5)] = UNKNOWN
    random = np.random.RandomState(0)
    chosen = [np.empty(0, np.intp)]
    for kind in np.unique(classes[classes != UNKNOWN]):
        own = np.flatnonzero(classes == kind)
        chosen.append(random.permutation(own)[:ROWS_PER_DETECTOR])
        attributes = records.attributes[own]
        for detector in DETECTORS:
            for wanted in detector.teaches(attributes, classes[own]):
                if wanted.any():
                    points = (
                        detector.encoding.encode(attributes[wanted]).astype(np.float64).round(2)
                    )
                    spread = own[wanted][farthest_first(points, ROWS_PER_DETECTOR, random)]
                    chosen += [spread, random.permutation(own[wanted])[: len(spread) // 2]]
    kept = np.unique(np.concatenate(chosen))
    name = recording.path.name.split(".pcap")[0]
    return Sample(name, recording.publisher, records.attributes[kept], classes[kept])


def kdd_logins(table: Path) -> Sample:
    """KDD's cleartext sessions, with their content attributes alone."""
    rows = read_tables([table], labelled=True).distinct()
    services = [SERVICES.index(name) for name in LOGIN_SERVICES]
    is_login = np.isin(rows.attributes[:, COLUMN["service"]], services)
    rows = rows[is_login & (rows.attributes[:, COLUMN["logged_in"]] > 0)]
    attributes = np.zeros((len(rows), len(ATTRIBUTES)), np.float32)
    attributes[:, : rows.attributes.shape[1]] = rows.attributes
    explained = attributes[:, COLUMN["su_attempted"]] + attributes[:, COLUMN["is_host_login"]]
    attributes[:, COLUMN["escalated"]] = attributes[:, COLUMN["root_shell"]] * (explained == 0)
    return Sample("kdd logins", "kdd", attributes, rows.truth)


def write_samples(samples: Iterable[Sample], table: Path) -> None:
    frames = []
    for sample in samples:
        frame = pd.DataFrame(sample.attributes[:, [COLUMN[name] for name in NAMES]], columns=NAMES)
        for name in NAMES:
            if symbols := ATTRIBUTES[COLUMN[name]].symbols:
                frame[name] = np.take(symbols, frame[name].astype(int))
        frames.append(frame.assign(label=np.take(CLASSES, sample.classes), recording=sample.name))
    compression = {"method": "xz"}
    pd.concat(frames).to_csv(table, index=False, float_format=SIGNIFICANT, compression=compression)


def read_samples(table: Path) -> list[Sample]:
    try:
        frame = pd.read_csv(table, usecols=[*NAMES, "label", "recording"])
    except (OSError, ValueError) as error:
        raise IdsdError(
            f"cannot read {table}: {error}; make it with `python -m lab table`"
        ) from error
    attributes = np.zeros((len(frame), len(ATTRIBUTES)), np.float32)
    for name in NAMES:
        symbols = ATTRIBUTES[COLUMN[name]].symbols
        attributes[:, COLUMN[name]] = frame[name].map(symbols.index) if symbols else frame[name]
    classes = frame["label"].map(CLASSES.index).to_numpy(np.uint8)
    groups = frame.groupby("recording").indices
    return [Sample(name, LAB, attributes[rows], classes[rows]) for name, rows in groups.items()]
