"""Forged ARP and neighbour advertisements, rogue DHCP servers and routers, and poisoned names."""

import numpy as np
from numpy.typing import NDArray

from idsd.attacks.judges import Columns, Rule
from idsd.attacks.kind import Family, Grouping, Kind, MarkScope, Technique
from idsd.attacks.severity import HIGH
from idsd.attacks.summary import Summary, counted
from idsd.common.addresses import to_address
from idsd.flows.observation import NameSource, Topic, name_of

# Of a fading count: three claims within 8 s reach it, as does one every 10 s.
REPEATED_CLAIMS = 2.3
MANY_RIVALS = 2.5  # three hosts; an address that is duplicated by mistake has one rival
REPEATED_TAKEOVERS = 2.5  # a failover takes an address once, and perhaps once more back
CREDENTIAL_ACCESS = ("TA0006", "Credential Access")
POISONING = Technique("T1557.001", "LLMNR/NBT-NS Poisoning and SMB Relay", *CREDENTIAL_ACCESS)
PROTOCOLS = {NameSource.llmnr: "LLMNR", NameSource.netbios: "NetBIOS", NameSource.mdns: "mDNS"}


def is_spoofing(rows: Columns) -> NDArray[np.bool_]:
    """Teamed adapters share an address too, but are not flagged, since neither has another."""
    is_foreign = (rows["other_owner"] > 0) | (rows["other_address"] > 0)
    insists = (rows["unasked_claims"] >= REPEATED_CLAIMS) & is_foreign
    retakes = (rows["owner_changes"] >= REPEATED_TAKEOVERS) & (rows["other_address"] > 0)
    rivals = (rows["rival_owners"] >= MANY_RIVALS) | (rows["rival_offer"] > 0)
    return insists | retakes | rivals | (rows["foreign_names"] > 0)


def sentence(spoofing: Summary) -> str:
    row, mac = spoofing.typical.observation, mac_of(spoofing.typical.observation["src_mac"])
    is_known = not to_address(spoofing.typical.source).is_unspecified
    who = f"{spoofing.attacker} [{mac}]" if is_known else f"The host with MAC address {mac}"
    times = f"{counted(spoofing.counts.alarms, 'time')} in {spoofing.span}"
    if row["topic"] == Topic.local_answer:
        protocol, names = (
            PROTOCOLS.get(row["name_source"]),
            round(spoofing.typical["foreign_names"]),
        )
        others = f", and answers for {counted(names - 1, 'other name')} too" * (names > 1)
        return f'{who} claimed the name "{name_of(row)}" by {protocol} to {spoofing.target}{others}'
    rival = f"{spoofing.target} [{mac_of(row['dst_mac'])}], which was heard first"
    if row["topic"] == Topic.dhcp_offer:
        return f"{who} offered another router or DNS server by DHCP than {rival}, {times}"
    if row["topic"] == Topic.router_offer:
        return f"{who} advertised itself as an IPv6 router against {rival}, {times}"
    if not spoofing.typical["other_address"] and row["dst_mac"].any():
        # Neither has a second address, so the traffic does not show which one is the owner.
        both = f"The hosts with MAC addresses {mac} and {mac_of(row['dst_mac'])}"
        return f"{both} both claim the address {spoofing.target}; the first insisted {times}"
    owner = f", which belongs to {mac_of(row['dst_mac'])}" * bool(row["dst_mac"].any())
    others = f", and {counted(spoofing.counts.targets - 1, 'other')}" * (
        spoofing.counts.targets > 1
    )
    return f"{who} claimed the address {spoofing.target}{owner}{others}, {times}"


def mac_of(packed: NDArray[np.uint8]) -> str:
    return packed.tobytes().hex(":")


SPOOFING = Kind(
    name="spoofing",
    meaning="A host claims another's address or name, or rivals the DHCP server or IPv6 router.",
    advice="Find the MAC addresses on the switch, and disconnect the one that is wrong.",
    signature="Forged neighbour",
    signature_id=1_900_310,
    category="Potentially Bad Traffic",
    technique=Technique("T1557", "Adversary-in-the-Middle", *CREDENTIAL_ACCESS),
    choose_technique=lambda spoofing: POISONING if spoofing.typical["foreign_names"] else None,
    sentence=sentence,
    severity=lambda spoofing: HIGH,
    mark=MarkScope(amounts=()),
    rule=Rule(
        holds=is_spoofing,
        reasons=dict.fromkeys(
            (
                "foreign_names",
                "rival_offer",
                "unasked_claims",
                "owner_changes",
                "rival_owners",
                "other_owner",
                "other_address",
            ),
            0,
        ),
    ),
)

NEIGHBOURS = Family(
    name="neighbours",
    attack_class="r2l",
    grouping=Grouping(
        owner="source", split_by="src_mac", alarms=1, within_seconds=300, pause_seconds=3600
    ),
    kinds=(SPOOFING,),
    subject=lambda sample: mac_of(sample.observation["src_mac"]),
)
