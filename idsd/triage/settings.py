"""What an operator can tell triage, and the thresholds at which alarms become an incident."""

from datetime import date
from ipaddress import ip_address, ip_network
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, Struct, field

T = TypeVar("T")
AttackClass = Literal["probe", "dos", "r2l", "u2r", "anomaly"]
Port = Annotated[int, Meta(ge=0, le=65535)]

PRIVATE_NETWORKS = (
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "127.0.0.0/8"),
    *("fc00::/7", "fe80::/10", "::1/128"),
)


class Threshold(Struct, frozen=True, kw_only=True):
    """Alarms open an incident when they reach one of these amounts. An amount of 0 is unused."""

    connections: int = 0
    probes: int = 0  # distinct pairs of host and port
    packets: int = 0
    failed_logins: int = 0
    within_seconds: float  # alarms count for at least this long, and at most twice as long
    pause_seconds: float  # the incident ends after so long without an alarm
    crowd: int = 0  # so many would-be incidents at once become a single one


THRESHOLDS = {
    "probe": Threshold(probes=3, within_seconds=300, pause_seconds=900, crowd=10),
    "dos": Threshold(connections=50, packets=500, within_seconds=20, pause_seconds=300, crowd=10),
    "r2l": Threshold(
        connections=3, failed_logins=3, within_seconds=300, pause_seconds=900, crowd=10
    ),
    "u2r": Threshold(connections=1, within_seconds=300, pause_seconds=900),
    "anomaly": Threshold(connections=5, within_seconds=300, pause_seconds=900),
}


def as_tuple(value: T | tuple[T, ...]) -> tuple[T, ...]:
    return value if isinstance(value, tuple) else (value,)


class Rule(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Suppresses the alarms that match all of its conditions."""

    reason: Annotated[str, Meta(description="Why this traffic is expected.", min_length=1)]
    kdd_class: Annotated[
        AttackClass | tuple[AttackClass, ...], Meta(description="One class or several.")
    ] = field(default=(), name="class")
    source: Annotated[
        str | tuple[str, ...], Meta(description="The attacker's addresses or networks.")
    ] = ()
    target: Annotated[
        str | tuple[str, ...], Meta(description="The target's addresses or networks.")
    ] = ()
    port: Annotated[Port | tuple[Port, ...], Meta(description="The target's ports.")] = ()
    expires: Annotated[
        date | None, Meta(description="The last day (UTC) on which the rule holds.")
    ] = None

    def __post_init__(self) -> None:
        if not (self.kdd_class or self.source or self.target) and self.port == ():
            raise ValueError("a rule needs a class, source, target or port")
        for network in as_tuple(self.source) + as_tuple(self.target):
            ip_network(network)


class TriageSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    home_networks: Annotated[
        tuple[str, ...],
        Meta(description="Your own networks. An attack from inside them ranks higher."),
    ] = PRIVATE_NETWORKS
    host_names: Annotated[
        dict[str, str], Meta(description="Names to show beside addresses, by address.")
    ] = {}
    suppress: Annotated[
        tuple[Rule, ...], Meta(description="Rules for traffic that is expected.", max_length=1000)
    ] = ()
    max_open_incidents: Annotated[
        int, Meta(description="Incidents of each class that can be open at once.", ge=1, le=4000)
    ] = 1000

    def __post_init__(self) -> None:
        for network in self.home_networks:
            ip_network(network)
        for address in self.host_names:
            ip_address(address)
