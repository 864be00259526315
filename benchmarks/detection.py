"""Scores the default recipe on traffic that it did not train on: python -m benchmarks.detection"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from idsd.common.addresses import Networks, pack_address
from idsd.detect.model import Model, load_model
from idsd.features.records import Records
from idsd.training.default.corpus import Sample, gather
from idsd.training.default.recipe import train_default
from idsd.training.default.recordings import Recording, read_recordings
from idsd.triage.alerts import Incident
from idsd.triage.triage import Triage

Seen = tuple[Recording, Records]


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


PARTS: dict[str, Callable[[Model], Model]] = {
    "all parts": lambda model: model,
    "without the filter": lambda model: replace(model, filter=None),
    "FA-SVMs alone": lambda model: replace(model, members=model.members[:-1], filter=None),
    "clusters alone": lambda model: replace(model, members=model.members[-1:], filter=None),
}


def report(title: str, trials: Iterable[tuple[Model, Sequence[Seen]]]) -> None:
    scores = {name: Score() for name in PARTS}
    for model, recordings in trials:
        for name, reduce in PARTS.items():
            reduced = reduce(model)
            for recording, records in recordings:
                scores[name].add(reduced, recording, records)
    click.echo(f"\n## {title}\n")
    click.echo("| Model | Caught | Incidents each | Alarms each | False incidents | False alarms |")
    click.echo("|---|---|---|---|---|---|")
    click.echo("\n".join([*(score.row(name) for name, score in scores.items()), ""]))
    click.echo("\n".join(scores["all parts"].faults))


def read(table: Path) -> list[Seen]:
    return [(recording, recording.records()) for recording in read_recordings(table)]


def without_publisher(samples: Sequence[Sample], publisher: str, shipped: Model) -> Model:
    others = [sample for sample in samples if sample.publisher != publisher]
    return train_default(others) if len(others) < len(samples) else shipped


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--holdout", type=click.Path(exists=True, path_type=Path), help="From the lab.")
def main(data: Path, holdout: Path | None) -> None:
    """Score DATA/traffic.tsv with each publisher left out of training in turn."""
    shipped, public = load_model("default"), read(data / "traffic.tsv")
    samples = gather(data, Path("lab/tables/train.csv.xz"))
    publishers = np.unique([recording.publisher for recording, _ in public])
    trials = (
        (without_publisher(samples, name, shipped), [s for s in public if s[0].publisher == name])
        for name in publishers
    )
    report("Each publisher left out", trials)
    if holdout:
        report("Lab scenarios kept out", [(shipped, read(holdout / "traffic.tsv"))])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
