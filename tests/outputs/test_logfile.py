import os
import resource

import pytest

from idsd.outputs.logfile import LogFile


@pytest.fixture
def path(tmp_path):
    return tmp_path / "eve.json"


def test_writing_follows_a_rename_and_the_group_can_read(path):
    umask = os.umask(0o077)
    try:
        log = LogFile(path)
        log.append(b"old\n")
        rotated = path.rename(path.with_suffix(".1"))
        log.append(b"new\n")
    finally:
        os.umask(umask)
    assert (rotated.read_text(), path.read_text()) == ("old\n", "new\n")
    assert rotated.stat().st_mode & 0o777 == path.stat().st_mode & 0o777 == 0o640


def test_truncation_leaves_no_hole(path):
    log = LogFile(path)
    log.append(b"old\n")
    os.truncate(path, 0)
    log.append(b"new\n")
    assert path.read_bytes() == b"new\n"


def test_a_line_that_does_not_fit_is_taken_back(path):
    log = LogFile(path)
    log.append(b"first\n")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            log.append(b"second line\n")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    log.append(b"third\n")
    assert path.read_text() == "first\nthird\n"
