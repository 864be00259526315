"""Serves /metrics and /healthz from the latest figures that the working loop published.

A scrape reads one finished snapshot and takes no lock, so a stalled one holds up nothing.
"""

import contextlib
import math
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.core import Metric as Family
from prometheus_client.registry import Collector

from idsd.common.errors import IdsdError
from idsd.outputs.addresses import parse_listen_address
from idsd.outputs.metrics import METRICS, Histogram, Snapshot

MAX_CLIENTS = 32
CLIENT_SECONDS = 10.0
HEALTHY_SECONDS = 15.0
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


@dataclass(eq=False)
class _Published(Collector):
    snapshot: Snapshot
    at: float

    @property
    def is_stalled(self) -> bool:
        return time.monotonic() - self.at > HEALTHY_SECONDS

    def collect(self) -> Iterator[Family]:
        snapshot = self.snapshot | {"idsd_stalled": self.is_stalled}
        for metric in METRICS:
            value = snapshot.get(metric.name, {})
            if isinstance(value, Histogram):
                yield HistogramMetricFamily(
                    metric.name, metric.meaning, buckets=value.cumulative(), sum_value=value.total
                )
                continue
            kind = CounterMetricFamily if metric.kind == "counter" else GaugeMetricFamily
            family = kind(metric.name, metric.meaning, labels=metric.labels)
            series = value if isinstance(value, Mapping) else {(): value}
            for labels, number in series.items():
                family.add_metric([labels] if isinstance(labels, str) else labels, number)
            if series:
                yield family


class MetricsServer:
    """Listens from the constructor on, and answers once `thread` is started."""

    def __init__(self, address: str) -> None:
        self._listener = _listen(address)
        self._published = _Published({}, -math.inf)
        self._registry = CollectorRegistry(auto_describe=False)
        self._registry.register(self._published)
        ProcessCollector(registry=self._registry)
        self._clients: dict[socket.socket, None] = {}  # oldest first
        self._closed = False
        self.thread = threading.Thread(target=self._accept, name="metrics", daemon=True)

    def publish(self, snapshot: Snapshot) -> None:
        self._published.snapshot, self._published.at = snapshot, time.monotonic()

    def answer(self, path: str) -> tuple[HTTPStatus, bytes]:
        if path in ("/", "/metrics"):
            return HTTPStatus.OK, generate_latest(self._registry)
        if path != "/healthz":
            return HTTPStatus.NOT_FOUND, b"try /metrics or /healthz\n"
        if self._published.is_stalled:
            return HTTPStatus.SERVICE_UNAVAILABLE, b"the working loop is stalled\n"
        return HTTPStatus.OK, b"ok\n"

    def close(self) -> None:
        self._closed = True
        _hang_up(self._listener)
        self._listener.close()

    def _accept(self) -> None:
        while not self._closed:
            try:
                client, peer = self._listener.accept()
            except OSError:
                time.sleep(0.1)  # out of descriptors, or closing
                continue
            # Closes the oldest, so that stalled clients cannot lock out a working one.
            for stalled in list(self._clients)[: -MAX_CLIENTS + 1]:
                _hang_up(stalled)
            self._clients[client] = None
            threading.Thread(target=self._serve, args=(client, peer), daemon=True).start()

    def _serve(self, client: socket.socket, peer: Any) -> None:
        try:
            with client, contextlib.suppress(OSError):
                _Handler(client, peer, self)  # type: ignore[arg-type]
        finally:
            del self._clients[client]


class _Handler(BaseHTTPRequestHandler):
    server: MetricsServer  # type: ignore[assignment]
    timeout = CLIENT_SECONDS
    server_version, sys_version = "idsd", ""

    def do_GET(self) -> None:
        status, body = self.server.answer(self.path.partition("?")[0])
        self.send_response(status)
        self.send_header("Content-Type", CONTENT_TYPE)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged: one comes every few seconds, for months."""


def _listen(address: str) -> socket.socket:
    host, port = parse_listen_address(address)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise IdsdError(
            f"cannot serve metrics on {address}: {reason}; "
            "choose another address with --metrics HOST:PORT, or give --metrics off"
        ) from error


def _hang_up(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
