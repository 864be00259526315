"""What a model is made of: frozen structs of plain values and arrays, checked when built."""

from typing import Any, ClassVar

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Rows = NDArray[np.intp]  # positions in a batch
Integers = NDArray[np.int32]


class Part(msgspec.Struct, frozen=True, eq=False, dict=True, forbid_unknown_fields=True):
    """A piece of a model. Its fields are all that is saved; `__post_init__` checks them."""

    folder_format: ClassVar[int] = 1  # the earliest that can hold it


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def require_array(
    name: str, array: NDArray[Any], *shape: int | None, dtype: type[np.generic] = np.float32
) -> None:
    """Checks type, shape and finiteness. None in `shape` allows any length."""
    if array.dtype != dtype:  # not `require`, since printing a dtype is slow
        raise ValueError(f"{name} holds {array.dtype}, not {np.dtype(dtype)}")
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    require(fits, f"{name} has shape {array.shape}, not {shape}")
    require(np.isfinite(array).all(), f"{name} holds a value that is not finite")


def floats(values: Any) -> Floats:
    return np.ascontiguousarray(values, dtype=np.float32)


def integers(values: Any) -> Integers:
    return np.ascontiguousarray(values, dtype=np.int32)
