"""The two common syslog servers frame TCP differently, and each must log whole alerts."""

import pytest

from tests.deploy.debian import unpacked
from tests.deploy.support import ROOT, eventually
from tests.namespaces import link  # noqa: F401
from tests.outputs.samples import pairs

pytestmark = pytest.mark.needs("root", "ip", "apt-get", "rsyslogd")

PORTS = {"rsyslog": 514, "syslog-ng network()": 515, "syslog-ng syslog()": 516}
RSYSLOG = """
module(load="imtcp")
input(type="imtcp" address="127.0.0.1" port="514")
action(type="omfile" file="{folder}/514")
"""
# Unpacked with its libraries, since installing it would remove rsyslog.
SYSLOG_NG_PACKAGES = (
    "syslog-ng-core",
    "libivykis0",
    "libjson-c5",
    "libnet1",
    "libpcre3",
    "libwrap0",
)
SYSLOG_NG = """
@version: 3.38
log {{ source {{ network(ip(127.0.0.1) port(515)); }}; destination {{ file("{folder}/515"); }}; }};
log {{ source {{ syslog(ip(127.0.0.1) port(516)); }}; destination {{ file("{folder}/516"); }}; }};
"""


def start_servers(host, cache, folder):
    (folder / "rsyslog.conf").write_text(RSYSLOG.format(folder=folder))
    host.start("rsyslogd", "-n", "-f", folder / "rsyslog.conf", "-i", folder / "rsyslog.pid")

    root = unpacked(cache, *SYSLOG_NG_PACKAGES)
    libraries = root / "usr/lib/syslog-ng"
    search_path = ":".join(map(str, [libraries, *root.glob("**/lib/*-linux-gnu")]))
    (folder / "ng.conf").write_text(SYSLOG_NG.format(folder=folder))
    host.start(
        *("env", f"LD_LIBRARY_PATH={search_path}", root / "usr/sbin/syslog-ng", "--foreground"),
        *(f"--module-path={libraries}/3.38", "--no-caps", f"--cfgfile={folder}/ng.conf"),
        *(f"--{name}={folder}/ng.{name}" for name in ("persist-file", "pidfile", "control")),
    )
    eventually(lambda: len(host.run("ss", "-Hlnt").stdout.splitlines()) == len(PORTS))


def test_each_alert_over_tcp_is_one_line(link, cache, tmp_path, idsd_path):  # noqa: F811
    start_servers(link.sensor, cache, tmp_path)
    for server, port in PORTS.items():
        options = ("--format=json", f"--syslog=tcp://127.0.0.1:{port}")
        replay = link.sensor.run(idsd_path, "replay", ROOT / "examples/demo.pcap.gz", *options)
        count, log = replay.stdout.count('"event_type":"alert"'), tmp_path / str(port)
        eventually(lambda: log.read_text().count("incident=") == count)  # noqa: B023
        lines = log.read_text().splitlines()
        assert len(lines) == count > 1, server
        assert all({"incident", "msg", "sensor"} <= pairs(line).keys() for line in lines), server
        assert "#012" not in log.read_text(), server
