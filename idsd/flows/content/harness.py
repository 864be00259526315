"""Feeds one connection to an Inspector from Python, for tests and the fuzzer."""

import cython
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.idsd.flows.content.findings import Findings
from cython.cimports.idsd.flows.content.inspector import DONE, Inspector


class Harness:
    """Holds what a flow would. Python sees `findings` as a dict."""

    slot: cython.int
    findings: Findings

    def __init__(self, inspector: Inspector, flow_id: int, server_port: int) -> None:
        self.inspector = inspector
        self.flow_id = flow_id
        self.server_port = server_port

    def feed(
        self,
        from_client: cython.bint,
        offset: cython.longlong,
        data: Bytes,
        length: cython.Py_ssize_t,
    ) -> None:
        if self.slot != DONE:
            self.inspector.feed(
                self.flow_id,
                cython.address(self.slot),
                cython.address(self.findings),
                self.server_port,
                from_client,
                offset,
                data,
                0,
                len(data),
                length,
            )

    def feed_datagram(
        self, from_client: cython.bint, data: Bytes, length: cython.Py_ssize_t
    ) -> None:
        self.inspector.feed_datagram(
            self.flow_id,
            cython.address(self.slot),
            cython.address(self.findings),
            self.server_port,
            from_client,
            data,
            0,
            len(data),
            length,
        )

    def close(self) -> None:
        self.inspector.close(self.flow_id, cython.address(self.slot), cython.address(self.findings))
