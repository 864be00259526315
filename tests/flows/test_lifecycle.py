from itertools import pairwise

from idsd.capture.blocks import FrameBlock
from idsd.features.extractor import Extractor
from idsd.flows.limits import Limits
from tests.packets import CLIENT, SERVER, START, Conversation, block, merged, syn_flood, udp
from tests.records import as_rows, connections, looks, pick


def test_a_silent_link_still_judges_and_expires_a_connection():
    extractor = Extractor()

    def tick(seconds):
        batches = [*extractor.feed(FrameBlock(complete_until=START + seconds)), extractor.take()]
        return [row["flag"] for row in as_rows(batches)], extractor.tables()["flows"].used

    assert not list(extractor.feed(block(Conversation().syn().packets)))
    assert [tick(1.9), tick(2.1), tick(7.1)] == [([], 1), (["S0"], 1), ([], 0)]


def test_a_long_connection_is_judged_early_and_again():
    talk = Conversation().open()
    for _ in range(60):
        talk.send(b"ping").reply(b"pong").wait(1)
    rows = looks(talk.close().packets)
    times = [row["clock"] - START for row in rows]
    assert times[0] == 2
    assert max(later - earlier for earlier, later in pairwise(times)) < 13
    assert sum(row["new_packets"] for row in rows) == len(talk.packets)
    assert [row["first"] for row in rows] == [1] + [0] * (len(rows) - 1)


def test_each_kind_of_connection_has_its_timeout():
    def count(port, silence):
        return len(connections(Conversation(port=port).open().wait(silence).send(b"x").packets))

    assert [count(80, 290), count(80, 310), count(22, 3500), count(22, 3700)] == [1, 2, 1, 2]
    datagrams = [(START + time, udp(CLIENT, 9, SERVER, 9)) for time in (0, 55, 120)]
    assert [row["src_packets"] for row in connections(datagrams)] == [2, 1]


def test_a_flood_evicts_itself_and_leaves_real_connections_whole():
    talk = Conversation(port=443).open().send(b"hello").wait(8).reply(b"bye").close()
    extractor = Extractor(Limits(max_flows=100, max_context_entries=100), final_only=True)
    rows = connections(merged(talk.packets, syn_flood(count=10_000, time=START + 1)), extractor)
    assert len(rows) == 10_001
    assert pick(rows[0], "flag", "src_bytes", "dst_bytes") == ("SF", 5, 3)
    assert extractor.tables()["flows"].evicted >= 9_900
    assert extractor.tables()["pairs"].used == 100
    assert rows[-1]["service_failures"] > 1000
