import pytest

from idsd.features.extractor import Extractor
from tests.packets import START, ftp_login, merged, web_visit
from tests.records import connections


@pytest.mark.parametrize(("evidence", "end"), [("headers", 54), ("payload", None)])
def test_only_the_named_connection_is_returned_and_payload_only_if_asked(evidence, end):
    login, extractor = ftp_login(), Extractor(evidence=evidence)
    connections(merged(login, web_visit(sport=40001, time=START + 0.002)), extractor)
    kept = [(time, len(frame) - 14, frame[14:end]) for time, frame in login]
    assert extractor.packets([1]) == kept


def test_nothing_is_kept_by_default():
    extractor = Extractor()
    assert connections(ftp_login(), extractor)
    assert extractor.packets([1]) == []
