"""Suggests the options for a table that is not KDD's, in place of a complaint about one cell."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from idsd.common.errors import IdsdError
from idsd.features.attributes import KDD_ATTRIBUTES, PROTOCOLS
from idsd.training.tables.columns import LABEL_NAMES
from idsd.training.tables.files import as_text, opened

LIKELY_NORMAL = ("normal", "benign", "0", "", "none", "background", "legitimate", "no")


@contextmanager
def suggesting_options(paths: Sequence[str], advice: str) -> Iterator[None]:
    """For code that reads KDD's tables. `advice` has a {} where the options go."""
    try:
        yield
    except IdsdError as error:
        path = next((each for each in paths if str(error).startswith(f"{each}: ")), None)
        is_label = "is not a known label" in str(error)
        if path and Path(path).is_file() and (options := _likely_options(path, is_label)):
            cause = f"{error}; or" if is_label else f"{path} does not have KDD's 41 columns:"
            raise IdsdError(f"{cause} {advice.format(options)}") from error
        raise


def _likely_options(path: str, even_for_kdd: bool) -> str | None:
    # Only here, since pandas is slow to import.
    import numpy as np

    from idsd.training.general.pieces import read_rowsets
    from idsd.training.general.table import MAX_LABELS, cell_value
    from idsd.training.general.values import keys_of, label_text

    with suppress(IdsdError), opened(path) as file:
        columns = next(read_rowsets(as_text(file))).columns
        is_named = 2 * sum(each.name in columns for each in KDD_ATTRIBUTES) > len(KDD_ATTRIBUTES)
        has_protocol = any({*it.words} & {*PROTOCOLS} for it in columns.values())
        has_header = not all(name.removeprefix("column_").isdecimal() for name in columns)
        if (is_named or (has_protocol and not has_header)) and not even_for_kdd:
            return None  # it is one of KDD's, and has a fault
        firsts = {
            name: np.unique(keys_of(it), return_index=True)[1] for name, it in columns.items()
        }
        few = [name for name in reversed(columns) if len(firsts[name]) <= MAX_LABELS] or [*columns]
        labels = {
            name: {
                (it := label_text(cell_value(columns[name], at))).lower(): it
                for at in firsts[name][:MAX_LABELS]
            }
            for name in few
        }
        named = [name for name in LABEL_NAMES if name in few]
        worded = [name for name in few if {"normal", "benign"} & {*labels[name]}]
        name = [*named, *(it for it in few if "label" in it), *worded, *few][0]
        normal = next((labels[name][it] for it in LIKELY_NORMAL if it in labels[name]), "VALUE")
        return shlex.join(["--label", name, "--normal", normal])
    return None
