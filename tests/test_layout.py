import ast
import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "idsd"
STAGES = ["capture", "flows", "features", "detect", "triage", "outputs"]


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from re.findall(r"\bidsd\.(\w+)", node.module or "")


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_imports_only_from_those_before_it(stage):
    allowed = {"errors", "views", *STAGES[: STAGES.index(stage) + 1]}
    used = {name for path in (PACKAGE / stage).rglob("*.py") for name in imported_packages(path)}
    assert stage in used
    assert used <= allowed


def test_no_c_function_takes_the_gil_to_check_for_an_error():
    headers = "".join(path.read_text() for path in PACKAGE.rglob("*.pxd"))
    voids = re.findall(r"cdef (?:inline )?void \w+\([^)]*\)[^\n]*nogil", headers)
    assert voids
    assert [line for line in voids if "noexcept" not in line] == []
