"""Works out an incident's kind and participants from its signature and sample connections."""

from socket import IPPROTO_ICMP, IPPROTO_ICMPV6

import msgspec

from idsd.attacks.registry import GENERIC_KINDS, KINDS
from idsd.common.addresses import Networks, pack_address
from idsd.common.home import PRIVATE_NETWORKS
from idsd.triage.alerts import Flow, Incident, Participants
from idsd.triage.marks import subnet_of

KIND_OF_SIGNATURE = {kind.signature_id: kind for kind in KINDS}
PRIVATE = Networks(PRIVATE_NETWORKS)


def completed(incident: Incident) -> Incident:
    """Version 1 kept no kind, and of the participants only those in its sample connections."""
    flows = (incident.flow, *incident.samples)
    sources = dict.fromkeys([incident.attacker.address, *(flow.src for flow in flows)])
    targets = dict.fromkeys([incident.target.address, *(flow.dst for flow in flows)])
    participants = Participants(
        sources=tuple(sources),
        targets=tuple(targets),
        ports=tuple(dict.fromkeys(map(_port, flows))),
        home=(
            *_home(list(sources), incident.direction in ("internal", "outbound")),
            *_home(list(targets), incident.direction in ("internal", "inbound")),
        ),
    )
    kind = KIND_OF_SIGNATURE.get(incident.signature_id) or GENERIC_KINDS[incident.kdd_class]
    return msgspec.structs.replace(incident, kind=kind.name, participants=participants)


def _port(flow: Flow) -> int:
    is_icmp = flow.protocol in (IPPROTO_ICMP, IPPROTO_ICMPV6)
    return flow.protocol << 16 | (flow.src_port if is_icmp else flow.dst_port)


def _home(hosts: list[str], is_first_home: bool) -> list[str]:
    """Only the first is known to be at home or not. The others are judged by their addresses."""
    if not is_first_home:
        return []
    return hosts[:1] + [
        host
        for host in hosts[1:]
        if pack_address(host) in PRIVATE or subnet_of(host) == subnet_of(hosts[0])
    ]
