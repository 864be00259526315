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

IDSD = str(Path(sys.executable).with_name("idsd"))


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


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for thing in marker.args:
            if not (os.geteuid() == 0 if thing == "root" else shutil.which(thing)):
                missing(f"needs {thing}")


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("IDSD_DATA")
    if not folder or not Path(folder).is_dir():
        missing("needs the public data: set IDSD_DATA to its folder")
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
