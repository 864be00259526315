"""The profiles' rows as NumPy sees them. rows.pxd explains each field."""

from enum import IntEnum

import numpy as np
from cython.cimports.idsd.features.profiles.rows import (
    BROWSING_PEERS,
    BY_MAC,
    COMMON_HOSTS,
    HELD,
    HIGH_PORTS,
    INSIDE,
    MANY_PEERS,
    OFFERED,
    OUTSIDE,
    row_arrays,
)
from numpy.typing import NDArray

Rows = NDArray[np.void]
Tables = dict[str, Rows]  # by the names in ROW_TYPES

ROW_TYPES = {name: np.asarray(array).dtype for name, array in row_arrays().items()}
CHANGE, DESCRIBED, TIMER_SET = (ROW_TYPES.pop(it) for it in ("changes", "described", "timers"))
MOST_HOSTS_OF_RARE_PEER: int = COMMON_HOSTS - 1
ANY_HIGH_PORT: int = HIGH_PORTS
BROWSING_WEB_PEERS: int = BROWSING_PEERS

Scope = IntEnum(
    "Scope",
    {
        "outside": OUTSIDE,
        "inside": INSIDE,
        "offered": OFFERED,
        "held": HELD,
        "many_peers": MANY_PEERS,
        "by_mac": BY_MAC,
    },
)
