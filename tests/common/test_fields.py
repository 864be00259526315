import numpy as np
import pytest

from idsd.common.fields import contiguous, copy_columns

ROW = np.dtype(
    [("a", "u1"), ("b", "u2"), ("c", "f4"), ("d", "u8"), ("e", "u1", 16), ("f", "u1", 6)]
)


def rows_of(count):
    return np.random.default_rng(0).integers(64, size=count * ROW.itemsize, dtype="u1").view(ROW)


@pytest.mark.parametrize("count", [0, 1, 32, 33, 1000])
def test_fields_of_every_size_go_to_columns_and_back(count):
    rows, copy = rows_of(count), np.zeros(count, ROW)
    columns = contiguous({name: rows[name] for name in ROW.names})
    for name, column in columns.items():
        assert column.flags.c_contiguous
        np.testing.assert_array_equal(column, rows[name])
    copy_columns([*columns.values()], [copy[name] for name in columns])
    assert copy.tobytes() == rows.tobytes()


def test_a_target_that_would_be_overrun_is_refused():
    rows = rows_of(10)
    for sources, targets in (
        ([rows["d"]], [np.zeros(9, "u8")]),
        ([rows["d"]], [np.zeros(10, "u4")]),
        ([rows["d"], rows["a"][:5]], [np.zeros(10, "u8"), np.zeros(5, "u1")]),
        ([rows["e"]], [np.zeros((10, 16), "u1")[:, ::-1]]),
    ):
        with pytest.raises(ValueError, match="do not match"):
            copy_columns(sources, targets)
