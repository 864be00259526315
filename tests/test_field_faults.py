"""What an operator sees: the whole pipeline, with the default model, on troublesome traffic."""

from ipaddress import ip_address
from random import Random

import numpy as np
import pytest

from idsd.config import Settings
from idsd.detect.model import load_model
from idsd.detect.verdicts import CLASSES
from idsd.features.attributes import ATTRIBUTES, COLUMN
from idsd.flows.limits import Limits
from idsd.service.pipeline import Pipeline
from idsd.triage.settings import Rule, TriageSettings
from tests.flows.content.scripts import EXPLOIT, ROOT_PROMPT, SESSION, typed
from tests.packets import (
    CLIENT,
    SERVER,
    START,
    Conversation,
    block,
    ftp_guessing,
    icmp,
    ip,
    mac,
    merged,
    port_scan,
    sweep,
    syn_flood,
    tcp,
    udp,
    udp_datagram,
    web_visit,
)

MODEL = load_model("default")
OTHER, RESOLVER = "10.0.0.66", "10.0.0.53"


def judge(packets, **settings):
    """The incidents that people hear of, with their final counts, and the summary."""
    pipeline = Pipeline(MODEL, Settings(**settings))
    alerts = [alert for alert in pipeline.run([block(packets)]) if alert.is_announced]
    return [alert.incident for alert in alerts if alert.phase == "ended"], pipeline.stats()


def attackers(packets, **settings):
    incidents, _ = judge(packets, **settings)
    return sorted((each.kdd_class, each.attacker.address) for each in incidents)


def seconds_to_alert(packets):
    """By class, the time from the start to the first alert, when judged as a live sensor does."""
    pipeline, delays, seconds = Pipeline(MODEL), {}, {}
    for packet in packets:
        seconds.setdefault(int(packet[0] - START) + 1, []).append(packet)
    for second, arrived in seconds.items():
        alerts = [alert for batch in pipeline.feed(block(arrived)) for alert in batch]
        for alert in alerts + pipeline.flush():
            delays.setdefault(alert.incident.kdd_class, second)
    return delays


def one_side(packets, *, of_clients, clients=(CLIENT,)):
    senders = {mac(client) for client in clients}
    return [packet for packet in packets if (packet[1][6:12] in senders) == of_clients]


def tls_record(kind, size):
    return bytes([kind, 3, 3]) + size.to_bytes(2) + bytes(size)


def browsing(minutes):
    """Every 10 s a page, from a dozen sites: a look-up for each, and then TLS or QUIC."""
    random, streams = Random(1), []
    for turn in range(minutes * 6 * 12):
        time, sport = START + turn // 12 * 10 + random.random(), 33000 + turn
        site = f"{random.choice(['203.0.113', '198.51.100'])}.{random.randrange(1, 250)}"
        query = udp(CLIENT, sport, RESOLVER, 53, bytes(random.randrange(28, 60)))
        answer = udp(RESOLVER, 53, CLIENT, sport, bytes(random.randrange(60, 200)))
        streams.append([(time, query), (time + 0.01, answer)])
        if turn % 3:
            talk = Conversation(CLIENT, site, 443, sport, time + 0.02, gap=0.005).open()
            talk.send(tls_record(22, 512)).reply(tls_record(22, 3900)).send(tls_record(23, 400))
            streams.append(talk.reply(tls_record(23, random.randrange(16000))).close().packets)
        else:
            out = (CLIENT, sport, site, 443, bytes(1200))
            back = (site, 443, CLIENT, sport, bytes(1350))
            datagrams = enumerate([out, back, back] * random.randrange(2, 9))
            streams.append([(time + 0.02 + n / 200, udp(*each)) for n, each in datagrams])
    return merged(*streams)


