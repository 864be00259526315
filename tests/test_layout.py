import ast
import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "idsd"
# Each package may import only from those before it.
LAYERS = [
    *("common", "capture", "flows", "netflow", "features", "indicators", "history"),
    *("attacks", "detect", "training", "triage"),
    *("store", "outputs", "fleet", "config_file", "config", "service", "report", "web"),
    *("cli", "__main__"),
]
HEADER_IMPORT = re.compile(r"^\s*(?:from\s+([\w.]+)\s+)?cimport\s+(.+)", re.MULTILINE)


def imported_modules(source, suffix):
    if suffix == ".pxd":
        for origin, names in HEADER_IMPORT.findall(source):
            yield from (f"{origin}.{name.strip()}".strip(".") for name in names.split(","))
        return
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = getattr(node, "module", "")
            yield from (f"{origin}.{alias.name}".strip(".") for alias in node.names)


def imported_layers(source, suffix=".py"):
    modules = (name.removeprefix("cython.cimports.") for name in imported_modules(source, suffix))
    return {name.split(".")[1] for name in modules if name.startswith("idsd.")} - {"__version__"}


@pytest.mark.parametrize(
    ("source", "suffix"),
    [
        ("import idsd.store.writer", ".py"),
        ("from idsd import store", ".py"),
        ("def late():\n    from idsd.store.writer import StoreWriter", ".py"),
        ("from cython.cimports.idsd.store.rows import Row", ".py"),
        ("from idsd.store.rows cimport Row, RowRef", ".pxd"),
        ("cimport idsd.store.rows", ".pxd"),
    ],
)
def test_every_form_of_import_is_seen(source, suffix):
    assert imported_layers(source, suffix) == {"store"}


def test_imports_go_one_way():
    backwards = {}
    for path in {*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.pxd")} - {PACKAGE / "__init__.py"}:
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        used = imported_layers(path.read_text(), path.suffix)
        if later := used - {*LAYERS[: LAYERS.index(layer) + 1]}:
            backwards[str(path.relative_to(PACKAGE))] = later
    assert backwards == {}


def test_no_c_function_takes_the_gil_to_check_for_an_error():
    headers = "".join(path.read_text() for path in PACKAGE.rglob("*.pxd"))
    voids = re.findall(r"cdef (?:inline )?void \w+\([^)]*\)[^\n]*nogil", headers)
    assert voids
    assert [line for line in voids if "noexcept" not in line] == []


def test_no_c_function_takes_the_gil_when_it_returns_null():
    """Declare it `except <Pointer>1`, or the threads wait for each other at every failed lookup."""
    assert [
        path.name for path in PACKAGE.rglob("*.pxd") if "except? NULL" in path.read_text()
    ] == []
