from functools import cache
from ipaddress import ip_address

import numpy as np
import pytest

from idsd.attacks.floods import SUBNET_PACKETS
from idsd.config import Settings
from idsd.detect.model import load_model
from idsd.features.attributes import COLUMN, KDD_ATTRIBUTES
from idsd.features.records import joined
from idsd.features.stage import Features
from idsd.flows.limits import Limits
from idsd.flows.observation import join_rows
from idsd.flows.stage import Flows
from idsd.service.judge import Judge
from idsd.triage.settings import Rule, TriageSettings
from tests.packets import SERVER, START, block, merged, port_scan, tcp, web_visit

RATE, SECONDS = 5000, 6
OTHER_SERVER, SCANNER, SWEEPER, USER = "10.0.3.9", "203.0.113.7", "203.0.113.8", "203.0.113.9"


def flood(target, first_source, begin, rate=RATE):
    first = ip_address(first_source)
    return [
        (START + turn / rate, tcp(str(first + turn), 1024 + turn, target, 80, "S", turn))
        for turn in range(begin * rate, SECONDS * rate)
    ]


@cache
def observations():
    """Two floods. Two scans and a client meet the flooded port once it has repeats."""
    hosts = [*(f"10.0.5.{host}" for host in range(1, 60)), SERVER]
    packets = merged(
        flood(SERVER, "198.18.0.0", 0),
        flood(OTHER_SERVER, "198.19.0.0", 2),
        port_scan(SCANNER, SERVER, range(1, 101), START + 3),
        [
            (START + 3 + turn / 100, tcp(SWEEPER, 50000 + turn, host, 80, "S"))
            for turn, host in enumerate(hosts)
        ],
        web_visit(USER, SERVER, time=START - 5),
        [(START + 4, tcp(USER, 40001, SERVER, 80, "S"))],
    )
    return observed(packets)


def observed(packets):
    flows = Flows(Limits())
    return join_rows([*flows.feed(block(packets)), *flows.finish()])


def batches(size):
    rows = join_rows([observations()])  # a copy, since the stages write into it
    return [rows[at : at + size] for at in range(0, len(rows), size)]


def records(size=8192, **options):
    features = Features(Limits(), **options)
    return [features.add(batch) for batch in batches(size)]


def incidents(size=8192, rules=()):
    judge = Judge(load_model("default"), Settings(triage=TriageSettings(suppress=rules)))
    alerts = [alert for batch in batches(size) for alert in judge.add(batch)]
    return alerts + judge.end(float(observations()["clock"][-1]))


def test_few_attempts_of_an_open_flood_are_measured():
    measured = joined([each.measured for each in records(shares_in_floods=True)]).observations
    late = START + 4
    assert (observations()["start"] > late).sum() > 3 * RATE
    assert (measured["start"] > late).sum() < 0.02 * (observations()["start"] > late).sum()


def test_a_source_with_a_past_is_always_measured():
    measured = joined([each.measured for each in records(shares_in_floods=True)]).observations
    for source in (SCANNER, SWEEPER, USER):
        packed = np.frombuffer(ip_address(f"::ffff:{source}").packed, np.uint8)
        kept, seen = ((rows["src"] == packed).all(1).sum() for rows in (measured, observations()))
        assert kept == seen > 0


def test_repeats_count_in_full_for_their_target():
    exact = joined(records())
    measured = joined([each.measured for each in records(shares_in_floods=True)])
    ids, all_ids = measured.observations["id"], exact.observations["id"]
    assert len(ids) < len(all_ids) == len(set(all_ids.tolist()))
    expected = exact.attributes[np.isin(all_ids, ids)]
    kdd = len(KDD_ATTRIBUTES)
    np.testing.assert_array_equal(measured.attributes[:, :kdd], expected[:, :kdd])
    columns = [COLUMN[name] for name in ("service_failures", "target_sources", "target_packets")]
    errors = measured.attributes[:, columns] / expected[:, columns].clip(1) - 1
    is_flooded = expected[:, columns] > 1000
    # A client's row lacks the repeats since the latest stand-in, and a stand-in's lacks none.
    assert np.abs(errors[is_flooded]).max() < 0.05
    assert np.abs(errors[-1]).max() < 0.01


@pytest.mark.parametrize("flooded_hosts", [1, 3])
def test_other_traffic_does_not_change_what_a_flood_looks_like(flooded_hosts):
    """A stand-in that follows a visit, or a failure at another host, is unlike its repeats."""
    floods = [flood(f"10.0.7.{1 + at}", f"198.18.{40 * at}.0", 0, 1500) for at in range(3)]
    others = []
    for turn in range(SECONDS * 40):
        client, time = f"203.0.113.{turn + 1}", START + turn / 40
        others.append(web_visit(client, "10.0.7.1", time=time))
        others.append([(time + 0.01, tcp(client, 40001, "10.0.7.200", 443, "S"))])
    rows = observed(merged(*floods[:flooded_hosts], *others))
    exact = Features(Limits()).add(join_rows([rows]))
    weighted = Features(Limits(), shares_in_floods=True).add(rows)
    late = (rows["start"] > START + 5) & (rows["dst_port"] == 80) & (exact.column("failed") > 0)
    assert len(weighted.measured) < 0.8 * len(exact)
    alike, spread = (
        [each.column(name)[late].mean() for each in (weighted, exact)]
        for name in ("service_alike_rate", "subnet_packets")
    )
    assert alike[0] == pytest.approx(alike[1], abs=0.03)
    assert spread[0] == pytest.approx(spread[1], rel=0.1, abs=SUBNET_PACKETS / 10)


def test_the_cut_into_batches_changes_nothing():
    size = 199  # so that some batches hold only repeats
    cut, whole = (joined(records(each, shares_in_floods=True)) for each in (size, 100_000))
    assert cut.observations.tobytes() == whole.observations.tobytes()
    np.testing.assert_array_equal(cut.attributes, whole.attributes)
    assert [it.incident for it in incidents(size)] == [it.incident for it in incidents(100_000)]


def test_the_incidents_are_those_of_judging_every_attempt(monkeypatch):
    def outline(alerts):
        return [
            (alert.phase, it.kind, it.attacker, it.target, it.start, it.last, it.counts)
            for alert in alerts
            for it in [alert.incident]
        ]

    found = outline(incidents())
    monkeypatch.setattr("idsd.service.judge.Features", lambda *given, **_: Features(*given))
    assert found == outline(incidents())
    kinds = sorted(kind for phase, kind, *_ in found if phase == "ended")
    assert kinds == ["host_sweep", "port_scan", "syn_flood", "syn_flood"]


def test_a_rule_meets_each_repeat_with_its_own_source():
    alerts = incidents(rules=(Rule(reason="a load test", source="198.18.100.0/24"),))
    ended = (alert.incident for alert in alerts if alert.phase == "ended")
    assert [it.counts.alarms for it in ended if it.suppressed_by] == [256]
