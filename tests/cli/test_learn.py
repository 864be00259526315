import json
import random
import signal
import subprocess

import pytest

from tests.namespaces import link  # noqa: F401
from tests.packets import (
    SERVER,
    START,
    Conversation,
    ftp_guessing,
    merged,
    port_scan,
    udp,
    web_visit,
    write_pcap,
)

DAY = 86_400


def office(seed, time):
    draw = random.Random(seed)
    streams = []
    for turn in range(400):
        client, at = f"10.0.2.{draw.randint(1, 20)}", time + turn * 3
        streams.append(web_visit(client, SERVER, 30000 + turn, at, draw.randint(200, 30_000)))
        query = udp(client, 20000 + turn, "10.0.0.53", 53, bytes(draw.randint(30, 60)))
        answer = udp("10.0.0.53", 53, client, 20000 + turn, bytes(draw.randint(60, 200)))
        streams.append([(at, query), (at + 0.01, answer)])
    return merged(*streams)


def chat(time):
    talks = (
        Conversation("10.0.2.7", "203.0.113.9", 6667, 50000 + n, time + n * 9) for n in range(8)
    )
    return merged(*(talk.open().send(b"x" * 40).reply(b"y" * 90).close().packets for talk in talks))


def incidents(idsd, capture, model):
    lines = idsd("replay", "--format", "json", "--model", model, capture).stdout.splitlines()
    alerts = [event for event in map(json.loads, lines) if event["event_type"] == "alert"]
    return {(event["alert"]["metadata"]["kdd_class"][0], event["src_ip"]) for event in alerts}


@pytest.fixture(scope="module")
def learned(idsd, tmp_path_factory):
    folder = tmp_path_factory.mktemp("learn")
    attacks = port_scan("10.0.0.66", time=START + 300), ftp_guessing("10.0.0.67", time=START + 600)
    capture = write_pcap(folder / "monday.pcap", merged(office(1, START), *attacks))
    return folder / "site", idsd("learn", capture, "--out", folder / "site").stdout


def test_it_lists_the_attacks_that_it_left_out(learned):
    assert "Left out 2 as attacks" in learned[1]
    assert "probe: 10.0.0.66" in learned[1]
    assert "r2l: 10.0.0.67" in learned[1]


def test_another_day_is_quiet_but_for_what_is_new_or_an_attack(idsd, learned, tmp_path):
    later = START + DAY
    news = chat(later + 100), port_scan("10.0.0.66", time=later + 500)
    capture = write_pcap(tmp_path / "tuesday.pcap", merged(office(2, later), *news))
    assert incidents(idsd, capture, learned[0]) == {("anomaly", "10.0.2.7"), ("probe", "10.0.0.66")}
    assert incidents(idsd, capture, "default") == {("probe", "10.0.0.66")}


def test_learning_again_adds_to_what_is_known(idsd, learned, tmp_path):
    capture = write_pcap(tmp_path / "more.pcap", merged(office(3, START), chat(START)[:27]))
    idsd("learn", capture, "--model", learned[0], "--out", tmp_path / "again")
    assert (
        incidents(idsd, write_pcap(tmp_path / "chat.pcap", chat(START)), tmp_path / "again")
        == set()
    )


@pytest.mark.parametrize("wrong", [START + 365 * DAY, 4e9], ids=["a year on", "in the future"])
def test_a_wrong_date_does_not_blind_the_model(idsd, tmp_path, wrong):
    misdated = (web_visit("10.0.2.7", sport=50000 + n, time=wrong + n) for n in range(3))
    capture = write_pcap(tmp_path / "monday.pcap", merged(office(1, START), *misdated))
    assert "not learned" in idsd("learn", capture, "--out", tmp_path / "site").stderr
    later = write_pcap(tmp_path / "tuesday.pcap", chat(START + DAY))
    assert incidents(idsd, later, tmp_path / "site") == {("anomaly", "10.0.2.7")}


def test_too_little_traffic_is_refused(idsd, tmp_path):
    capture = write_pcap(tmp_path / "one.pcap", web_visit())
    assert "needs 200" in idsd("learn", capture, "--out", tmp_path / "site", status=1).stderr
    assert not (tmp_path / "site").exists()


def test_it_learns_from_a_zeek_log(idsd, public_data, tmp_path):
    log = public_data / "traffic/normal/ctu-normal_CTU-Normal-40.conn.log.labeled.gz"
    assert "Nothing looked like an attack" in idsd("learn", log, "--out", tmp_path / "site").stdout
    assert incidents(idsd, log, tmp_path / "site") == set()


@pytest.mark.needs("root", "ip", "bash")
def test_it_learns_from_an_interface_until_interrupted(idsd_path, link, tmp_path):  # noqa: F811
    options = ("-i", link.sensor.interface, "--duration", "60", "--out", str(tmp_path / "site"))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with link.sensor.start(idsd_path, "learn", *options, **pipes) as learner:
        assert "Listening" in learner.stderr.readline()
        send = f"echo ${{n}}$(seq $((n % 20))) >/dev/udp/{link.sensor.address}/514; sleep 0.03"
        link.peer.run("bash", "-c", f"for n in $(seq 250); do {send}; done")
        learner.send_signal(signal.SIGINT)
        assert "Saved model" in learner.communicate(timeout=60)[0]
