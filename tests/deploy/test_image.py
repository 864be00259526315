import pytest

from tests.deploy.image import Container, build
from tests.deploy.support import (
    alerts_in,
    classes_from,
    compose_service,
    eventually,
    run,
    scan,
)
from tests.namespaces import link  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.needs("root", "debootstrap", "git", "ip", "nmap")]


@pytest.fixture(scope="module")
def image(cache, checkout, tmp_path_factory):
    storage = tmp_path_factory.mktemp("images")
    yield build(cache, checkout, storage)
    run("rm", "-rf", "--one-file-system", storage)


@pytest.fixture
def start(image, link, tmp_path):  # noqa: F811
    containers = []

    def start(*arguments, **options):
        containers.append(Container(image, tmp_path, link.sensor, arguments, **options))
        return containers[-1]

    yield start
    for container in containers:
        container.remove()


def test_the_image_has_a_user_and_no_compiler(image):
    assert not image.settings["User"].startswith("0")
    programs = {path.name for path in image.root.glob("*/bin/*")}
    assert "python3" in programs
    assert not programs & {"cc", "gcc", "as", "ld", "make"}


def test_it_replays_the_example_without_any_capability(start):
    container = start("replay", "/usr/share/idsd/demo.pcap.gz", "--format=json", capabilities=[])
    assert alerts_in(container.finish())


def test_a_capture_without_net_raw_names_the_capability(start):
    assert "NET_RAW" in start("run", "-i", "sensor0", capabilities=[]).finish(status=1)


def test_the_compose_service_detects_a_scan_and_stops_cleanly(image, start, link):  # noqa: F811
    *command, _interface = compose_service("idsd")["command"]
    container = start(*command, link.sensor.interface, "--format=json")
    _, *health_check = image.settings["Healthcheck"]["Test"]
    eventually(lambda: container.exec(*health_check, status=None) == "")
    container.exec(*health_check)
    assert "Uid:\t10001" in container.exec("cat", "/proc/1/status")

    scan(link)
    eventually(
        lambda: "probe" in classes_from(link.peer.address, alerts_in(container.log.read_text()))
    )
    assert link.peer.address in container.exec("idsd", "alerts", "list")
    container.exec("idsd", "check")

    container.signal("TERM")
    container.finish()


def test_the_health_check_fails_without_a_sensor(image, start):
    container = start("replay", "/usr/share/idsd/demo.pcap.gz", "--speed=1")
    eventually(lambda: container.exec("true", status=None) == "")
    _, *health_check = image.settings["Healthcheck"]["Test"]
    assert "Connection refused" in container.exec(*health_check, status=1)
