import pytest

from idsd.capture.files import FileSource
from idsd.features.extractor import Extractor
from idsd.flows.limits import Limits
from tests.capture.captures import ROW, json_lines


@pytest.mark.parametrize(
    ("service", "port", "sent", "received", "expected"),
    [
        ("ssh", 2222, 1500, 2000, (1, 0)),
        ("ssh", 2222, 3000, 9000, (0, 1)),
        ("ssl", 3389, 1130, 1540, (1, 0)),
        ("rdp", 13389, 90_000, 900_000, (0, 1)),
        ("rdp", 3389, 400, 1300, (0, 0)),  # it only fetched the certificate
        ("rfb", 5900, 29, 60, (1, 0)),
        ("ssl", 443, 1130, 1540, (0, 0)),
    ],
)
def test_sizes_in_a_log_show_guesses_and_logins(tmp_path, service, port, sent, received, expected):
    row = ROW | {"service": service, "id.resp_p": port, "orig_pkts": 12, "resp_pkts": 12}
    path = tmp_path / "conn.log"
    path.write_bytes(json_lines([row | {"orig_bytes": sent, "resp_bytes": received}]))
    batches = Extractor(Limits()).read(FileSource([str(path)]))
    (seen,) = (each for batch in batches for each in batch.observations)
    assert (seen["new_guesses"], seen["new_accepted_logins"]) == expected
