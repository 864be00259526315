import os
import struct

import numpy as np
import pytest

from idsd.flows.limits import Limits
from idsd.flows.observation import OBSERVATION, Outcome, Topic, join_rows
from idsd.flows.stage import Flows
from idsd.flows.workers import default_workers
from tests.packets import (
    CLIENT,
    SERVER,
    START,
    block,
    ftp_guessing,
    icmp,
    ip,
    merged,
    port_scan,
    syn_flood,
    udp,
    udp_datagram,
    web_visit,
)

ETHERNET_BYTES = 14


def awkward_traffic():
    """Connections whose packets differ in their outer headers, many of them at one instant."""
    for number in range(60):
        time, port = START + number // 10, 20_000 + number
        probe = udp(CLIENT, 5000, SERVER, port)
        yield time, probe
        yield time, icmp("10.0.0.254", CLIENT, 3, 3, probe[ETHERNET_BYTES:], seq=number)
        datagram = udp_datagram(port, 9000, bytes(40))
        yield time, ip(CLIENT, SERVER, 17, datagram[24:], ip_id=port, offset=24)
        if number % 2:
            yield time, ip(CLIENT, SERVER, 17, datagram[:24], ip_id=port, more=True)
        for at, (_, frame) in enumerate(web_visit(sport=port)):
            yield time + at / 4, ip(f"192.0.2.{at + 1}", "192.0.2.200", 4, frame[ETHERNET_BYTES:])
        name = b"\x28" + os.urandom(20).hex().encode() + b"\x07example\x03org\0"
        query = struct.pack("!6H", number, 0x100, 1, 0, 0, 0) + name + b"\0\x10\0\x01"
        yield time, udp(CLIENT, port, SERVER, 53, query)
        for later in (0.03 * number, 61):  # some have timed out by then, and some not
            yield time + later, udp(CLIENT, port, SERVER, 7000, b"again")
        yield time, udp(CLIENT, port, SERVER, 7000, b"first")


@pytest.fixture(scope="module")
def blocks():
    scenes = (awkward_traffic(), syn_flood(count=20_000), port_scan(), ftp_guessing())
    packets = merged(*map(list, scenes))
    return [block(packets[:300]), block(packets[300:])]


def observe(flows, blocks):
    return join_rows([*(rows for each in blocks for rows in flows.feed(each)), *flows.finish()])


@pytest.mark.parametrize("workers", [2, 3])
def test_any_number_of_workers_gives_the_same_rows_in_the_same_order(blocks, workers):
    one, many = (Flows(Limits(), every_end=True, workers=count) for count in (1, workers))
    expected, rows = observe(one, blocks), observe(many, blocks)
    assert (expected["topic"] == Topic.subdomain).any()
    assert ((expected["outcome"] == Outcome.refused) & (expected["protocol"] == 17)).any()
    for name in set(OBSERVATION.names) - {"id", "request_digest"}:
        assert np.array_equal(rows[name], expected[name]), name
    assert (many.counters(), many.skipped()) == (one.counters(), one.skipped())

    ids = rows["id"][(rows["first"] == 1) & (rows["topic"] == Topic.connection)]
    assert len(set(ids)) == len(ids) > 0.9 * ids.max()
    assert len(set(ids % workers)) == workers


def test_evidence_and_caps_cover_all_workers():
    flows, scan = Flows(Limits(max_flows=300), evidence="headers", workers=3), port_scan()
    rows = observe(flows, [block(scan)])
    assert [each.time for each in flows.packets(rows["id"].tolist())] == [time for time, _ in scan]
    assert flows.tables()["flows"].capacity == 300
    assert flows.counters()["connections"] == 1000


def test_equal_requests_have_one_digest_whichever_worker_sees_them():
    # The port modulo 97 picks the request.
    visits = merged(*(web_visit(sport=port) for port in range(40_000, 40_000 + 20 * 97, 97)))
    digests = observe(Flows(Limits(), workers=4), [block(visits)])["request_digest"]
    assert np.count_nonzero(digests) >= 20
    assert len(set(digests) - {0}) == 1


@pytest.mark.parametrize(("cores", "workers"), [(1, 1), (2, 1), (4, 1), (8, 3), (64, 4)])
def test_the_default_leaves_cores_for_the_other_stages(monkeypatch, cores, workers):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores))
    assert default_workers() == workers
