import datetime

import msgspec
import numpy as np
import pytest

from idsd.training.filter import train_filter
from idsd.training.marks import retrain
from idsd.triage.alerts import Cause
from idsd.triage.settings import TriageSettings
from idsd.triage.triage import Triage
from tests.triage.traffic import (
    ATTACKER,
    OUTSIDER,
    VICTIM,
    FakeModel,
    classes,
    feed,
    flood,
    guessing,
    hosts,
    incidents,
    records,
    run,
    scan,
    sweep,
)


def rules(*conditions):
    given = [{"reason": "expected", **each} for each in conditions]
    return msgspec.convert({"suppress": given}, TriageSettings)


def marks(**verdicts):
    """Marks the incident of each given attack, as `idsd alerts mark` would."""
    alerts = {verdict: run(attack)[-1] for verdict, attack in verdicts.items()}
    by_id = {alert.incident.id: verdict for verdict, alert in alerts.items()}
    made = [mark for each in alerts.values() for mark in retrain(each, alerts.values(), by_id)]
    return list({mark.incident_id: mark for mark in made}.values())


def test_one_rule_silences_an_inventory_tool_with_a_count_and_other_hosts_still_alert():
    triage = Triage(FakeModel(), rules({"class": "probe", "source": ATTACKER}))
    alerts = run(sweep(), sweep(src="10.0.0.6"), guessing(at=60), triage=triage)
    told = {(each.kdd_class, each.attacker.address) for each in incidents(alerts)}
    assert told == {("probe", "10.0.0.6"), ("r2l", ATTACKER)}
    assert {each.incident.suppressed_by for each in alerts} == {None, Cause("rule", "expected")}
    assert triage.rule_hits() == {"expected": 250}
    assert triage.counters()["suppressed"] == 250
    assert triage.counters()["suppressed_incidents"] == 1


@pytest.mark.parametrize(
    "change",
    [
        {"src": "10.0.0.6"},
        {"dst": "10.0.0.8"},
        {"dst_port": 23},
        {"src": VICTIM, "dst": ATTACKER},
        {"src_port": 22, "dst_port": 40_000},
        {"protocol": 1, "src_port": 22},
    ],
)
def test_a_rule_for_one_triple_silences_only_that(change):
    settings = rules({"source": ATTACKER, "target": VICTIM, "port": 22})
    assert not classes(guessing(), settings=settings)
    assert classes(guessing(), guessing(**change), settings=settings) == ["r2l"]


@pytest.mark.parametrize(
    ("network", "inside", "outside"),
    [
        ("10.0.0.0/29", "10.0.0.7", "10.0.0.8"),
        ("0.0.0.0/0", OUTSIDER, "2001:db8::1"),
        ("2001:db8::/32", "2001:db8:ffff::1", "2001:db9::1"),
    ],
)
def test_rules_take_networks(network, inside, outside):
    settings = rules({"source": ["192.0.2.1", network]})
    assert not classes(scan(src=inside), settings=settings)
    assert classes(scan(src=outside), settings=settings)


def test_a_rule_holds_through_its_last_day_and_not_after_even_in_old_traffic():
    today = datetime.datetime.now(datetime.UTC) + datetime.timedelta(minutes=1)
    for day, expected in ((today, []), (today - datetime.timedelta(days=2), ["probe"])):
        settings = rules({"class": "probe", "expires": f"{day:%Y-%m-%d}"})
        assert classes(scan(), settings=settings) == expected


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ({}, "needs a class"),
        ({"source": "10.0.0.5/24"}, "host bits"),
        ({"source": "scanner"}, "'scanner'"),
        ({"class": "scan"}, "'scan'"),
        ({"port": 70_000}, "65535"),
    ],
)
def test_a_bad_rule_is_refused(rule, complaint):
    with pytest.raises(msgspec.ValidationError, match=complaint):
        rules(rule)


def test_a_marked_sweep_stays_silent_on_another_day_with_other_addresses_and_pace():
    marked = marks(false=sweep())
    later = sweep(900, at=86_400, every=0.7, network="10.7.0.1", flag="REJ")
    alerts = run(later, marks=marked)
    assert {each.incident.suppressed_by for each in alerts} == {
        Cause("mark", marked[0].incident_id)
    }


def test_the_few_unrecognised_alarms_of_a_marked_sweep_are_no_incident():
    assert not classes(sweep(), sweep(10, protocol_type=2, protocol=1), marks=marks(false=sweep()))


@pytest.mark.parametrize(
    ("attack", "expected"),
    [
        (sweep(src="10.0.0.6"), "probe"),
        (sweep(dst_port=445, service="private"), "probe"),
        (scan(), "probe"),
        (guessing(), "r2l"),
        (flood(), "dos"),
    ],
)
def test_a_mark_silences_no_other_source_and_no_other_attack(attack, expected):
    assert classes(sweep(), attack, marks=marks(false=sweep())) == [expected]


def test_a_mark_on_a_rush_from_many_sources_holds_for_its_target_and_its_kind_alone():
    def rush(first, **values):
        return flood(500, src=hosts(first, 500), **{"flag": "SF"} | values)

    marked = marks(false=rush("100.64.0.0"))
    assert not classes(rush("100.99.0.0"), marks=marked)
    assert classes(rush("100.99.0.0", dst="10.0.0.8"), marks=marked)
    assert classes(rush("100.99.0.0", flag="S0"), marks=marked)


def test_a_true_mark_beats_a_false_one_in_its_own_scope_only():
    assert classes(sweep(), marks=marks(false=sweep(), true=sweep(at=9)))
    assert not classes(sweep(), marks=marks(false=sweep(), true=sweep(src=OUTSIDER)))


def test_a_true_mark_protects_its_like_from_the_models_filter_whatever_the_source():
    _, attributes, kinds = records("r2l", 9, service="ssh")
    model = FakeModel(train_filter(attributes, kinds, np.ones(9, bool)))
    triage = Triage(model)
    assert not run(guessing(), triage=triage)
    assert triage.suppressed_by()["filter"] == 30
    protected = Triage(model, marks=marks(true=guessing(src=OUTSIDER)))
    assert classes(guessing(), triage=protected) == ["r2l"]


def test_clearing_a_mark_brings_back_the_alert_for_a_sweep_that_is_under_way():
    triage = Triage(FakeModel(), marks=marks(false=sweep()))
    assert not incidents(feed(triage, sweep(every=0.1)))
    triage.reload(marks=[])
    assert incidents(feed(triage, sweep(at=25, every=0.1, network="10.0.2.1")))


@pytest.mark.parametrize("kind", ["r2l", "u2r", "anomaly"])
def test_a_marked_session_covers_one_of_a_similar_size_on_the_same_service(kind):
    def sessions(**values):
        return records(kind, 9, **{"service": "ftp", "src_bytes": 200, "duration": 3} | values)

    marked = marks(false=sessions())
    assert not classes(sessions(at=86_400, src_bytes=300, duration=5), marks=marked)
    assert classes(sessions(service="telnet"), marks=marked)
    assert classes(sessions(src_bytes=5e6), marks=marked)
    assert classes(sessions(root_shell=1), marks=marked)
