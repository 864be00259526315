import json
import socket
import subprocess
import time

import msgspec
import pytest

from idsd.cli import check, run
from idsd.detect.model import load_model
from tests.namespaces import link  # noqa: F401
from tests.outputs.samples import free_port
from tests.packets import CLIENT, SERVER, START, udp, write_pcap

# ruff: noqa: F811
QUIET = ("--syslog", "off", "--metrics", "off", "--state", "off", "--format", "json")


def findings(output, level):
    rows = map(json.loads, output.splitlines())
    return [f"{row['check']}: {row['detail']}" for row in rows if row["level"] == level]


def test_a_sound_set_up_passes_and_nothing_is_created(idsd, open_folder):
    done = idsd("check", *QUIET, "--state", open_folder / "state", "--eve", open_folder / "eve")
    tried = [line for line in findings(done.stdout, "ok") if line.startswith("self-test")]
    assert tried == [
        "self-test: a port scan raised probe",
        "self-test: a SYN flood raised dos",
        "self-test: web browsing raised nothing",
    ]
    assert not list(open_folder.iterdir())


@pytest.mark.needs("root")
def test_settings_that_only_root_can_read_get_a_warning(idsd, tmp_path):
    (tmp_path / "idsd.yaml").touch(0o600)
    done = idsd("check", *QUIET, "--config", tmp_path / "idsd.yaml")
    assert any("could not reload" in line for line in findings(done.stdout, "warning"))


def test_a_blind_model_fails_the_self_test(idsd, tmp_path):
    model = load_model("kdd99")
    member = model.members[0]
    scorer = msgspec.structs.replace(member.scorer, bias=member.scorer.bias - 1000)
    members = (msgspec.structs.replace(member, scorer=scorer),)
    msgspec.structs.replace(model, members=members).save(tmp_path)
    assert (
        "a port scan raised nothing" in idsd("check", *QUIET, "--model", tmp_path, status=1).stderr
    )


def test_a_model_of_a_site_without_web_traffic_passes_the_self_test(idsd, tmp_path):
    lookups = []
    for n in range(300):
        lookups.append((START + n, udp(CLIENT, 33000 + n, SERVER, 53, bytes(30 + n % 20))))
        lookups.append((START + n + 0.01, udp(SERVER, 53, CLIENT, 33000 + n, bytes(90))))
    idsd("learn", write_pcap(tmp_path / "dns.pcap", lookups), "--out", tmp_path / "site")
    done = idsd("check", *QUIET, "--model", tmp_path / "site")
    assert any("web browsing raised nothing" in line for line in findings(done.stdout, "ok"))


@pytest.mark.parametrize("scheme", ["udp", "tcp"])
def test_every_problem_is_reported_at_once(idsd, tmp_path, scheme):
    (tmp_path / "file").touch()
    done = idsd(
        *("check", *QUIET, "--syslog", f"{scheme}://127.0.0.1:{free_port()}", "--model", tmp_path),
        *("--state", tmp_path / "file/state", "--eve", tmp_path),
        status=1,
    )
    problems = [line.partition(":")[0] for line in findings(done.stdout, "problem")]
    assert problems == ["state", "syslog", "eve", "model"]


@pytest.mark.needs("root", "ip")
@pytest.mark.parametrize(
    ("only", "level", "verdict"),
    [("", "ok", "both are visible"), ("src host 10.99.0.2", "warning", "only one is visible")],
)
def test_listening_tells_hosts_and_directions(link, idsd_path, tmp_path, only, level, verdict):
    (tmp_path / "idsd.yaml").write_text(f"capture: {{filter: '{only}'}}")
    options = ("-i", link.sensor.interface, "--seconds", 2, "--config", tmp_path / "idsd.yaml")
    check = link.sensor.start(idsd_path, "check", *QUIET, *options, stdout=subprocess.PIPE)
    with link.sensor.entered(), socket.create_server((link.sensor.address, 7)) as server:
        for _ in range(600):
            with link.peer.entered(), socket.create_connection(server.getsockname()) as client:
                client.sendall(b"hello")
                with server.accept()[0] as accepted:
                    accepted.sendall(accepted.recv(5))
                client.recv(5)
            if check.poll() is not None:
                break
            time.sleep(0.05)
    output = check.communicate(timeout=10)[0]
    assert any(verdict in line for line in findings(output, level))
    assert any(link.peer.address in line for line in findings(output, "ok"))


def test_it_takes_every_option_of_run(idsd, open_folder):
    assert {each.name for each in run.command.params} <= {it.name for it in check.command.params}
    done = idsd("check", *QUIET, "--follow", open_folder)
    assert f"capture: can read {open_folder}" in findings(done.stdout, "ok")
