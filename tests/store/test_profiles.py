import stat

import numpy as np
import pytest
from numpy.lib.recfunctions import drop_fields

from idsd.common.errors import IdsdError
from idsd.store.hosts import read_hosts
from idsd.store.profiles import FILE_NAMES, ProfileWriter
from lab.simulator.site import DAY
from lab.simulator.writers import log_blocks
from tests.sites import CHANGE, kinds, pipeline, scene

FILE_NAME = FILE_NAMES[0]  # takes the first save


def replay(folder, rows):
    judge = pipeline()
    writer = ProfileWriter(folder, judge.profiles, is_live=False)
    found = kinds(None, blocks=log_blocks(rows), using=judge)
    writer.close()
    return found


@pytest.fixture
def days(tmp_path):
    """The first two days, which are in the folder, and the rest with a beacon."""
    site, lock = scene()
    site.connect(lock, site.ticks(CHANGE, site.end, 60), site.peers(1), 443, 200, 100)
    rows = site.connections()
    is_early = rows["start"] < site.epoch + 2 * DAY
    assert replay(tmp_path, rows[is_early]) == []
    return rows[is_early], rows[~is_early]


def rewrite(folder, change):
    with np.load(folder / FILE_NAME) as saved:
        arrays = dict(saved)
    np.savez(folder / FILE_NAME, **(arrays | change(arrays)))


def test_profiles_outlast_a_restart_and_are_private(days, tmp_path):
    assert "beacon" in replay(tmp_path, days[1])
    assert stat.S_IMODE((tmp_path / FILE_NAME).stat().st_mode) == 0o600


def test_the_same_traffic_counts_once(days, tmp_path):
    before = read_hosts([tmp_path])
    replay(tmp_path, days[0])
    assert read_hosts([tmp_path]) == before
    replay(tmp_path, np.concatenate(days))
    assert read_hosts([tmp_path])[0].connections == sum(map(len, days))


def test_a_save_that_was_killed_leaves_the_last_one(days, tmp_path):
    (tmp_path / FILE_NAMES[1]).write_bytes(b"PK half a file")
    assert "beacon" in replay(tmp_path, days[1])


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[: len(b) // 2],
        lambda b: b.replace(b"\xff\xff\x0a", b"\xff\xff\x0b"),
    ],
)
def test_a_damaged_file_is_set_aside(days, tmp_path, caplog, damage):
    path = tmp_path / FILE_NAME
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(IdsdError, match="is damaged"):
        read_hosts([tmp_path])
    replay(tmp_path, days[1])
    assert "hosts are learned anew" in caplog.text
    assert (tmp_path / f"{FILE_NAME}.damaged").exists()
    assert read_hosts([tmp_path])[0].connections == len(days[1])


def test_rows_are_read_by_field_name(days, tmp_path):
    rewrite(tmp_path, lambda old: {"hosts/0": drop_fields(old["hosts/0"], "former_address")})
    assert "beacon" in replay(tmp_path, days[1])


def test_a_newer_format_is_refused_and_left_alone(days, tmp_path):
    rewrite(tmp_path, lambda _: {"format": 2})
    with pytest.raises(IdsdError, match="newer idsd"):
        replay(tmp_path, days[1])
    assert not list(tmp_path.glob("*.damaged"))