def telnet(script, idle=0):
    talk = Conversation(port=23, gap=0.02).open()
    for from_client, payload in script:
        (talk.send if from_client else talk.reply)(payload)
    for _ in range(idle // 20):
        talk.wait(20).send(b" ").reply(b" ")
    return talk.close().packets


def land():
    return [(START, tcp(SERVER, 139, SERVER, 139, "S"))]


def teardrop():
    first = ip(CLIENT, SERVER, 17, udp_datagram(4000, 53, bytes(32)), ip_id=242, more=True)
    return [(START, first), (START + 0.001, ip(CLIENT, SERVER, 17, bytes(4), ip_id=242, offset=24))]


def slowloris():
    talks = [Conversation(sport=40000 + n, time=START + n / 100).open() for n in range(150)]
    for talk in talks:
        talk.send(b"GET / HTTP/1.1\r\nHost: example.org\r\n")
        for _ in range(4):
            talk.wait(15).send(b"X-a: 1\r\n")
    return merged(*(talk.packets for talk in talks))


def test_ten_minutes_of_tls_quic_and_dns_are_quiet():
    incidents, stats = judge(browsing(minutes=10))
    assert (incidents, stats["warnings"], stats["connections"]) == ([], {}, 1440)


def test_hosts_that_join_a_network_and_look_for_services_are_quiet():
    packets = []
    for host in range(10, 70):
        four, six, time = f"10.0.0.{host}", f"fe80::{host}", START + host
        chatter = [
            udp("0.0.0.0", 68, "255.255.255.255", 67, bytes(300)),
            udp("10.0.0.1", 67, four, 68, bytes(300)),
            icmp("::", f"ff02::1:ff00:{host}", 135, payload=bytes(16)),
            icmp(six, "ff02::2", 133),
            icmp("fe80::1", "ff02::1", 134, payload=bytes(56)),
            icmp("fe80::1", f"ff02::1:ff00:{host}", 135, payload=bytes(24)),
            icmp(six, "fe80::1", 136, payload=bytes(24)),
            udp(four, 5353, "224.0.0.251", 5353, bytes(120)),
            udp(six, 5353, "ff02::fb", 5353, bytes(120)),
            udp(four, 50000 + host, "239.255.255.250", 1900, bytes(170)),
            udp(SERVER, 1900, four, 50000 + host, bytes(320)),
            udp(four, 137, "10.0.0.255", 137, bytes(50)),
        ]
        packets += [(time + n / 10, frame) for n, frame in enumerate(chatter * 3)]
    assert attackers(merged(packets)) == []


def test_a_scan_and_a_flood_each_give_one_incident_that_says_why():
    (scan,), _ = judge(port_scan())
    (flood,), _ = judge(syn_flood())
    assert (scan.kdd_class, scan.attacker.address) == ("probe", CLIENT)
    assert (flood.kdd_class, flood.target.address) == ("dos", SERVER)
    assert scan.reasons
    assert flood.reasons


def test_one_rule_silences_an_inventory_sweep_and_counts_it_while_another_host_alerts():
    rules = TriageSettings(suppress=(Rule(reason="inventory", source=CLIENT),))
    incidents, stats = judge(merged(sweep(), sweep(OTHER)), triage=rules)
    assert [each.attacker.address for each in incidents] == [OTHER]
    assert stats["rule_hits"]["inventory"] > 200


def test_a_scan_that_lasts_an_hour_is_one_incident_with_a_count():
    (scan,), _ = judge(port_scan(ports=range(1, 1801), gap=2))
    assert (scan.kdd_class, scan.counts.ports) == ("probe", pytest.approx(1800, rel=0.01))


def test_a_client_that_is_refused_once_a_second_on_one_port_is_no_attacker():
    retries = (Conversation(port=5432, sport=33000 + n, time=START + n) for n in range(900))
    assert attackers(merged(*(retry.refuse().packets for retry in retries))) == []


@pytest.mark.parametrize(
    ("source", "target", "port", "is_silent"),
    [
        (CLIENT, SERVER, 21, True),
        (OTHER, SERVER, 21, False),
        (CLIENT, OTHER, 21, False),
        (CLIENT, SERVER, 2121, False),
        (SERVER, CLIENT, 21, False),
    ],
)
def test_a_rule_for_a_source_target_and_port_silences_only_those(source, target, port, is_silent):
    rule = Rule(reason="audit", source=source, target=target, port=port)
    found = attackers(ftp_guessing(), triage=TriageSettings(suppress=(rule,)))
    assert found == ([] if is_silent else [("r2l", CLIENT)])


@pytest.mark.parametrize("of_clients", [True, False])
def test_a_one_sided_feed_gives_one_warning_and_no_incident(of_clients):
    visits = (web_visit(sport=20000 + n, time=START + n / 50) for n in range(1000))
    incidents, stats = judge(one_side(merged(browsing(3), *visits), of_clients=of_clients))
    assert ([each.sentence for each in incidents], set(stats["warnings"])) == ([], {"one_sided"})


@pytest.mark.parametrize("of_clients", [True, False])
def test_a_scan_is_caught_on_a_one_sided_feed(of_clients):
    packets = merged(browsing(1), port_scan(OTHER, time=START + 20))
    seen = one_side(packets, of_clients=of_clients, clients=(CLIENT, OTHER))
    assert attackers(seen) == [("probe", OTHER)]


@pytest.mark.parametrize("port", [443, 50000])
@pytest.mark.parametrize("to_one_client", [True, False])
def test_a_start_in_the_middle_of_downloads_is_no_scan(port, to_one_client):
    hosts = [f"10.0.1.{n}" for n in range(1, 201)]
    ends = [(CLIENT, host) if to_one_client else (host, SERVER) for host in hosts]
    downloads = (
        web_visit(*pair, 40000 + n, START + n / 1000, 20_000, port)[6:-3]
        for n, pair in enumerate(ends)
    )
    assert attackers(merged(*downloads)) == []


def test_syns_between_random_hosts_fill_no_table_past_its_cap_and_evictions_are_counted():
    random, first = Random(2), ip_address("198.18.0.0")

    def host():
        return str(first + random.randrange(1 << 17))

    syns = [(START + n / 20_000, tcp(host(), 1024 + n, host(), 80, "S")) for n in range(20_000)]
    limits = Limits(max_flows=1000, max_hosts=1000, max_context_entries=1000)
    pipeline = Pipeline(MODEL, Settings(limits=limits))
    list(pipeline.feed(block(syns)))
    assert all(used <= capacity for used, capacity, _ in pipeline.tables().values())
    list(pipeline.finish())
    stats = pipeline.stats()
    assert stats["connections"] == 20_000
    assert min(stats["evicted"][table] for table in ("flows", "host_windows", "targets")) > 10_000
    assert stats["incidents"] <= 10


@pytest.mark.parametrize("max_flows", [1000, Limits().max_flows])
def test_a_small_scan_inside_a_flood_is_reported_with_it_within_seconds(max_flows):
    scan = port_scan(OTHER, ports=range(20, 40), time=START + 2, gap=0.1)
    packets = merged(syn_flood(count=20_000), scan)
    incidents, _ = judge(packets, limits=Limits(max_flows=max_flows))
    assert sorted(each.kdd_class for each in incidents) == ["dos", "probe"]
    assert [each.attacker.address for each in incidents if each.kdd_class == "probe"] == [OTHER]
    assert seconds_to_alert(packets)["probe"] <= 2 + 5


def test_an_unanswered_flood_alerts_within_five_seconds():
    assert seconds_to_alert(syn_flood(count=10_000, rate=1000))["dos"] <= 5


def test_an_attack_in_a_connection_that_stays_open_alerts_long_before_its_end():
    attack_seconds = telnet(SESSION + EXPLOIT)[-1][0] - START
    assert seconds_to_alert(telnet(SESSION + EXPLOIT, idle=3600))["u2r"] <= attack_seconds + 45


def test_an_ordinary_user_who_reaches_a_root_shell_is_critical():
    (incident,), _ = judge(telnet(SESSION + EXPLOIT))
    assert (incident.kdd_class, incident.attacker.address, incident.severity) == ("u2r", CLIENT, 1)


def test_an_administrator_who_uses_su_is_no_attacker():
    su = [
        *typed(b"su -", prompt=b"Password: "),
        (True, b"secret\r"),
        (False, b"\r\n" + ROOT_PROMPT),
    ]
    work = typed(b"vi /etc/passwd", prompt=ROOT_PROMPT) + typed(b"exit")
    assert attackers(telnet(SESSION + su + work)) == []


@pytest.mark.parametrize("attack", [land, teardrop, slowloris])
def test_denial_of_service_without_a_flood(attack):
    (incident,), _ = judge(attack())
    assert (incident.kdd_class, incident.target.address) == ("dos", SERVER)


@pytest.mark.parametrize(
    ("kdd_class", "attack"),
    [
        ("probe", port_scan),
        ("probe", sweep),
        ("dos", syn_flood),
        ("dos", slowloris),
        ("r2l", ftp_guessing),
    ],
)
def test_resetting_the_attributes_that_an_alert_names_lowers_the_score(kdd_class, attack):
    alert = next(Pipeline(MODEL).run([block(attack())]))
    assert alert.incident.kdd_class == kdd_class
    reset = alert.attributes.copy()
    for reason in alert.incident.reasons:
        column = COLUMN[reason.attribute]
        symbols = ATTRIBUTES[column].symbols
        reset[:, column] = symbols.index(reason.normal) if symbols else reason.normal
    before, after = (
        MODEL.score(each, CLASSES.index(kdd_class)) for each in (alert.attributes, reset)
    )
    assert np.mean(after) < np.mean(before) - 0.1


@pytest.mark.parametrize(
    ("kind", "fact", "attack"),
    [
        ("malformed_packets", "harmful_land", land),
        ("malformed_packets", "wrong_fragment", teardrop),
        ("privilege_escalation", "escalated", lambda: telnet(SESSION + EXPLOIT)),
    ],
)
def test_an_alert_by_rule_gives_its_fact_as_the_reason(kind, fact, attack):
    (incident,), _ = judge(attack())
    assert (incident.kind, [reason.attribute for reason in incident.reasons]) == (kind, [fact])


@pytest.mark.parametrize("sources", [1, 10])
@pytest.mark.parametrize(("header", "kinds"), [(b"", ["packet_flood"]), (b"\x80\x60", [])])
def test_fast_datagrams_of_varied_sizes_are_a_flood_unless_they_share_a_header(
    sources, header, kinds
):
    random = Random(3)

    def datagram(number):
        payload = header + random.randbytes(random.randint(8, 60))
        return udp(f"203.0.113.{1 + number % sources}", 40_000, SERVER, 7000, payload)

    incidents, _ = judge([(START + n / 3000, datagram(n)) for n in range(9000)])
    assert [incident.kind for incident in incidents] == kinds
