"""Which hosts are the site's own. Severity, direction, marks and host profiles all ask here."""

from collections.abc import Sequence
from ipaddress import ip_network

import numpy as np
from numpy.typing import NDArray

from idsd.common.addresses import Networks, Words, pack_address

PRIVATE_NETWORKS = (
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "127.0.0.0/8"),
    *("fc00::/7", "fe80::/10", "::1/128"),
)


class Home:
    """The networks that the operator lists, and those alone.

    Without a list they are the private ranges, the sensor's own networks, and the hosts that the
    feed itself calls local, as a Zeek log does.
    """

    def __init__(self, listed: Sequence[str] | None = None, own: Sequence[str] = ()) -> None:
        self.trusts_feed = listed is None
        self.networks = (*PRIVATE_NETWORKS, *own) if listed is None else tuple(listed)
        self._networks = Networks(self.networks)

    def has(self, address: bytes, is_local: bool = False) -> bool:
        return (is_local and self.trusts_feed) or address in self._networks

    def match(self, high: Words, low: Words, is_local: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """`has` for arrays of addresses, each given as its two halves."""
        found = self._networks.match(high, low)
        return found | is_local if self.trusts_feed else found


def own_networks() -> tuple[str, ...]:
    """The networks beyond the private ranges in which this machine has an address."""
    import ifaddr

    found = {
        ip_network(
            (each.ip if isinstance(each.ip, str) else each.ip[0], each.network_prefix), False
        )
        for adapter in ifaddr.get_adapters()
        for each in adapter.ips
    }
    private = Networks(PRIVATE_NETWORKS)
    return tuple(
        sorted(str(n) for n in found if pack_address(str(n.network_address)) not in private)
    )
