import json
import subprocess
import sys
from pathlib import Path

import pytest
from scapy.layers.inet import IP, TCP
from scapy.utils import rdpcap

REPOSITORY = Path(__file__).parents[2]
pytestmark = pytest.mark.needs("root", "ip", "nft", "ethtool", "tcpdump", "openssl")

# Each test records in a fresh interpreter, since the recorder forks.
PROGRAM = """
import sys, time
from pathlib import Path
from lab.catalogue import Take
from lab.clients.sockets import connect, knock
from lab.network import Side
from lab.recorder import record_all
from lab.scenarios.staging import stage
from lab.servers.simple import open_ports

def script(scene):
    scene.v6, scene.far_side, scene.round_trip = False, Side.SERVER, 0.1
    client, server = scene.client(), scene.server()
    open_ports(server, [80])
    {body}

sys.exit(len(record_all([Take("trial", script, "train", 0)], 1, Path(sys.argv[1]), 1)))
"""
KNOCKS = """
    stage(scene, "probe", client, server, 1)
    with client.entered():
        for port in range(75, 85):
            knock(client.address, (server.address, port), 5)
"""


def record(folder, body):
    command = [sys.executable, "-c", PROGRAM.format(body=body), folder]
    return subprocess.run(command, cwd=REPOSITORY, timeout=120).returncode


def test_a_recording_holds_what_its_label_says(tmp_path):
    accounts = Path("/etc/passwd").read_text()
    assert record(tmp_path, KNOCKS) == 0
    (attack,) = json.loads((tmp_path / "trial-00.json").read_text())["attacks"]
    segments = [p for p in rdpcap(str(tmp_path / "trial-00.pcap.gz")) if TCP in p]
    syns = {p.dport: p for p in segments if p[TCP].flags == "S"}
    (accepted,) = (p for p in segments if p[TCP].flags == "SA")
    attacker, victim = syns[80][IP].src, syns[80][IP].dst
    assert sorted(syns) == list(range(75, 85))
    assert accepted.time - syns[80].time >= 0.07
    assert attack == {
        "class": "probe",
        "kind": None,
        "mac": None,
        "attackers": [f"{attacker}/32"],
        "victims": [f"{victim}/32"],
    }
    row = f"trial-00.pcap.gz\tprobe\t{attacker}\t{victim}\ttrial"
    assert row in (tmp_path / "traffic.tsv").read_text().splitlines()
    assert Path("/etc/passwd").read_text() == accounts


def test_a_host_has_routes_to_lab_hosts_only(tmp_path):
    body = """routes = {line.split()[0] for line in client.run("ip route").splitlines()}
    assert routes == {server.address, "192.0.2.0/24"}, routes"""
    assert record(tmp_path, body + KNOCKS) == 0


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("client.run('false')", "false: exit 1"),
        ("client.spawn(lambda: connect(client.address, (server.address, 81))).join()", "refused"),
        ("stage(scene, 'dos', client, server, 1)", "packets of what it is to show"),
    ],
)
def test_a_scenario_that_fails_leaves_a_reason_and_no_recording(tmp_path, body, reason):
    assert record(tmp_path, body) == 1
    assert reason in (tmp_path / "trial-00.log").read_text()
    assert not list(tmp_path.glob("*.pcap.gz"))
