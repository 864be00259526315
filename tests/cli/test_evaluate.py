import json
import re

import pytest

from idsd.training.recipe import train_model
from tests.labelled import labelled_table, write_table


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate") / "model"
    train_model(labelled_table(), "fa-svm").save(folder)
    return folder


@pytest.fixture
def rows(tmp_path):
    """Fifty rows, of which one flood is labelled normal."""
    table = labelled_table(each=10, seed=1)
    table.labels[2] = "normal"
    return write_table(tmp_path / "<b>[red]rows.csv", table)


def test_json(idsd, model, rows):
    result = json.loads(idsd("evaluate", rows, "--model", model, "--format", "json").stdout)
    assert (result["rows"], result["accuracy"], result["cost"]) == (50, 49 / 50, 2 / 50)
    assert result["confusion"]["normal"] == {"normal": 10, "probe": 0, "dos": 1, "r2l": 0, "u2r": 0}
    assert result["classes"]["dos"]["false_alarm_rate"] == 1 / 41
    assert result["labels"]["smurf"] == {"rows": 9, "flagged": 1}


def test_text_and_a_self_contained_page(idsd, model, rows, tmp_path):
    text = idsd("evaluate", rows, "--model", model, "--report", tmp_path / "page.html").stdout
    assert re.search(r"98\.00% .* 0\.0400", text)
    assert rows.name in text
    page = (tmp_path / "page.html").read_text()
    assert "98.00%" in page
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"] * 5


def test_a_report_never_overwrites_a_table(idsd, rows):
    before = rows.read_bytes()
    assert "would overwrite" in idsd("evaluate", rows, "--report", rows, status=1).stderr
    assert rows.read_bytes() == before
