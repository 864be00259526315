"""The shipped unit and scripts under a real systemd. The tests tell one story, in order."""

import re
import time

import pytest

from tests.deploy import debian
from tests.deploy.machine import booted
from tests.deploy.support import alerts_in, classes_from, eventually, scan
from tests.namespaces import private_link

pytestmark = [pytest.mark.slow, pytest.mark.needs("root", "debootstrap", "git", "ip", "nmap")]

OFFLINE = "PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels"
UPGRADE = f"{OFFLINE} IDSD_WHEEL=$(echo /dist/*.whl) /checkout/systemd/install.sh"
SETTINGS = "/etc/idsd/idsd.yaml"
EVE = "/var/log/idsd/eve.json"
NET_RAW = f"{1 << 13:016x}"


@pytest.fixture(scope="module")
def link():
    with private_link() as link:
        yield link


@pytest.fixture(scope="module")
def machine(cache, checkout, wheelhouse, dist, link, tmp_path_factory):
    root = tmp_path_factory.mktemp("machine") / "root"
    shared = {"/checkout": checkout, "/wheels": wheelhouse, "/dist": dist}
    with booted(cache, root, link.sensor, shared) as machine:
        yield machine


def metric(machine, series):
    page = machine.shell("curl --silent http://127.0.0.1:9464/metrics", status=None)
    found = re.search(rf"^{re.escape(series)} (\S+)$", page, re.M)
    return float(found[1]) if found else None


def connections_by_incident(machine):
    listed = alerts_in(machine.shell("idsd alerts list --format json"))
    facts = [each["alert"]["metadata"] for each in listed]
    return {each["incident_id"][0]: int(each["connections"][0]) for each in facts}


def as_shipper(machine, command, status=0):
    return machine.shell(f"runuser -u shipper -- {command}", status=status)


def await_successor(machine, pid):
    eventually(lambda: machine.unit("MainPID") not in (pid, "0"), 90)
    eventually(lambda: machine.unit("ActiveState") == "active")


@pytest.mark.parametrize("arguments", ["", "eth7"])
def test_the_installer_names_the_interfaces_to_choose_from(machine, arguments):
    assert "lo sensor0" in machine.shell(f"/checkout/systemd/install.sh {arguments}", status=1)
    machine.shell("test ! -e /opt/idsd")


def test_one_step_installs_and_starts_the_service(machine):
    machine.shell(f"umask 077; {OFFLINE} /checkout/systemd/install.sh sensor0")
    assert machine.unit("ActiveState") == "active"
    assert machine.unit("UnitFileState") == "enabled"
    assert machine.shell("systemd-analyze verify idsd.service") == ""
    machine.shell("systemd-analyze security --threshold=20 idsd")


def test_it_runs_as_its_own_user_with_net_raw_alone(machine):
    pid = machine.unit("MainPID")
    status = dict(re.findall(r"(\w+):\s+(\S+)", machine.shell(f"cat /proc/{pid}/status")))
    assert status["Uid"] == machine.shell("id -u idsd") != "0"
    assert status["CapBnd"] == NET_RAW
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")


def test_check_passes_beside_the_running_service(machine):
    machine.shell("idsd check")


def test_a_scan_reaches_the_journal_the_log_the_metrics_and_the_store(machine, link):
    scan(link)
    eventually(lambda: metric(machine, 'idsd_incidents_total{class="probe"}'))
    eventually(lambda: link.peer.address in machine.journal())
    assert "probe" in classes_from(link.peer.address, alerts_in(machine.shell(f"cat {EVE}")))
    assert link.peer.address in machine.shell("idsd alerts list")


def test_a_reload_applies_good_settings_and_refuses_bad_ones(machine):
    pid = machine.unit("MainPID")
    machine.shell(f"cp {SETTINGS} /root/good; echo 'modle: kdd99' >>{SETTINGS}")
    machine.shell("systemctl reload idsd")
    eventually(lambda: metric(machine, 'idsd_reloads_total{result="refused"}'))
    eventually(lambda: "modle" in machine.journal())

    machine.shell(f"cat /root/good >{SETTINGS}; echo 'model: kdd99' >>{SETTINGS}")
    machine.shell("systemctl reload idsd")
    eventually(lambda: metric(machine, 'idsd_reloads_total{result="applied"}'))
    assert 'model="kdd99"' in machine.shell("curl --silent http://127.0.0.1:9464/metrics")
    assert machine.unit("MainPID") == pid
    machine.shell(f"cat /root/good >{SETTINGS}")


def test_a_shipper_in_the_group_reads_the_log_after_rotation(machine, link):
    machine.shell("useradd shipper")
    as_shipper(machine, f"cat {EVE}", status=1)
    machine.shell("usermod -aG idsd shipper; logrotate --force /etc/logrotate.d/idsd")
    assert alerts_in(as_shipper(machine, f"cat {EVE}.1"))

    machine.shell("systemctl restart idsd")  # interrupts the incident, which is an alert
    assert alerts_in(as_shipper(machine, f"cat {EVE}"))
    as_shipper(machine, "ls /var/lib/idsd", status=2)


