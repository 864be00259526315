import json
from pathlib import Path

import pytest

from idsd.detect.model import load_model
from idsd.detect.verdicts import CLASSES
from idsd.service.pipeline import Pipeline
from tests.labelled import labelled_table
from tests.packets import START, block, merged
from tests.released.traffic import chat, office, packets_of

FOLDER = Path(__file__).parent


def test_a_trained_model_gives_the_verdicts_that_it_gave():
    lines = (FOLDER / "trained.verdicts.jsonl").read_text().splitlines()
    expected = [json.loads(line) for line in lines]
    verdicts = load_model(FOLDER / "trained").judge(labelled_table(each=4, seed=1).attributes)
    assert [CLASSES[each] for each in verdicts.classes] == [each["class"] for each in expected]
    confidences = [each["confidence"] for each in expected]
    assert verdicts.confidence.tolist() == pytest.approx(confidences, abs=5e-3)


def test_a_learned_model_still_knows_its_site_and_the_attacks():
    packets = merged(office(START), chat(START + 100), packets_of("outside scan"))
    alerts = Pipeline(load_model(FOLDER / "learned")).run([block(packets)])
    found = {(each.incident.kdd_class, each.incident.attacker.address) for each in alerts}
    assert found == {("anomaly", "10.0.2.7"), ("probe", "203.0.113.7")}
