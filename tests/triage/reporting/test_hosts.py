"""How the ends of an incident are named, and how rules and marks go by those names."""

import msgspec
import numpy as np
import pytest

from idsd.common.addresses import pack_address
from idsd.common.world import describe
from idsd.features.attributes import COLUMN
from idsd.flows.observation import NameSource, NameSupport, set_name
from idsd.outputs.eve import alert_event
from idsd.outputs.mark_text import describe_mark
from idsd.triage.filtering.marks import make_mark
from idsd.triage.settings import Rule, TriageSettings
from tests.triage.traffic import ATTACKER, OUTSIDER, VICTIM, incidents, last, records, run, scan

DAY = 86_400
OUTBOUND, INBOUND, INTERNAL = 1, 2, 3
IN_AMAZON = "52.95.110.1"


def named(part, name, source=NameSource.tls, support=NameSupport.supported):
    rows, facts = part[0], describe(name)
    set_name(rows, name)
    rows["name_source"], rows["name_support"] = source, support
    rows["key_at"] = len(name) - len(facts.key)
    rows["peer_key"] = facts.id if support != NameSupport.unsupported else 0
    return part


def calls(name, dst=OUTSIDER, local=OUTBOUND, at=0, **naming):
    part = records("beacon", 10, at=at, every=60, dst=dst, dst_port=443, local=local)
    return named(part, name, **naming) if name else part


def own_names(**names):
    by_address = {pack_address(address): name for name, address in names.items()}
    return lambda address, time, tenant: by_address.get(address, "")


def is_silent(part, **options):
    return not incidents(run(part, **options))


def rule(**fields):
    return TriageSettings(suppress=(Rule(reason="known", **fields),))


def test_an_alert_names_both_ends():
    alert = run(calls("cdn.example.net"), own_names=own_names(anna=ATTACKER))[0]
    assert f"{ATTACKER} (anna)" in alert.incident.sentence
    assert "cdn.example.net" in alert.incident.sentence
    event = alert_event(alert)
    metadata = event["alert"]["metadata"]
    assert (metadata["src_name"], metadata["dest_name"]) == (["anna"], ["cdn.example.net"])
    assert event["dest_ip"] == OUTSIDER


def test_the_operators_name_wins():
    settings = TriageSettings(host_names={ATTACKER: "Reception", OUTSIDER: "Our cloud"})
    incident = last(calls("example.net"), settings=settings, own_names=own_names(anna=ATTACKER))
    assert (incident.attacker.name, incident.target.name) == ("Reception", "Our cloud")


@pytest.mark.parametrize("chosen", ["ceo-laptop", "ceo\\032laptop", "ceolaptop"])
def test_a_host_cannot_take_a_name_that_the_operator_gave_to_another(chosen):
    settings = TriageSettings(host_names={VICTIM: "CEO laptop"})
    incident = last(calls(""), settings=settings, own_names=own_names(**{chosen: ATTACKER}))
    assert incident.attacker.name is None


def test_an_attacker_cannot_name_its_target():
    part = named(
        scan(local=INTERNAL), "payroll.example.com", NameSource.http, NameSupport.unchecked
    )
    assert last(part).target.name is None


def test_a_name_that_dns_does_not_support_is_shown_as_such():
    alert = run(calls("www.microsoft.com", support=NameSupport.unsupported))[0]
    assert "as www.microsoft.com, which DNS does not confirm" in alert.incident.sentence
    assert alert_event(alert)["alert"]["metadata"]["dest_name_confirmed"] == ["false"]


def test_the_peer_behind_a_proxy():
    target = last(calls("c2.example.net", VICTIM, INTERNAL, source=NameSource.proxy)).target
    assert (target.address, str(target)) == (VICTIM, f"{VICTIM} (proxy to c2.example.net)")


def test_a_peer_without_a_name_has_its_cloud_and_a_card_its_vendor():
    part = calls("", IN_AMAZON)
    part[0]["src_mac"] = np.frombuffer(bytes.fromhex("b827eb000001"), np.uint8)
    incident = last(part)
    assert str(incident.target) == f"{IN_AMAZON} (in Amazon Web Services)"
    assert "Raspberry" in incident.attacker.vendor


def test_a_name_from_the_wire_stays_text():
    sentence = last(calls("a\x1b[2J\n) <b>é.example.net")).sentence
    assert sentence.isascii() and sentence.isprintable() and "<" not in sentence


@pytest.mark.parametrize(
    ("name", "silent"),
    [
        ("example.net", True),
        ("a.b.example.net", True),
        ("badexample.net", False),
        ("example.net.evil.com", False),
        ("", False),
    ],
)
def test_a_rule_covers_a_domain_and_the_names_under_it(name, silent):
    assert is_silent(calls(name), settings=rule(domain=("other.org", "*.Example.NET"))) == silent


def test_a_rule_does_not_go_by_a_name_that_the_attacker_chose():
    settings, unchecked = rule(domain="example.net"), NameSupport.unchecked
    assert not is_silent(calls("example.net", support=NameSupport.unsupported), settings=settings)
    assert not is_silent(named(scan(src=OUTSIDER, local=INBOUND), "example.net"), settings=settings)
    inside = named(scan(local=INTERNAL), "example.net", support=unchecked)
    assert not is_silent(inside, settings=settings)


@pytest.mark.parametrize("text", ["https://example.net/", "a b.net", "", "a..net", "*"])
def test_a_rule_refuses_what_is_no_domain(text):
    with pytest.raises(msgspec.ValidationError, match="is not a domain"):
        msgspec.convert({"reason": "known", "domain": [text]}, Rule)


@pytest.mark.parametrize(
    "naming", [{}, {"dst": VICTIM, "local": INTERNAL, "source": NameSource.proxy}]
)
def test_a_mark_follows_the_domain_and_not_the_address(naming):
    marks = [make_mark(last(calls("api.vendor.com", **naming)), "false", marked=0)]
    assert "to vendor.com on" in describe_mark(marks[0])[1]
    moved = {"dst": "198.51.100.9"} | naming
    assert is_silent(calls("eu.vendor.com", at=DAY, **moved), marks=marks)
    stranger = calls("stranger.com", at=DAY, **naming)
    stranger[1][:, COLUMN["call_sent"]] = (
        1e6  # so that it is not like the marked one in any other way
    )
    assert not is_silent(stranger, marks=marks)
