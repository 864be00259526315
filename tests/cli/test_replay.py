import contextlib
import json
import os
import pty
import signal
import socket
import subprocess
import sys
import time
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.outputs.samples import free_port, pairs, series, wait_for
from tests.packets import CLIENT, SERVER, START, merged, port_scan, web_visit, write_pcap


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    """A scan of 2 s, and then 18 s of browsing by another host."""
    visits = (web_visit("10.0.0.7", "10.0.0.8", 40000 + n, START + n) for n in range(21))
    return write_pcap(tmp_path_factory.mktemp("replay") / "scan.pcap", merged(port_scan(), *visits))


def events(output):
    return [json.loads(line) for line in output.splitlines()]


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_scan_is_one_incident_and_the_stats_come_last(idsd, scan):
    *alerts, last = events(idsd("replay", scan, "--format", "json").stdout)
    assert {(alert["src_ip"], alert["dest_ip"]) for alert in alerts} == {(CLIENT, SERVER)}
    assert [alert["alert"]["metadata"]["phase"] for alert in alerts] == [["opened"], ["ended"]]
    assert last["event_type"] == "stats"
    expected = {"connections": 1021, "suppressed": 0, "incidents": 1}
    assert last["stats"].items() >= expected.items()
    assert last["stats"]["frames"] > 2000 > last["stats"]["alarms"] > 900


def test_alerts_and_summary_go_to_their_own_streams_and_nothing_is_written(idsd, scan, tmp_path):
    homes = dict.fromkeys(("HOME", "STATE_DIRECTORY", "XDG_STATE_HOME"), str(tmp_path))
    config = scan.with_name("idsd.yaml")
    config.write_text(f"state: {tmp_path}/state\noutputs: {{eve_file: {tmp_path}/eve.json}}")
    done = idsd("replay", scan, "--config", config, cwd=tmp_path, env=os.environ | homes)
    assert "probe" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    names = [line.split()[0] for line in done.stderr.splitlines()]
    assert names[:6] == ["frames", "skipped", "connections", "alarms", "suppressed", "incidents"]
    assert not list(tmp_path.iterdir())


def test_heavy_libraries_stay_unloaded(scan):
    command = [sys.executable, "-X", "importtime", "-m", "idsd", "replay", scan]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition(" ")[2] for line in lines}
    assert "numpy" in loaded
    assert not loaded & {"sklearn", "pandas", "scapy", "rich", "prometheus_client", "yaml"}
    assert not loaded & {"sqlite3", "duckdb", "subprocess"}


@pytest.mark.parametrize(
    ("capture", "kdd_class", "end", "address"),
    [
        ("probe/evilfingers_TCP_SYN_SCAN.pcap.gz", "probe", "src_ip", "192.168.1.10"),
        ("dos/stopddos_pkt.TCP.synflood.spoofed.pcap.gz", "dos", "dest_ip", "10.10.10.10"),
    ],
)
def test_public_attacks(idsd, public_data, capture, kdd_class, end, address):
    alerts = events(idsd("replay", public_data / "traffic" / capture, "--format", "json").stdout)
    found = {(it["alert"]["metadata"]["kdd_class"][0], it[end]) for it in alerts[:-1]}
    assert (kdd_class, address) in found


def test_a_cut_off_capture_is_judged_and_then_reported(idsd, scan, tmp_path):
    (tmp_path / "cut.pcap").write_bytes(scan.read_bytes()[:-5])
    done = idsd("replay", tmp_path / "cut.pcap", "--format", "json", status=1)
    assert events(done.stdout)[-1]["stats"]["incidents"] == 1
    assert "cut off" in done.stderr.splitlines()[-1]


def test_a_capture_without_frames_is_no_error(idsd, tmp_path):
    done = idsd("replay", write_pcap(tmp_path / "none.pcap", []), "--format", "json")
    assert [event["stats"]["frames"] for event in events(done.stdout)] == [0]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (("missing.pcap",), 1, "cannot read missing.pcap"),
        (("--model", "missing"), 1, "is not a model"),
        (("--eve", "/dev/full"), 1, "2 alerts never reached eve (No space left on device)"),
        (("--syslog", "unix://missing"), 1, "2 alerts never reached syslog"),
        (("--syslog", "somewhere"), 2, "is not udp://HOST:PORT"),
        (("--speed", "0"), 2, "--speed"),
    ],
)
def test_what_goes_wrong_is_said_last(idsd, scan, tmp_path, options, status, message):
    done = idsd("replay", scan, *options, status=status, cwd=tmp_path)
    assert message in done.stderr.splitlines()[-1]


def test_a_paced_replay_feeds_syslog_and_metrics_and_finds_the_same(idsd, idsd_path, scan):
    address = f"127.0.0.1:{free_port()}"

    def scrape():
        with build_opener(ProxyHandler({})).open(f"http://{address}/metrics", timeout=5) as reply:
            return series(reply.read().decode())

    with socket.socket(type=socket.SOCK_DGRAM) as syslog:
        syslog.bind(("127.0.0.1", 0))
        syslog.settimeout(30)
        url = f"udp://127.0.0.1:{syslog.getsockname()[1]}"
        options = ("--format", "json", "--speed", 8, "--metrics", address, "--linger", 60)
        with started(
            idsd_path, "replay", scan, *options, "--syslog", url, stdout=subprocess.PIPE, text=True
        ) as replay:
            assert pairs(syslog.recv(2048).decode())["phase"] == "opened"
            opened = time.monotonic()
            assert pairs(syslog.recv(2048).decode())["phase"] == "ended"
            assert time.monotonic() - opened > 1
            wait_for(lambda: scrape()["idsd_connections_total"] == 1021)
            assert scrape()['idsd_incidents_total{class="probe"}'] == 1
            replay.send_signal(signal.SIGINT)
            output = replay.communicate(timeout=10)[0]
    assert replay.returncode == 0
    assert events(output) == events(idsd("replay", scan, "--format", "json").stdout)


def test_a_pipe_that_stays_open_gives_alerts_and_ctrl_c_is_quiet(idsd_path, scan):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with started(idsd_path, "replay", "-", **pipes) as replay:
        replay.stdin.write(scan.read_bytes())
        replay.stdin.flush()
        assert b"probe" in replay.stdout.readline()
        replay.send_signal(signal.SIGINT)
        assert replay.wait(10) == 130
        assert replay.stderr.read() == b""


def test_a_closed_pipe_is_quiet_and_other_outputs_are_completed(idsd_path, scan, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    for options in ((), ("--eve", tmp_path / "eve.json")):
        command = [idsd_path, "replay", scan, *options]
        done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, timeout=60)
        assert (done.returncode, done.stderr) == (0, b"")
    os.close(writing)
    assert len(events((tmp_path / "eve.json").read_text())) == 2


def test_a_terminal_gets_a_progress_bar_and_its_cursor_back(idsd_path, scan):
    ours, theirs = pty.openpty()
    environment, shown = os.environ | {"TERM": "xterm"}, b""
    command = (idsd_path, "replay", scan, "--speed", 20)
    with started(*command, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        with contextlib.suppress(OSError):
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    assert b"kB" in shown
    assert shown.rindex(b"\x1b[?25l") < shown.rindex(b"\x1b[?25h") < shown.index(b"connections ")


def test_alerts_are_not_appended_to_a_capture(idsd, scan, tmp_path):
    (tmp_path / "first.pcap").write_bytes(scan.read_bytes())
    assert "not a log" in idsd("replay", "--eve", tmp_path / "first.pcap", scan, status=1).stderr
    assert (tmp_path / "first.pcap").read_bytes() == scan.read_bytes()
