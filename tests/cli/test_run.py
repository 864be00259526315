import socket

import pytest

from tests.namespaces import link  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.needs("root", "ip", "setpriv")

QUIET = ("--syslog", "off", "--metrics", "off", "--state", "off")


@pytest.mark.parametrize(
    ("prefix", "options", "message"),
    [
        ((), (), "name one with -i"),
        ((), ("-i", "nope0"), "no interface 'nope0'"),
        (("setpriv", "--bounding-set", "-net_raw"), ("-i", "sensor0"), "CAP_NET_RAW"),
        ((), ("-i", "sensor0", "--metrics", "127.0.0.1:9000"), "already in use"),
        ((), ("-i", "sensor0", "--eve", "/nonexistent/eve.json"), "cannot write the EVE log"),
        ((), ("-i", "sensor0", "--config", "/nonexistent.yaml"), "cannot read the settings"),
    ],
)
def test_a_start_that_cannot_work_gets_one_line(link, idsd_path, prefix, options, message):
    with link.sensor.entered(), socket.create_server(("127.0.0.1", 9000)):
        done = link.sensor.run(*prefix, idsd_path, "run", *QUIET, *options, check=False)
    assert done.returncode == 1
    assert message in done.stderr
    assert done.stderr.count("\n") == 1


@pytest.mark.parametrize("command", ["run", "check"])
def test_a_log_folder_closed_to_the_daemons_user_is_refused(link, idsd_path, tmp_path, command):
    tmp_path.chmod(0o700)
    options = ("-i", "sensor0") * (command == "run") + ("--eve", tmp_path / "eve.json")
    done = link.sensor.run(idsd_path, command, *QUIET, *options, check=False)
    assert done.returncode == 1
    assert f"cannot write the EVE log {tmp_path}/eve.json as user " in done.stderr
    assert not list(tmp_path.iterdir())
