"""A syslog server that is down, slow or restarted, through the real sink and real sockets."""

import socket
import threading
import time

import pytest

from idsd.outputs.delivery import Delivery, Sink
from idsd.outputs.syslog import SyslogSink
from tests.outputs.samples import free_port, make_alert, pairs, wait_for


class Server:
    def __init__(self, scheme, folder):
        self.scheme = scheme
        self.path = folder / "log"
        self.address = str(self.path) if scheme == "unix" else ("127.0.0.1", free_port())
        place = self.address if scheme == "unix" else f"127.0.0.1:{self.address[1]}"
        self.url = f"{scheme}://{place}"
        self.socket = self.stream = None

    def start(self):
        family = socket.AF_UNIX if self.scheme == "unix" else socket.AF_INET
        kind = socket.SOCK_STREAM if self.scheme == "tcp" else socket.SOCK_DGRAM
        self.socket = socket.socket(family, kind)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.settimeout(10)
        self.socket.bind(self.address)
        if self.scheme == "tcp":
            self.socket.listen()

    def stop(self):
        for opened in filter(None, (self.stream, self.socket)):
            opened.close()
        self.stream = None
        self.path.unlink(missing_ok=True)

    def receive(self, count):
        return [int(pairs(self._message().decode())["incident"]) for _ in range(count)]

    def _message(self):
        if self.scheme != "tcp":
            return self.socket.recv(2048)
        if self.stream is None:
            with self.socket.accept()[0] as connection:
                connection.settimeout(10)
                self.stream = connection.makefile("rb")
        length = b"".join(iter(lambda: self.stream.read(1) or b" ", b" "))
        return self.stream.read(int(length))


@pytest.fixture(params=["unix", "udp", "tcp"])
def server(request, tmp_path_factory):
    server = Server(request.param, tmp_path_factory.mktemp("s"))
    yield server
    server.stop()


def deliver_to(server, capacity=100):
    delivery = Delivery("syslog", SyslogSink(server.url, "daemon"), capacity)
    delivery.start()
    return delivery


def numbered(numbers):
    return [make_alert(id=str(number)) for number in numbers]


def test_alerts_wait_for_a_server_that_is_down_and_overflow_is_counted(server):
    delivery = deliver_to(server, capacity=5)
    delivery.send(numbered(range(8)))
    wait_for(lambda: not delivery.status().up)
    server.start()
    assert server.receive(5) == [0, 1, 2, 3, 4]
    delivery.close()
    status = delivery.status()
    assert (status.up, status.delivered, status.lost) == (True, 5, 3)
    assert status.failures > 0


@pytest.mark.parametrize("outage", [False, True])
def test_a_restart_loses_and_repeats_nothing(server, outage):
    server.start()
    delivery = deliver_to(server)
    delivery.send(numbered([0]))
    assert server.receive(1) == [0]
    wait_for(lambda: delivery.status().delivered)
    server.stop()
    if not outage:
        server.start()
    delivery.send(numbered([1, 2]))
    if outage:
        wait_for(lambda: delivery.status().failures)
        server.start()
    delivery.send(numbered([3]))
    assert server.receive(3) == [1, 2, 3]
    delivery.close()


@pytest.mark.parametrize("server", ["unix", "tcp"], indirect=True)
def test_a_slow_server_never_holds_up_the_sender(server):
    server.start()
    delivery = deliver_to(server, capacity=3000)
    alerts = numbered(range(3000))
    began = time.monotonic()
    delivery.send(alerts)
    assert time.monotonic() - began < 2
    time.sleep(0.5)
    assert delivery.status().waiting > 0
    assert server.receive(3000) == list(range(3000))
    delivery.close()
    assert delivery.status().lost == 0


@pytest.mark.parametrize("server", ["unix"], indirect=True)
def test_closing_keeps_its_deadline_and_counts_the_rest(server):
    server.start()
    delivery = deliver_to(server, capacity=3000)
    delivery.send(numbered(range(3000)))
    began = time.monotonic()
    delivery.close(began + 0.3)
    assert time.monotonic() - began < 3
    assert delivery.status().lost > 2000


@pytest.mark.parametrize("server", ["udp"], indirect=True)
def test_a_patient_sender_loses_nothing_to_a_small_queue(server):
    server.start()
    delivery = deliver_to(server, capacity=2)
    delivery.send(numbered(range(9)), wait=True)
    delivery.close()
    assert server.receive(9) == list(range(9))


def test_an_output_is_down_while_a_write_blocks(monkeypatch):
    monkeypatch.setattr("idsd.outputs.delivery.BLOCKED_SECONDS", 0.01)
    read = threading.Event()
    sink = Sink()
    sink.write = lambda alerts: read.wait() and len(alerts)
    delivery = Delivery("stdout", sink, 5)
    delivery.start()
    delivery.send(numbered([0]))
    wait_for(lambda: not delivery.status().up)
    read.set()
    delivery.close()
    assert (delivery.status().up, delivery.status().delivered) == (True, 1)
