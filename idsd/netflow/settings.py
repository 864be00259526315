from ipaddress import ip_address, ip_network
from typing import Annotated

from msgspec import Meta, Struct

from idsd.common.addresses import host_and_port


def parse_collect_url(url: str) -> tuple[str, int]:
    scheme, _, rest = url.partition("://")
    if scheme == "udp" and (found := host_and_port(rest, None)):
        return found
    raise ValueError(f"{url!r} is not udp://HOST:PORT, such as udp://192.168.1.2:2055")


class ExportSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """How NetFlow and IPFIX are read."""

    exporters: Annotated[
        tuple[str, ...],
        Meta(description="Addresses or networks that may send records. If empty, the home ones."),
    ] = ()
    sampling_rates: Annotated[
        dict[str, Annotated[int, Meta(ge=1, le=1 << 22)]],
        Meta(description="By address, N for exporters that sample 1 in N and misstate or omit it."),
    ] = {}
    max_exporters: Annotated[
        int, Meta(description="Exporters remembered at once.", ge=1, le=10_000)
    ] = 256
    max_templates: Annotated[
        int, Meta(description="Templates remembered, of all exporters.", ge=16, le=100_000)
    ] = 8192

    def __post_init__(self) -> None:
        for network in self.exporters:
            ip_network(network)
        for address in self.sampling_rates:
            ip_address(address)
