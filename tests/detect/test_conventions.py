import pytest

from idsd.detect.conventions import kdd_column
from idsd.features.attributes import COLUMN, KDD_ATTRIBUTES
from tests.detect.small_models import rows_of

BYTES = {"src_bytes": 40, "dst_bytes": 60}


@pytest.mark.parametrize(
    ("live", "changes"),
    [
        ({"flag": "SF", **BYTES, "duration": 2.9}, {"duration": 2}),
        ({"flag": "S0", **BYTES}, {"src_bytes": 0, "dst_bytes": 0}),
        ({"flag": "OTH", **BYTES}, {"src_bytes": 0, "dst_bytes": 0}),
        ({"flag": "RSTO", **BYTES}, {}),
        ({"flag": "S0", "protocol_type": "udp", **BYTES}, {"flag": "SF"}),
        (
            {"flag": "OTH", "protocol_type": "icmp", "duration": 5, **BYTES},
            {"flag": "SF", "dst_bytes": 0, "duration": 0},
        ),
        ({"flag": "S1", "service": "http_443"}, {"flag": "SF", "service": "http"}),
        ({"flag": "REJ", "service": "http_443"}, {}),
        ({"count": 9000, "dst_host_count": 300}, {"count": 511, "dst_host_count": 255}),
    ],
)
def test_a_live_record_reads_as_kdd_would_write_it(live, changes):
    rows = rows_of(live, live | changes)
    for attribute in KDD_ATTRIBUTES:
        assert kdd_column(rows, attribute.name)[0] == rows[1, COLUMN[attribute.name]], attribute
