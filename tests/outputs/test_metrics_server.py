import contextlib
import http.client
import socket

import pytest

from idsd.common.errors import IdsdError
from idsd.outputs import metrics_server
from idsd.outputs.metrics import Histogram
from tests.outputs.samples import free_port, series


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def server(port):
    with contextlib.closing(metrics_server.MetricsServer(f"127.0.0.1:{port}")) as server:
        server.thread.start()
        yield server


def get(port, path):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as client:
        client.request("GET", path)
        response = client.getresponse()
        return response.status, response.read().decode()


def test_values_labels_and_histograms(server, port):
    delays = Histogram()
    delays.observe(0.2)
    server.publish(
        {
            "idsd_frames_total": 7,
            "idsd_suppression_hits_total": {'a"} 1\nforged': 2},
            "idsd_detection_delay_seconds": delays,
        }
    )
    found = series(get(port, "/metrics")[1])
    assert found["idsd_frames_total"] == 7
    assert found['idsd_suppression_hits_total{rule="a\\"} 1\\nforged"}'] == 2
    assert found['idsd_detection_delay_seconds_bucket{le="0.1"}'] == 0
    assert found['idsd_detection_delay_seconds_bucket{le="0.25"}'] == 1


def test_stalled_scrapes_do_not_lock_out_a_working_one(server, port):
    with contextlib.ExitStack() as stack:
        for _ in range(2 * metrics_server.MAX_CLIENTS):
            stack.enter_context(socket.create_connection(("127.0.0.1", port))).send(b"GET /met")
        server.publish({"idsd_frames_total": 9})
        assert series(get(port, "/metrics")[1])["idsd_frames_total"] == 9


def test_health_follows_the_working_loop(server, port, monkeypatch):
    server.publish({})
    assert get(port, "/healthz")[0] == 200
    monkeypatch.setattr(metrics_server, "HEALTHY_SECONDS", 0)
    assert get(port, "/healthz")[0] == 503
    assert series(get(port, "/metrics")[1])["idsd_stalled"] == 1


def test_a_busy_port_names_cause_and_cure(server, port):
    with pytest.raises(IdsdError, match=f"{port}: Address already in use; .*--metrics"):
        metrics_server.MetricsServer(f"127.0.0.1:{port}")
