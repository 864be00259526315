import time

import numpy as np
import pytest

from idsd.common.errors import IdsdError
from idsd.fleet import publisher
from idsd.fleet.batches import decode
from idsd.fleet.bus import Bus
from idsd.fleet.publisher import Progress, Publisher
from idsd.fleet.settings import FleetSettings
from idsd.flows.observation import OBSERVATION
from tests.fleet.support import free_ports, wait_for
from tests.packets import START


@pytest.mark.needs("nats-server")
def test_the_spool_outlasts_the_bus_and_counts_what_it_drops(start_server, monkeypatch):
    monkeypatch.setattr(publisher, "SEND_SECONDS", 0)
    (port,) = free_ports(1)
    settings = FleetSettings(bus=f"nats://127.0.0.1:{port}")
    sensor = Publisher(Bus(settings), "a", 5000, is_live=True)
    sensor.thread.start()
    for second in range(100):
        rows = np.zeros(3, OBSERVATION)
        rows["clock"] = START + second
        sensor.add(rows)
        sensor.send(Progress(START + second))
        assert sensor.spooled_bytes <= 5000
    wait_for(lambda: sensor.fault)
    start_server(port=port)
    sensor.close(time.monotonic() + 20)
    assert sensor.lost_rows + sensor.published_rows == 300
    assert min(sensor.lost_rows, sensor.published_rows) > 30

    bus = Bus(settings)
    kept = [decode(each.content) for each in wait_for(lambda: bus.read(1))]
    bus.close()
    assert [each.rows_before for each in kept] == [*range(sensor.lost_rows, 300, 3)]


def test_a_bus_off_loopback_needs_credentials_unless_the_operator_says_otherwise():
    """Making a `Bus` connects to nothing."""
    with pytest.raises(IdsdError, match="needs TLS and credentials"):
        Bus(FleetSettings(bus="nats://bus.invalid"))
    Bus(FleetSettings(bus="nats://bus.invalid", allow_insecure=True)).close()
    bus = Bus(FleetSettings(bus="nats://idsd:s3cret@bus.invalid"))
    bus.close()
    assert bus.name == "nats://bus.invalid:4222"


@pytest.mark.parametrize("url", ["http://a:s3cret@b", "nats://a:s3cret", "nats://a:s3cret/x@b"])
def test_a_refused_address_is_not_repeated(url, idsd, tmp_path):
    (tmp_path / "idsd.yaml").write_text(f"fleet:\n  bus: {url}")
    for option, status in ((("--bus", url), 2), (("--config", tmp_path / "idsd.yaml"), 1)):
        said = idsd("detect", "--drain", *option, status=status).stderr
        assert "nats://HOST:PORT" in said and "s3cret" not in said
