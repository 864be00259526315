import contextlib
import ctypes
import gc
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# As the command does: BLAS's threads only slow these small problems down.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell starts background jobs with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The tests build thousands of pipelines, whose tables are large and nearly empty. malloc clears
# such a table if it reuses freed memory, but a new mapping costs nothing until it is written to.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # see mallopt(3)
if sys.platform == "linux":
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 128 << 10)
    ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 128 << 20)

IDSD = str(Path(sys.executable).with_name("idsd"))
# These start first, so that none of them is left to run alone at the end.
LONGEST_FILES = (
    "test_detection.py",
    "attacks/test_changes.py",
    "lab/test_holdout.py",
    "lab/test_simulator.py",
    "service/daemons/test_run.py",
    "cli/test_features.py",
    "training/default/test_recipe.py",
    "deploy/test_monitoring.py",
    "lab/hosts/test_corpus.py",
    "cli/test_any_table.py",
    "fleet/test_commands.py",
    "lab/test_domain.py",
    "service/test_follow_eve.py",
    "training/papers/test_protocols.py",
)


def missing(reason):
    if os.environ.get("IDSD_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(autouse=True)
def garbage_collector():
    """Commands tune it for a process of their own, but some tests run them in this one."""
    thresholds = gc.get_threshold()
    yield
    gc.set_threshold(*thresholds)
    gc.unfreeze()
    gc.enable()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A test that drives other programs mostly waits, but has time limits. It gets priority."""
    usual = os.getpriority(os.PRIO_PROCESS, 0)
    if item.get_closest_marker("needs") and "public_data" not in item.fixturenames:
        with contextlib.suppress(PermissionError):  # only root may
            os.setpriority(os.PRIO_PROCESS, 0, usual - 10)
    try:
        return (yield)
    finally:
        os.setpriority(os.PRIO_PROCESS, 0, usual)


def pytest_collection_modifyitems(items):
    ranks = {Path(__file__).parent / name: rank for rank, name in enumerate(LONGEST_FILES)}
    assert all(path.exists() for path in ranks)
    items.sort(key=lambda item: ranks.get(item.path, len(ranks)))


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for thing in marker.args:
            if not (os.geteuid() == 0 if thing == "root" else shutil.which(thing)):
                missing(f"needs {thing}")


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("IDSD_DATA")
    if not folder:
        pytest.skip("needs the public data: set IDSD_DATA to its folder")
    assert Path(folder).is_dir(), f"IDSD_DATA names {folder}, which is not a folder"
    return Path(folder).resolve()


@pytest.fixture
def open_folder():
    """A folder that the daemon's user can reach and write, unlike `tmp_path`."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        yield Path(name)


@pytest.fixture(scope="session")
def idsd_path():
    return IDSD


@pytest.fixture(scope="session")
def idsd():
    """Runs the installed command, and fails unless it exits with `status`."""

    def run(*arguments, status=0, **options):
        command = [IDSD, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
