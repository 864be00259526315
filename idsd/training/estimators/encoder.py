"""Preprocessing: learns how to turn attributes into the numbers that an estimator takes."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from idsd.detect.conventions import kdd_column
from idsd.detect.encoding import Coded, Encoding, Number, OneHot
from idsd.detect.numbers import encode_numbers
from idsd.detect.parts import Floats
from idsd.features.attributes import ATTRIBUTES, COLUMN, Attribute
from idsd.training.estimators.common import Array, require_choice, require_positive

DISCRETISED = ("duration", "src_bytes", "dst_bytes")
BOUNDED = ("bit", "share")


class AttributeEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Encodes rows whose columns are in the order of ATTRIBUTES, with symbols as positions.

    Parameters
    ----------
    attributes : names of those to use; None is all that the rows have.
    symbols : "one_hot" gives a column to each symbol seen; "coded" numbers them by name.
    log : take log1p of counts, bytes and times.
    bins : discretise duration and both byte counts into this many bins of equal frequency.
    scaling : "range" maps the training range to 0..1, "standard" to mean 0 and variance 1.
    kdd_conventions : read rows as KDD 1999 would have written them.

    Attributes
    ----------
    encoding_ : the Encoding that `transform` and the daemon both apply.
    """

    def __init__(
        self,
        attributes: Sequence[str] | None = None,
        *,
        symbols: str = "one_hot",
        log: bool = True,
        bins: int | None = None,
        scaling: str | None = "range",
        kdd_conventions: bool = False,
    ) -> None:
        self.attributes = attributes
        self.symbols = symbols
        self.log = log
        self.bins = bins
        self.scaling = scaling
        self.kdd_conventions = kdd_conventions

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        require_choice("symbols", self.symbols, "one_hot", "coded")
        require_choice("scaling", self.scaling, "range", "standard", None)
        require_positive(bins=self.bins)
        rows = validate_data(self, X, dtype=np.float32)
        available = [attribute.name for attribute in ATTRIBUTES[: rows.shape[1]]]
        inputs = []
        for name in available if self.attributes is None else self.attributes:
            if name not in available:
                raise ValueError(f"the rows have no attribute {name!r}")
            values = kdd_column(rows, name) if self.kdd_conventions else rows[:, COLUMN[name]]
            attribute = ATTRIBUTES[COLUMN[name]]
            fit_input = self._fit_symbols if attribute.symbols else self._fit_number
            inputs.append(fit_input(attribute, values))
        self.encoding_ = Encoding(tuple(inputs), self.kdd_conventions)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.encoding_.encode(validate_data(self, X, reset=False, dtype=np.float32))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        check_is_fitted(self)
        return np.array(self.encoding_.names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _fit_symbols(self, attribute: Attribute, values: Floats) -> Number | OneHot | Coded:
        names = np.array(attribute.symbols).take(values.astype(np.intp), mode="clip")
        seen, numbers = np.unique(names, return_inverse=True)
        if self.symbols == "one_hot":
            return OneHot(attribute.name, tuple(seen.tolist()))
        centre, scale = self._scaling(numbers)
        codes = {symbol: (at - centre) * scale for at, symbol in enumerate(seen.tolist())}
        return Coded(attribute.name, codes)

    def _fit_number(self, attribute: Attribute, values: Floats) -> Number | OneHot | Coded:
        if self.bins and attribute.name in DISCRETISED:
            # Most values are 0, which has a bin to itself; the others share the rest.
            positive = values[values > 0] if values.max() > 0 else np.zeros(1)
            quantiles = np.quantile(positive, np.linspace(0, 1, self.bins)[1:-1])
            number = Number(attribute.name, edges=(0.0, *np.unique(quantiles).tolist()))
        else:
            number = Number(attribute.name, log=self.log and attribute.unit not in BOUNDED)
        unscaled = np.empty((1, len(values)), np.float32)
        column = np.asarray(values, np.float32)[:, None]
        encode_numbers(column, np.arange(len(values)), [number.step(0, 0)], unscaled)
        centre, scale = self._scaling(unscaled[0])
        return replace(number, centre=centre, scale=scale)

    def _scaling(self, values: Array) -> tuple[float, float]:
        if self.scaling is None:
            return 0.0, 1.0
        if self.scaling == "range" or not np.ptp(values):
            return float(values.min()), 1 / (float(np.ptp(values)) or 1)
        return float(values.mean(dtype=np.float64)), 1 / float(values.std(dtype=np.float64))
