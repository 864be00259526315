import pytest

from idsd.triage.triage import Triage
from tests.triage.traffic import FakeModel, flood, incidents, last, records, run


@pytest.mark.parametrize("kind", ["held_connections", "request_flood", "dns_flood"])
@pytest.mark.parametrize("flag", ["S0", "SH", "SF"])
def test_a_flood_is_named_by_its_detector_whatever_state_a_one_way_feed_shows(kind, flag):
    assert last(records(kind, 500, flag=flag)).kind == kind


def test_a_flood_of_queries_is_a_dns_flood_whichever_detector_fired():
    assert last(flood(protocol=17, dst_port=53, dns_query=1)).kind == "dns_flood"


def test_one_malformed_packet_is_an_incident_by_rule_even_with_a_doubtful_model():
    model = FakeModel()
    model.is_trained_on_kdd = True
    (incident,) = incidents(run(records("normal", 1, wrong_fragment=2), triage=Triage(model)))
    assert (incident.kind, incident.severity) == ("malformed_packets", 2)
    assert [reason.attribute for reason in incident.reasons] == ["wrong_fragment"]
