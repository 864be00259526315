from typing import Annotated, Literal

import msgspec
from msgspec import Meta


class CaptureSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """How interfaces are read."""

    filter: Annotated[
        str, Meta(description="A BPF filter in tcpdump's syntax. Empty captures everything.")
    ] = ""
    promiscuous: Annotated[
        bool, Meta(description="Also take frames meant for other hosts, as a mirror port needs.")
    ] = True
    ring_megabytes: Annotated[
        int,
        Meta(description="Kernel memory, per interface, in which frames wait.", ge=1, le=2047),
    ] = 64
    backend: Annotated[
        Literal["auto", "af_packet", "scapy"],
        Meta(description="auto takes af_packet on Linux, and the far slower scapy elsewhere."),
    ] = "auto"
