import numpy as np
import pytest

from idsd.training.estimators import AttributeEncoder
from tests.detect.small_models import rows_of


def test_learns_ranges_and_the_symbols_that_it_saw():
    rows = rows_of(*({"flag": flag, "count": n} for flag, n in [("SF", 0), ("S0", 9), ("SF", 99)]))
    encoder = AttributeEncoder(["count", "flag", "land"]).fit(rows)
    assert encoder.get_feature_names_out().tolist() == ["count", "flag=S0", "flag=SF", "land"]
    expected = [[0, 0, 1, 0], [0.5, 1, 0, 0], [1, 0, 1, 0]]
    np.testing.assert_allclose(encoder.transform(rows), expected, atol=1e-6)


def test_bins_hold_equal_numbers_and_zero_has_its_own():
    rows = rows_of(*[{}] * 100, *({"src_bytes": 2**power} for power in range(30)))
    bins = AttributeEncoder(["src_bytes"], bins=4, scaling=None).fit_transform(rows)
    assert np.bincount(bins[:, 0].astype(int)).tolist() == [100, 10, 10, 10]


def test_an_attribute_that_the_rows_lack_is_named():
    with pytest.raises(ValueError, match="no attribute 'ports_tried'"):
        AttributeEncoder(["ports_tried"]).fit(rows_of({})[:, :41])
