"""The output that Prometheus scrapes."""

import socket
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from idsd.common.errors import IdsdError
from idsd.outputs.addresses import parse_listen_address
from idsd.outputs.output import CheckResult, Option, Output

if TYPE_CHECKING:
    from idsd.outputs.metrics_server import MetricsServer


class MetricsOutput(Output, frozen=True, kw_only=True):
    name = "metrics"
    option = Option("HOST:PORT", "Serve Prometheus metrics at this address.")
    validate = staticmethod(parse_listen_address)

    metrics: Annotated[
        str, Meta(description="HOST:PORT at which to serve Prometheus metrics, or off.")
    ] = "127.0.0.1:9464"

    def open(self) -> "MetricsServer":
        from idsd.outputs.metrics_server import MetricsServer  # slow to import

        return MetricsServer(self.metrics)

    def check(self) -> CheckResult:
        try:
            self.open().close()
        except IdsdError:
            if not _is_idsd(self.metrics):
                raise
            return "warning", f"a running idsd serves {self.metrics}; a second needs another port"
        return "ok", f"{self.metrics} is free"


def _is_idsd(address: str) -> bool:
    with suppress(OSError), socket.create_connection(parse_listen_address(address), 2) as server:
        server.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        return b"Server: idsd" in server.recv(4096)
    return False