def test_a_capture_filter_compiles_inside_the_sandbox(machine, link):
    machine.shell(f"echo 'capture: {{filter: not tcp}}' >>{SETTINGS}; systemctl restart idsd")
    scan(link)
    published = time.time() + 2
    eventually(lambda: metric(machine, "idsd_heartbeat_time_seconds") > published)
    assert metric(machine, "idsd_frames_total") < 100
    machine.shell(f"cat /root/good >{SETTINGS}")


def test_it_is_restarted_after_a_kill_and_adds_a_new_scan_to_the_open_incident(machine, link):
    [(incident, before)] = connections_by_incident(machine).items()
    pid = machine.unit("MainPID")
    machine.shell(f"kill -KILL {pid}")
    await_successor(machine, pid)
    scan(link)
    eventually(lambda: connections_by_incident(machine)[incident] > before + 900, 90)
    assert list(connections_by_incident(machine)) == [incident]


def test_the_watchdog_replaces_a_hung_process(machine):
    assert "Watchdog timeout" not in machine.journal()
    pid = machine.unit("MainPID")
    machine.shell(f"kill -STOP {pid}")
    await_successor(machine, pid)
    assert "Watchdog timeout" in machine.journal()


def test_a_detector_judges_what_the_sensor_publishes(machine, link, cache, tmp_path):
    server = debian.unpacked(cache, "nats-server") / "usr/sbin/nats-server"
    link.sensor.start(server, "--jetstream", "--store_dir", tmp_path, "--addr", "127.0.0.1")
    bus = "fleet: {bus: nats://127.0.0.1:4222}"
    machine.shell(f"printf '{bus}\\noutputs: {{metrics: 127.0.0.1:9465}}' >/etc/idsd/detector.yaml")
    machine.shell("cp /checkout/systemd/idsd-detector.service /etc/systemd/system")
    machine.shell("systemctl enable --now idsd-detector")
    assert machine.shell("systemd-analyze verify idsd-detector.service") == ""
    machine.shell("systemd-analyze security --threshold=20 idsd-detector")
    machine.shell(f"echo '{bus}' >>{SETTINGS}; systemctl restart idsd")
    scan(link)
    listing = "idsd alerts list --state /var/lib/idsd-detector"
    eventually(lambda: link.peer.address in machine.shell(listing))
    machine.shell(f"cat /root/good >{SETTINGS}; systemctl restart idsd")


def test_a_failed_build_leaves_the_service_alone(machine):
    pid = machine.unit("MainPID")
    machine.shell(f"{OFFLINE} IDSD_WHEEL=/none /checkout/systemd/install.sh", status=1)
    assert machine.unit("MainPID") == pid
    assert len(machine.shell("ls -d /opt/idsd/release-*").split()) == 1


def test_a_release_that_does_not_start_is_rolled_back(machine):
    release = machine.shell("readlink /opt/idsd/current")
    machine.shell("cp -r /checkout /root/broken")
    machine.shell("sed -i 's/idsd run/idsd rum/' /root/broken/systemd/idsd.service")
    report = machine.shell(UPGRADE.replace("/checkout", "/root/broken"), status=1)
    assert "the previous one is back" in report
    assert machine.shell("ls -d /opt/idsd/release-*") == release
    assert machine.unit("ActiveState") == "active"


def test_an_upgrade_keeps_settings_and_incidents(machine, link):
    release = machine.shell("readlink /opt/idsd/current")
    machine.shell(f"echo '# mine' >>{SETTINGS}; {UPGRADE}")
    detector = machine.shell("systemctl show --value --property MainPID idsd-detector")
    assert machine.shell("readlink /opt/idsd/current") in machine.shell(
        f"cat /proc/{detector}/maps"
    )
    assert machine.shell("ls -d /opt/idsd/release-*") != release
    assert machine.unit("ActiveState") == "active"
    assert machine.shell(f"tail -1 {SETTINGS}") == "# mine"
    assert link.peer.address in machine.shell("idsd alerts list")


def test_uninstalling_keeps_the_data_and_purging_leaves_nothing(machine):
    traces = (
        "find /etc /opt /usr/local /var/lib /var/log -name 'idsd*' -prune; grep ^idsd /etc/group"
    )
    machine.shell("systemctl stop idsd")
    assert machine.unit("Result") == "success"

    machine.shell("systemctl start idsd; /checkout/systemd/uninstall.sh")
    assert machine.unit("LoadState") == "not-found"
    *folders, _group = machine.shell(traces).split()
    assert sorted(folders) == [
        "/etc/idsd",
        "/var/lib/idsd",
        "/var/lib/idsd-detector",
        "/var/log/idsd",
    ]

    machine.shell("/checkout/systemd/uninstall.sh --purge")
    assert machine.shell(traces, status=1) == ""
