import json

from idsd.detect.verdicts import CLASSES
from idsd.training.recipe import train_model
from tests import packets
from tests.labelled import as_text, cells_of, labelled_table, write_table

TABLE = labelled_table(each=4, seed=1)


def test_one_class_a_line_in_input_order(idsd, tmp_path):
    train_model(labelled_table(), "fa-svm").save(tmp_path / "model")
    unlabelled = as_text(row[:-1] for row in cells_of(TABLE))
    done = idsd("predict", "-", "--model", tmp_path / "model", input=unlabelled)
    assert done.stdout.splitlines() == [CLASSES[kind] for kind in TABLE.classes]
    assert done.stderr == ""


def test_json_from_the_shipped_model(idsd, tmp_path):
    done = idsd("predict", write_table(tmp_path / "rows", TABLE), "--format", "json")
    verdicts = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(verdicts) == len(TABLE)
    assert all(each["class"] in CLASSES and 0.5 <= each["confidence"] <= 1 for each in verdicts)


def test_a_faulty_row_gives_no_output(idsd):
    done = idsd("predict", "-", input=as_text(cells_of(TABLE)).replace("REJ", "NO"), status=1)
    assert "row 2, column 4" in done.stderr
    assert done.stdout == ""


def test_a_table_without_context_is_told_how_to_get_it(idsd, tmp_path):
    capture = packets.write_pcap(tmp_path / "a.pcap", packets.ftp_guessing())
    rows = idsd("features", capture).stdout
    refused = idsd("predict", "-", "--model", "default", input=rows, status=1)
    assert "`idsd features --context`" in refused.stderr
