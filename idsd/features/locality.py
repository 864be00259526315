"""Says which ends of an observation are home hosts or groups, so that later stages need not ask."""

from ipaddress import ip_network

import cython
import numpy as np
from cython.cimports.idsd.common.address import Address, is_group, load_address, same_address
from cython.cimports.idsd.features.ahead import prefetch_later_ends
from cython.cimports.idsd.features.locality import ByteColumns
from cython.cimports.idsd.flows.observation import LOCAL_ORIGINATOR, LOCAL_RESPONDER, Observations

from idsd.common.addresses import pack_address
from idsd.common.home import Home
from idsd.common.table import TableUse
from idsd.features.columns import Values


class Locality:
    def __init__(self) -> None:
        self.set_home(Home())

    def set_home(self, home: Home) -> None:
        packed = b"".join(
            pack_address(str(each.network_address)) + each.netmask.packed.rjust(16, b"\xff")
            for each in map(ip_network, home.networks)
        )
        self.networks = np.frombuffer(packed, ">u8").astype(np.ulonglong)
        self.trusts_feed = home.trusts_feed

    def tables(self) -> dict[str, TableUse]:
        return {}

    def measure(self, rows: Observations) -> Values:
        columns = np.empty((3, len(rows)), np.uint8)
        out: ByteColumns = columns
        at: cython.Py_ssize_t
        with cython.nogil:
            for at in range(len(rows)):
                prefetch_later_ends(cython.address(rows[at]))
                src, dst = load_address(rows[at].src), load_address(rows[at].dst)
                local: cython.int = rows[at].local if self.trusts_feed else 0
                local |= LOCAL_ORIGINATOR * self.is_home(src)
                rows[at].local = local | LOCAL_RESPONDER * self.is_home(dst)
                out[0, at], out[1, at] = is_group(src), is_group(dst)
                out[2, at] = same_address(src, dst)
        names = ("src_is_group", "dst_is_group", "same_address")
        return dict(zip(names, columns.view(np.bool_), strict=True))

    def is_home(self, address: Address) -> cython.int:
        at: cython.Py_ssize_t
        for at in range(0, len(self.networks), 4):
            if (
                address.low & self.networks[at + 3] == self.networks[at + 1]
                and address.high & self.networks[at + 2] == self.networks[at]
            ):
                return True
        return False
