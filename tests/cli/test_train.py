from urllib.error import URLError

import numpy as np
import pytest
from click.testing import CliRunner

from idsd.cli import cli
from idsd.detect.model import load_model
from idsd.detect.verdicts import ANOMALY, NORMAL
from idsd.features.attributes import COLUMN, SERVICES
from idsd.training import fetch
from idsd.training.methods import METHODS
from tests.labelled import as_text, cells_of, labelled_table, write_table

TABLE, FRESH = labelled_table(), labelled_table(seed=1)


def train(*arguments, status=0):
    result = CliRunner().invoke(cli, ["train", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "table.csv", TABLE)


def test_the_installed_command_gives_the_same_model_each_time(idsd, table, tmp_path):
    done = idsd("train", table, "--out", tmp_path / "site")
    model = load_model(tmp_path / "site")
    assert "Read 200 rows: 40 normal, 40 probe, 40 dos, 40 r2l, 40 u2r." in done.stdout
    assert (model.name, done.stderr) == ("site", "")
    assert model.digest in idsd("train", table, "--out", tmp_path / "site").stdout


# The other kernels differ in one word, and a grid search each would be slow.
@pytest.mark.parametrize("method", sorted({*METHODS} - {"csvm-poly", "csvm-rbf", "csvm-sigmoid"}))
def test_each_method_learns_the_classes(method, table, tmp_path):
    train(table, "--out", tmp_path / "model", "--method", method)
    verdicts = load_model(tmp_path / "model").judge(FRESH.attributes)
    assert (verdicts.classes == FRESH.classes).mean() > 0.97


def test_the_default_method_flags_what_is_unlike_anything_it_saw(table, tmp_path):
    train(table, "--out", tmp_path / "model")
    rows = FRESH.attributes[FRESH.classes == NORMAL]
    rows[:, COLUMN["service"]] = SERVICES.index("IRC")
    assert load_model(tmp_path / "model").judge(rows).classes.all()


def test_two_classes_and_two_rows_are_enough(tmp_path):
    normal, attack = cells_of(TABLE[:2])
    (tmp_path / "two.csv").write_text(as_text([normal, [*attack[:-1], "anomaly"]]))
    train(tmp_path / "two.csv", "--out", tmp_path / "model")
    verdicts = load_model(tmp_path / "model").judge(TABLE.attributes[:2])
    assert verdicts.classes.tolist() == [NORMAL, ANOMALY]


@pytest.mark.parametrize(
    ("rows", "message"),
    [(TABLE.classes == NORMAL, "use `idsd learn`"), (TABLE.classes != NORMAL, "no row labelled")],
)
def test_a_table_needs_normal_rows_and_attacks(rows, message, tmp_path):
    table = write_table(tmp_path / "table.csv", TABLE[rows])
    assert message in train(table, "--out", tmp_path / "model", status=1)
    assert not (tmp_path / "model").exists()


def test_a_bad_destination_is_refused_before_any_reading(table, tmp_path):
    assert "holds files and is not a model" in train("absent.csv", "--out", tmp_path, status=1)


def test_usage(table, tmp_path):
    out = ("--out", tmp_path / "model")
    assert "either a TABLE or --fetch" in train(*out, status=2)
    assert "fa-svm-paper" in train(table, *out, "--method", "magic", status=2)
    assert "goes with" in train(table, *out, "--method", "svm", "--novelty", "0.1", status=2)
    assert all(name in train("--help") for name in METHODS)


def test_fetching_gives_the_model_that_the_file_does(table, tmp_path, monkeypatch):
    def fetch_kddcup99(*, percent10, return_X_y):
        rows = cells_of(TABLE)
        cells = [[c.encode() if c[0].isalpha() else float(c) for c in row[:-1]] for row in rows]
        return np.array(cells, object), np.array([f"{row[-1]}.".encode() for row in rows], object)

    monkeypatch.setattr(fetch, "fetch_kddcup99", fetch_kddcup99)
    train("--fetch", "--out", tmp_path / "model")
    assert load_model(tmp_path / "model").digest in train(table, "--out", tmp_path / "model")


def test_a_failed_download_names_the_way_round(tmp_path, monkeypatch):
    def offline(**_):
        raise URLError("Name or service not known")

    monkeypatch.setattr(fetch, "fetch_kddcup99", offline)
    output = train("--fetch", "--out", tmp_path / "model", status=1)
    assert "Name or service not known" in output
    assert "name it as TABLE" in output
