import numpy as np
import pytest

from idsd.detect.encoding import Coded, Encoding, Number, OneHot
from tests.detect.small_models import rows_of


@pytest.mark.parametrize(
    ("number", "expected"),
    [
        (Number("count"), [0, 9, 99]),
        (Number("count", cap=10), [0, 9, 10]),
        (Number("count", log=True, centre=1, scale=2), 2 * (np.log([1, 10, 100]) - 1)),
        (Number("count", edges=(0, 9, 50)), [0, 1, 3]),
    ],
)
def test_numbers(number, expected):
    rows = rows_of({"count": 0}, {"count": 9}, {"count": 99})
    np.testing.assert_allclose(Encoding((number,)).encode(rows)[:, 0], expected, rtol=1e-6)


def test_a_symbol_that_training_never_saw_is_no_error():
    encoding = Encoding((OneHot("service", ("ssh", "http"), 2), Coded("service", {"http": 7})))
    rows = rows_of({"service": "http"}, {"service": "ssh"}, {"service": "X11"})
    assert encoding.names == ("service=ssh", "service=http", "service")
    assert encoding.encode(rows).tolist() == [[0, 2, 7], [2, 0, 0], [0, 0, 0]]


def test_unknown_names_are_refused():
    with pytest.raises(ValueError, match="no attribute 'colour'"):
        Number("colour")
    with pytest.raises(ValueError, match="no flag 'XMAS'"):
        OneHot("flag", ("XMAS",))
