"""Scores the default recipe on traffic that it did not train on: python -m benchmarks.detection"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from idsd.attacks.registry import KIND_OF_MEMBER, KINDS
from idsd.common.addresses import Networks, pack_address
from idsd.detect.model import Model, load_model
from idsd.detect.parts import Floats
from idsd.detect.verdicts import Verdicts
from idsd.features.records import Records
from idsd.training.default.corpus import Sample, gather
from idsd.training.default.detectors import DETECTORS
from idsd.training.default.recipe import train_default
from idsd.training.default.recordings import Recording, read_recordings
from idsd.triage.alerts import Incident
from idsd.triage.triage import Triage


@dataclass
class Score:
    attacks: int = 0
    caught: int = 0
    incidents: int = 0  # in the recordings of attacks
    alarms: int = 0  # likewise, after the filter
    normal: int = 0
    false_incidents: int = 0
    false_alarms: int = 0
    faults: list[str] = field(default_factory=list)

    def add(self, model: Model, recording: Recording, records: Records) -> None:
        triage = Triage(model)
        alerts = triage.process(records, model.judge(records.attributes)) + triage.finish()
        found = [each.incident for each in alerts if each.phase == "opened" and each.is_announced]
        alarms = triage.counters()["alarms"] - triage.counters()["suppressed"]
        false = [each for each in found if is_false(each, recording)]
        self.false_incidents += len(false)
        self.faults += [f"false   {recording.path.name}: {each.sentence}" for each in false[:3]]
        if recording.expect == "normal":
            self.normal += 1
            self.false_alarms += alarms
            return
        self.attacks += 1
        self.incidents += len(found)
        self.alarms += alarms
        if any(is_match(incident, recording) for incident in found):
            self.caught += 1
        else:
            self.faults.append(
                f"missed  {recording.path.name}: {[each.sentence for each in found[:2]]}"
            )

    def row(self, title: str) -> str:
        cells = (
            f"{self.caught}/{self.attacks}",
            f"{self.incidents / max(self.caught, 1):.1f}",
            f"{self.alarms / max(self.caught, 1):,.0f}",
            f"{self.false_incidents} in {self.normal}",
            f"{self.false_alarms:,}",
        )
        return f"| {title} | {' | '.join(cells)} |"


def is_match(incident: Incident, recording: Recording) -> bool:
    return (
        incident.kdd_class in recording.expect.split("|")
        and recording.attacker in ("-", incident.attacker.address)
        and recording.victim in ("-", incident.target.address)
        and not is_false(incident, recording)
    )


def is_false(incident: Incident, recording: Recording) -> bool:
    """Whether it names a host that is known to have no such part in an attack."""
    attacks = recording.exact_attacks
    attacker, target = (pack_address(end.address) for end in (incident.attacker, incident.target))
    return attacks is not None and not any(
        attacker in Networks(each.attackers) and target in Networks(each.victims)
        for each in attacks
    )


class BareThresholds(Model, frozen=True):
    """Judges by the amounts that label each FA-SVM's training rows, in place of the FA-SVM."""

    def judge(self, attributes: Floats) -> Verdicts:
        classes, kinds = np.zeros((2, len(attributes)), np.uint8)
        for detector in reversed(DETECTORS):
            shows = detector.shows(attributes)
            classes[shows] = detector.attack_class
            kinds[shows] = KINDS.index(KIND_OF_MEMBER[detector.spec.name])
        return Verdicts(classes, np.ones(len(attributes), np.float32), kinds)


# The plain rules hold in every row.
PARTS: dict[str, Callable[[Model], Model]] = {
    "all parts": lambda model: model,
    "without the filter": lambda model: replace(model, filter=None),
    "FA-SVMs alone": lambda model: replace(model, members=model.members[:-1], filter=None),
    "bare thresholds": lambda model: BareThresholds(model.name, model.members),
    "clusters alone": lambda model: replace(model, members=model.members[-1:], filter=None),
}


def report(title: str, trials: Iterable[tuple[Model, Sequence[Recording]]]) -> None:
    scores = {name: Score() for name in PARTS}
    for model, recordings in trials:
        reduced = {name: reduce(model) for name, reduce in PARTS.items()}
        for recording in recordings:
            records = recording.records()
            for name, score in scores.items():
                score.add(reduced[name], recording, records)
    click.echo(f"\n## {title}\n")
    click.echo("| Model | Caught | Incidents each | Alarms each | False incidents | False alarms |")
    click.echo("|---|---|---|---|---|---|")
    click.echo("\n".join([*(score.row(name) for name, score in scores.items()), ""]))
    click.echo("\n".join(scores["all parts"].faults))


def without_publisher(samples: Sequence[Sample], publisher: str, shipped: Model) -> Model:
    others = [sample for sample in samples if sample.publisher != publisher]
    return train_default(others) if len(others) < len(samples) else shipped


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--holdout",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="The lab's basic group.",
)
@click.option(
    "--retrain", is_flag=True, help="Also leave out each publisher in turn: a minute each."
)
def main(data: Path, holdout: tuple[Path, ...], retrain: bool) -> None:
    """Score each part of the default model on traffic outside its training."""
    shipped, public = load_model("default"), read_recordings(data / "traffic.tsv")
    report("Public files never trained on", [(shipped, [it for it in public if not it.may_train])])
    for folder in holdout:
        report(folder.name, [(shipped, read_recordings(folder / "traffic.tsv"))])
    if retrain:
        samples = gather(data, Path("lab/tables/train.csv.xz"))
        trials = (
            (
                without_publisher(samples, name, shipped),
                [it for it in public if it.publisher == name],
            )
            for name in sorted({recording.publisher for recording in public})
        )
        report("Each publisher left out", trials)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
