"""KDD 1999's 10% file for a user who has no copy. scikit-learn downloads, checks and caches it."""

from http.client import HTTPException

import numpy as np
from sklearn.datasets import fetch_kddcup99

from idsd.common.errors import IdsdError
from idsd.features.attributes import KDD_ATTRIBUTES
from idsd.training.tables import Table, class_of


def fetch_kdd99() -> Table:
    try:
        cells, labels = fetch_kddcup99(percent10=True, return_X_y=True)
    except (OSError, HTTPException) as fault:
        cause = " ".join(str(fault).split())
        raise IdsdError(
            f"cannot fetch KDD 1999 ({cause}): check the network, "
            "or download kddcup.data_10_percent.gz yourself and name it as TABLE"
        ) from fault
    attributes = np.empty(cells.shape, np.float32)
    for column, attribute in enumerate(KDD_ATTRIBUTES):
        values = cells[:, column]
        positions = {symbol.encode(): at for at, symbol in enumerate(attribute.symbols)}
        attributes[:, column] = [positions[each] for each in values] if positions else values
    types, type_of_row = np.unique(np.char.rstrip(labels.astype(str), "."), return_inverse=True)
    classes = np.array([class_of(name) for name in types], np.uint8)
    return Table(attributes, classes[type_of_row], types[type_of_row])
