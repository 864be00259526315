import json

import pytest

from tests.labelled import labelled_table, write_table


def test_methods_side_by_side(idsd, tmp_path):
    rows, page = write_table(tmp_path / "rows", labelled_table()), tmp_path / "page.html"
    methods = ("--method", "csvm-linear", "--method", "cobweb", "--model", "kdd99")
    done = idsd("compare", rows, *methods, "--format", "json", "--report", page)
    lines = map(json.loads, done.stdout.splitlines())
    accuracy = {line["method"]: line["accuracy"] for line in lines if line["table"] == "overall"}
    assert list(accuracy) == ["kdd99", "csvm-linear", "cobweb", "a constant answer"]
    assert accuracy["csvm-linear"] == accuracy["cobweb"] == 1
    assert accuracy["a constant answer"] < 0.3
    assert page.read_text().count("<img") == 5


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "either a TABLE or --papers"),
        (["rows", "--paper", "a"], 2, "--paper goes with --papers"),
        (["--papers", ".", "--method", "svm"], 2, "--method goes with a TABLE"),
        (["rows", "--method", "magic"], 2, "'magic' is not one of"),
        (["--papers", "."], 1, "has no kddcup.data_10_percent.gz"),
        (["--papers", ".", "--report", "absent/page.html"], 1, "cannot write"),
    ],
)
def test_refusals(idsd, tmp_path, arguments, status, message):
    assert message in idsd("compare", *arguments, status=status, cwd=tmp_path).stderr
