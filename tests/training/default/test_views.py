"""The shipped model has no blind corner: plain attacks are caught whatever their details."""

from ipaddress import ip_address
from random import Random

import pytest

from idsd.detect.model import load_model
from idsd.features.extractor import Extractor
from idsd.triage.triage import Triage
from tests.packets import CLIENT, SERVER, START, block, icmp, merged, tcp, udp

MODEL = load_model("default")
FIRST = ip_address("10.64.0.1")


def classes(packets):
    triage, alerts = Triage(MODEL), []
    for records in Extractor().read([block(packets)]):
        alerts += triage.process(records, MODEL.judge(records.attributes))
    opened = (each for each in alerts + triage.finish() if each.phase == "opened")
    return [each.incident.kdd_class for each in opened if each.is_announced]


def probe(kind, source, sport, target, port, payload=b""):
    if kind == "udp":
        return udp(source, sport, target, port, payload)
    if kind == "icmp":
        return icmp(source, target, payload=payload, seq=sport)
    return tcp(source, sport, target, port, kind, seq=sport * 65_537, payload=payload)


def exchanges(frames, rate, refused):
    packets = [(START + at / rate, frame) for at, frame in enumerate(frames)]
    return merged(packets, [(time + 1e-4, refusal(frame)) for time, frame in packets if refused])


def refusal(frame):
    source, target = (str(ip_address(frame[at : at + 4])) for at in (26, 30))
    if frame[23] != 6:
        return icmp(target, source, 3, 3, frame[14:42])
    sport, port = (int.from_bytes(frame[at : at + 2]) for at in (34, 36))
    return tcp(target, port, source, sport, "RA", ack=int.from_bytes(frame[38:42]) + 1)


@pytest.mark.parametrize("refused", [False, True])
@pytest.mark.parametrize("kind", ["S", "A", "F", "udp"])
@pytest.mark.parametrize(("count", "rate"), [(20, 0.5), (20, 100), (100, 5), (3000, 2000)])
def test_port_scans(count, rate, kind, refused):
    frames = [probe(kind, CLIENT, 40_000, SERVER, port) for port in range(1, count + 1)]
    assert classes(exchanges(frames, rate, refused)) == ["probe"]


@pytest.mark.parametrize("refused", [False, True])
@pytest.mark.parametrize(
    ("kind", "port"), [("S", 22), ("S", 443), ("A", 80), ("udp", 53), ("udp", 161), ("icmp", 0)]
)
@pytest.mark.parametrize(
    ("count", "among"), [(24, 24), (250, 250), (250, 1 << 22), (4000, 4000), (4000, 1 << 22)]
)
def test_sweeps(count, among, kind, port, refused):
    hosts = (str(FIRST + offset) for offset in Random(1).sample(range(among), count))
    frames = [
        probe(kind, CLIENT, 40_000, host, port, bytes(30 * (kind == "udp"))) for host in hosts
    ]
    assert classes(exchanges(frames, 200, refused)) == ["probe"]


@pytest.mark.parametrize("rate", [800, 20_000])
@pytest.mark.parametrize(("sources", "ports"), [(1, 1), (1, 60_000), (20, 1), (60_000, 60_000)])
@pytest.mark.parametrize(
    ("kind", "size"), [("S", 0), ("A", 0), ("udp", 0), ("udp", 64), ("udp", 1200), ("icmp", 56)]
)
@pytest.mark.parametrize("is_random", [False, True])
def test_floods(is_random, kind, size, sources, ports, rate):
    dice = Random(1)
    frames = [
        probe(
            kind,
            str(FIRST + dice.randrange(sources)),
            2000 + dice.randrange(ports),
            SERVER,
            8000,
            dice.randbytes(size) if is_random else b"X" * size,
        )
        for _ in range(5000)
    ]
    assert classes(exchanges(frames, rate, refused=is_random)) == ["dos"]
