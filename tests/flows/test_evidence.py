import pytest

from idsd.features.extractor import Extractor
from idsd.flows import evidence
from idsd.flows.limits import Limits
from idsd.flows.stage import Flows
from tests.packets import START, block, ftp_login, merged, syn_flood, web_visit
from tests.records import connections


@pytest.mark.parametrize(("kept", "end"), [("headers", 54), ("payload", None)])
def test_only_the_named_connection_is_returned_and_payload_only_if_asked(kept, end):
    login, extractor = ftp_login(), Extractor(evidence=kept)
    connections(merged(login, web_visit(sport=40001, time=START + 0.002)), extractor)
    expected = [(time, len(frame) - 14, frame[14:end]) for time, frame in login]
    assert extractor.flows.packets([1]) == expected


def test_nothing_is_kept_by_default():
    extractor = Extractor()
    assert connections(ftp_login(), extractor)
    assert extractor.flows.packets([1]) == []


def test_a_ring_that_has_wrapped_gives_the_latest_packets_and_no_others(monkeypatch):
    monkeypatch.setitem(evidence.RING_SHAPES, "headers", (16, 100))
    flood, extractor = syn_flood(count=50), Extractor(evidence="headers")
    connections(flood, extractor)
    assert extractor.flows.packets(range(1, 35)) == []
    assert [each.time for each in extractor.flows.packets([50, 35, 34, 35])] == [
        flood[34][0],
        flood[49][0],
    ]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_batchs_packets_are_still_there_when_the_next_batch_comes(monkeypatch, workers):
    monkeypatch.setitem(evidence.RING_SHAPES, "payload", (1024, 1520))
    flows = Flows(Limits(), evidence="payload", workers=workers)
    judged, found = [], []
    for number in range(400):
        for batch in flows.feed(block(web_visit(sport=40000 + number, time=START + number))):
            found += [bool(flows.packets([each])) for each in judged]
            judged = batch["id"].tolist()
    assert len(found) > 300
    assert all(found)
