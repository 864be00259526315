import tempfile
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from idsd.capture.blocks import LOG_ROW
from idsd.capture.sorting import RowSorter
from idsd.common.errors import IdsdError


def rows_at(starts):
    rows = np.zeros(len(starts), LOG_ROW)
    rows["start"] = rows["src_bytes"] = starts
    return rows


def in_start_order(batches, run_rows):
    with closing(RowSorter(LOG_ROW, run_rows * LOG_ROW.itemsize)) as sorter:
        for batch in batches:
            sorter.add(batch)
        yield from sorter


@given(st.lists(st.lists(st.integers(0, 30), max_size=9), max_size=12), st.integers(1, 40))
def test_the_result_is_that_of_a_plain_sort(batches, run_rows):
    blocks = in_start_order(map(rows_at, batches), run_rows)
    result = [row for block in blocks for row in block[["start", "src_bytes"]].tolist()]
    assert result == sorted((start, start) for batch in batches for start in batch)


def test_memory_does_not_follow_the_number_of_rows():
    random = np.random.default_rng(1)
    batches = (rows_at(random.integers(0, 86_400, 1000)) for _ in range(300))
    tracemalloc.start()
    count = sum(map(len, in_start_order(batches, run_rows=10_000)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 300_000 and peak < count * LOG_ROW.itemsize / 4


def test_no_room_to_sort(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(IdsdError, match="set TMPDIR"):
        list(in_start_order([rows_at([2, 1])], run_rows=1))
