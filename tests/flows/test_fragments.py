import pytest

from idsd.features.extractor import Extractor
from idsd.flows.limits import Limits
from tests.packets import CLIENT, SERVER, START, ip, tcp, udp_datagram
from tests.records import connections, pick


def fragments(payload, size, protocol=17, hosts=(CLIENT, SERVER), ip_id=9):
    return [
        ip(*hosts, protocol, payload[at : at + size], ip_id=ip_id, offset=at, more=more)
        for at in range(0, len(payload), size)
        for more in [at + size < len(payload)]
    ]


def timed(frames):
    return [(START + turn / 50, frame) for turn, frame in enumerate(frames)]


@pytest.mark.parametrize("hosts", [(CLIENT, SERVER), ("2001:db8::5", "2001:db8::9")])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 1, 2, 0)])
def test_honest_fragments_in_any_order_are_one_datagram(hosts, order):
    parts = fragments(udp_datagram(4000, 53, bytes(3000)), 1200, hosts=hosts)
    (row,) = connections(timed([parts[turn] for turn in order]))
    assert pick(row, "dest_port", "src_bytes", "wrong_fragment") == (53, 3000, 0)


def test_a_tcp_header_split_into_tiny_fragments_is_read():
    segment = tcp(CLIENT, 4000, SERVER, 443, "S")[34:]
    (row,) = connections(timed(fragments(segment, 8, protocol=6)))
    assert pick(row, "dest_port", "flag") == (443, "S0")


@pytest.mark.parametrize(
    "pieces",
    [
        pytest.param([(0, 36, True), (24, 4, False)], id="teardrop"),
        pytest.param([(0, 32, True), (16, 32, False)], id="overlap"),
        pytest.param([(0, 32, True), (65528, 100, False)], id="oversized"),
    ],
)
def test_wrong_fragments_are_counted(pieces):
    payload = udp_datagram(4000, 53, bytes(100))
    frames = [
        ip(CLIENT, SERVER, 17, payload[:size], ip_id=9, offset=offset, more=more)
        for offset, size, more in pieces
    ]
    (row,) = connections(timed(frames))
    assert row["wrong_fragment"] >= 1


def test_endless_orphans_fill_a_capped_table_and_still_count_as_traffic():
    orphans = [
        ip(CLIENT, SERVER, 17, bytes(64), ip_id=n, offset=800, more=True) for n in range(500)
    ]
    extractor = Extractor(Limits(max_fragmented_datagrams=16), final_only=True)
    (row,) = connections([(START, frame) for frame in orphans], extractor)
    assert pick(row, "src_packets", "dest_port", "wrong_fragment") == (500, 0, 0)
    assert extractor.tables()["fragments"].evicted == 500 - 16
