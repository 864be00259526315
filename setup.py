"""Compiles the per-packet path: every module that has a .pxd header beside it."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

# Cython's memoryview support is built once here, not once in each module.
RUNTIME = "idsd._cython_runtime"
FLAGS = ["-O3", "-g0"]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": True,
    "wraparound": False,  # a negative index is out of bounds, not a read from the end
    "initializedcheck": False,
    "cdivision": True,
    "infer_types": True,
    "auto_pickle": False,
    "show_performance_hints": False,
}

sources = [header.with_suffix(".py") for header in sorted(Path("idsd").rglob("*.pxd"))]
extensions = [
    Extension(".".join(source.with_suffix("").parts), [str(source)], extra_compile_args=FLAGS)
    for source in sources
    if source.exists() and source.stem != "__init__"
]
extensions.append(Extension(RUNTIME, ["build/_cython_runtime.c"], extra_compile_args=FLAGS))

setup(
    packages=[*find_packages(include=["idsd", "idsd.*"]), "idsd.models"],
    package_dir={"idsd.models": "models"},
    ext_modules=cythonize(
        extensions,
        build_dir="build",
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=RUNTIME,
    ),
    options={"build_ext": {"parallel": True}},
)
