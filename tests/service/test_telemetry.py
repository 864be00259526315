from idsd.service.telemetry import IncidentBoard
from idsd.triage.alerts import Cause, Host
from tests.outputs.samples import make_alert


def snapshot(*alerts):
    board = IncidentBoard(live=True)
    board.observe(alerts)
    return board.snapshot()


def test_the_series_are_capped_and_the_worst_are_kept():
    crowd = [
        make_alert(id=str(n), attacker=Host(f"10.1.{n // 256}.{n % 256}"), alarms=n)
        for n in range(3000)
    ]
    found = snapshot(*crowd, make_alert(id="worst", severity=1, alarms=1))
    assert len(found["idsd_top_attacker_alarms"]) == 10
    assert [key[0] for key in found["idsd_incident_alarms"]][:2] == ["worst", "2999"]
    assert len(found["idsd_incident_alarms"]) == 20
    assert found["idsd_open_incidents"]["probe", "medium"] == 3000


def test_an_ended_incident_leaves_the_list_but_its_attacker_stays():
    found = snapshot(make_alert(), make_alert("ongoing", severity=2), make_alert("ended", alarms=5))
    assert found["idsd_incident_alarms"] == {}
    assert found["idsd_top_attacker_alarms"] == {("10.0.0.5", ""): 5}
    reached = found["idsd_incidents_by_severity_total"]
    assert (reached["probe", "medium"], reached["probe", "high"]) == (1, 1)


def test_a_suppressed_incident_is_not_shown():
    found = snapshot(make_alert(), make_alert("updated", suppressed_by=Cause("mark", "c0ffee")))
    assert not found["idsd_incident_alarms"]
    assert not found["idsd_top_attacker_alarms"]


def test_a_crowd_is_not_blamed_on_one_address():
    found = snapshot(make_alert(sources=500))
    assert found["idsd_top_attacker_alarms"] == {("multiple", ""): 998}
