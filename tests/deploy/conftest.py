"""What the slow tests share: the committed tree, and packages built from it."""

import os
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

from tests.deploy.support import ROOT, run


@pytest.fixture(scope="session")
def cache():
    """Keeps Debian trees and wheels between runs. Delete it to fetch them afresh."""
    folder = Path(tempfile.gettempdir()) / f"idsd-deploy-{os.geteuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    assert folder.lstat().st_uid == os.geteuid(), f"{folder} belongs to someone else"
    return folder


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """A clone of HEAD, so that a file which was never committed is missed."""
    folder = tmp_path_factory.mktemp("checkout")
    run("git", "clone", "--quiet", ROOT, folder)
    return folder


@pytest.fixture(scope="session")
def dist(checkout, tmp_path_factory):
    """The sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, checkout)
    return folder


@pytest.fixture(scope="session")
def wheelhouse(checkout, cache):
    """All that idsd needs to build and run, for a container that has no way out."""
    project = tomllib.loads((checkout / "pyproject.toml").read_text())
    needed = project["build-system"]["requires"] + project["project"]["dependencies"]
    needed += project["project"]["optional-dependencies"]["fleet"]
    run(sys.executable, "-m", "pip", "wheel", "--wheel-dir", cache / "wheels", *needed)
    return cache / "wheels"
