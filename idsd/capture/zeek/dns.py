"""dns.log: one LOOKUP for each query and its response."""

import numpy as np
from numpy.typing import NDArray

from idsd.capture.blocks import LOOKUP, NO_RESPONSE
from idsd.capture.zeek.cells import SHARED_COLUMNS, Cells, LogType


def lookups(cells: Cells) -> NDArray[np.void]:
    rows = np.zeros(len(cells), LOOKUP)
    cells.fill_shared(rows)
    rows["name"], rows["name_length"] = cells.name("query", LOOKUP["name"].itemsize)
    rows["query_type"] = cells.count("qtype", 0xFFFF)
    codes = cells.count("rcode", 0xFFFF)
    rows["response_code"] = np.where(cells.is_set("rcode"), codes, NO_RESPONSE)
    rows["answers"] = np.minimum(cells.items("answers"), 0xFFFF)
    return rows


DNS = LogType(
    "dns",
    markers=("query", "trans_id"),
    required=(*SHARED_COLUMNS, "query", "qtype", "rcode"),
    optional=("answers",),
    convert=lookups,
)
