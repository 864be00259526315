"""Made-up labelled connections in five classes that any method can tell apart."""

import numpy as np

from idsd.features.attributes import COLUMN, KDD_ATTRIBUTES
from idsd.training.tables import Table, class_of

NAMES = [attribute.name for attribute in KDD_ATTRIBUTES]
KINDS = {
    "normal": ("tcp", "http", "SF", {"src_bytes": 2500, "dst_bytes": 45_000, "logged_in": 1}),
    "satan": ("tcp", "private", "REJ", {"count": 90, "rerror_rate": 1, "diff_srv_rate": 0.9}),
    "smurf": ("icmp", "ecr_i", "SF", {"src_bytes": 1032, "count": 500, "srv_count": 500}),
    "guess_passwd": ("tcp", "telnet", "RSTO", {"num_failed_logins": 3, "hot": 2}),
    "rootkit": ("tcp", "telnet", "SF", {"duration": 300, "root_shell": 1, "num_root": 9}),
}


def labelled_table(each=40, seed=0):
    random = np.random.default_rng(seed)
    labels = np.array(list(KINDS) * each)
    rows = np.zeros((len(labels), len(NAMES)))
    for row, label in zip(rows, labels, strict=True):
        *symbols, numbers = KINDS[label]
        for column, symbol in enumerate(symbols, 1):
            row[column] = KDD_ATTRIBUTES[column].symbols.index(symbol)
        numbers = {"dst_host_count": 200, "dst_host_same_srv_rate": 0.5, **numbers}
        for name, value in numbers.items():
            digits = 2 if KDD_ATTRIBUTES[COLUMN[name]].unit == "share" else 0
            row[COLUMN[name]] = round(value * random.uniform(0.7, 1), digits)
    classes = np.array([class_of(label) for label in labels], np.uint8)
    return Table(rows.astype(np.float32), classes, labels)


def cells_of(table):
    """The rows as a file would have them, each with its label last."""
    return [
        [
            each.symbols[int(value)] if each.symbols else f"{value:g}"
            for each, value in zip(KDD_ATTRIBUTES, row, strict=True)
        ]
        + [str(label)]
        for row, label in zip(table.attributes, table.labels, strict=True)
    ]


def as_text(rows, delimiter=","):
    return "".join(delimiter.join(row) + "\n" for row in rows)


def write_table(path, table):
    path.write_text(as_text(cells_of(table)))
    return path
