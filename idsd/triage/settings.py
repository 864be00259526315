"""What an operator can tell triage."""

from datetime import date
from ipaddress import ip_address, ip_network
from typing import Annotated, TypeVar

from msgspec import Meta, Struct, field

from idsd.attacks.kind import AttackClass
from idsd.attacks.registry import FAMILY_OF, KIND_BY_NAME
from idsd.triage.filtering.domains import parse_domain

T = TypeVar("T")
Port = Annotated[int, Meta(ge=0, le=65535)]


def as_tuple(value: T | tuple[T, ...]) -> tuple[T, ...]:
    return value if isinstance(value, tuple) else (value,)


class Rule(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Suppresses the alarms that match all of its conditions."""

    reason: Annotated[str, Meta(description="Why this traffic is expected.", min_length=1)]
    kdd_class: Annotated[
        AttackClass | tuple[AttackClass, ...], Meta(description="One class or several.")
    ] = field(default=(), name="class")
    kind: Annotated[
        str | tuple[str, ...],
        Meta(description="One kind of attack or several, as alerts name them."),
    ] = ()
    source: Annotated[
        str | tuple[str, ...], Meta(description="The attacker's addresses or networks.")
    ] = ()
    target: Annotated[
        str | tuple[str, ...], Meta(description="The target's addresses or networks.")
    ] = ()
    domain: Annotated[
        str | tuple[str, ...],
        Meta(
            description="The domains that a home host calls or looks up, with all names under them."
        ),
    ] = ()
    port: Annotated[Port | tuple[Port, ...], Meta(description="The target's ports.")] = ()
    expires: Annotated[
        date | None, Meta(description="The last day (UTC) on which the rule holds.")
    ] = None

    def __post_init__(self) -> None:
        ends = self.source or self.target or self.domain
        if not (self.kdd_class or self.kind or ends) and self.port == ():
            raise ValueError("a rule needs a class, kind, source, target, domain or port")
        for domain in as_tuple(self.domain):
            parse_domain(domain)
        for kind in as_tuple(self.kind):
            if kind not in KIND_BY_NAME:
                raise ValueError(
                    f"{kind!r} is not a kind; the kinds are: {', '.join(KIND_BY_NAME)}"
                )
            own_class = FAMILY_OF[KIND_BY_NAME[kind]].attack_class
            if self.kdd_class and own_class not in as_tuple(self.kdd_class):
                raise ValueError(f"the kind {kind} has the class {own_class}, so it never matches")
        for network in as_tuple(self.source) + as_tuple(self.target):
            ip_network(network)


class TriageSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    home_networks: Annotated[
        tuple[str, ...] | None,
        Meta(
            description="Your own networks; an attack from inside them ranks higher. Unset: the "
            "private ranges, a live sensor's own networks, and hosts that a Zeek log calls local."
        ),
    ] = None
    host_names: Annotated[
        dict[str, str], Meta(description="Names to show beside addresses, by address.")
    ] = {}
    suppress: Annotated[
        tuple[Rule, ...], Meta(description="Rules for traffic that is expected.", max_length=1000)
    ] = ()
    max_open_incidents: Annotated[
        int,
        Meta(
            description="Incidents of each family of kinds that can be open at once.", ge=1, le=4000
        ),
    ] = 1000

    def __post_init__(self) -> None:
        for network in self.home_networks or ():
            ip_network(network)
        for address in self.host_names:
            ip_address(address)
