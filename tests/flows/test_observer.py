import numpy as np

from idsd.flows.limits import Limits
from idsd.flows.observation import OBSERVATION, Outcome, Shows, join_rows
from idsd.flows.stage import Flows
from tests.packets import CLIENT, SERVER, START, Conversation, block, udp, web_visit


def observe(packets):
    flows = Flows(Limits())
    return join_rows([*flows.feed(block(packets)), *flows.finish()])


def test_each_attempt_gets_one_outcome():
    unanswered = [(START, udp(CLIENT, 5000, SERVER, 9, b"anyone?"))]
    attempts = (web_visit(), Conversation().refuse().packets, unanswered)
    outcomes = [observe(packets)["outcome"].tolist() for packets in attempts]
    assert outcomes == [[Outcome.answered], [Outcome.refused], [Outcome.unanswered]]


def test_an_observation_says_what_the_feed_shows():
    client_side = [each for each in web_visit() if each[1][26:30] == bytes([10, 0, 0, 5])]
    (row,) = observe(client_side)
    assert Shows(int(row["shows"])) == Shows.originator | Shows.handshake | Shows.packets


def test_what_is_new_adds_up_to_the_whole_connection():
    rows = observe([(START + n, udp(CLIENT, 5000, SERVER, 9, bytes(n))) for n in range(60)])
    assert len(rows) > 3
    assert rows["first"].tolist() == [1] + [0] * (len(rows) - 1)
    assert rows["new_packets"].sum() == rows["src_packets"][-1] == 60
    assert rows["new_src_bytes"].sum() == rows["src_bytes"][-1] == sum(range(60))


def test_observations_survive_a_trip_as_bytes():
    rows = observe(web_visit())
    assert np.frombuffer(rows.tobytes(), OBSERVATION)["dst_port"].tolist() == [80]
