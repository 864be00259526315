"""Wireshark's reading of an incident's packets, as lines of text."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from typing import Any

from idsd.common.errors import IdsdError
from idsd.store.evidence import from_pcap, to_pcap

DISSECTED_PACKETS = 20
MAX_FIELDS, FEW_FIELDS = 30, 5  # shown of a layer of the first packet, and of a later one
HEADER_LAYERS = ("ip", "ipv6", "tcp", "udp")
PDML_PACKET = re.compile(rb"<packet>.*?</packet>", re.DOTALL)
BIT_FIELD = re.compile(r"[.01 ]+ = ")  # repeats what the line of its flags says


def dissect(pcap: bytes) -> list[str]:
    """The first packet in full, and the next few in brief. The lines may hold text from them."""
    try:
        from pyshark.tshark.output_parser import tshark_xml  # an extra, and slow to import
    except ImportError as error:
        raise IdsdError(
            "--packets needs pyshark and tshark: run `pip install pyshark` and "
            "`apt install tshark`, or save the packets with --pcap FILE"
        ) from error
    if not shutil.which("tshark"):
        raise IdsdError(
            "--packets needs tshark: run `apt install tshark`, or save the packets with --pcap FILE"
        )
    packets = list(from_pcap(pcap))
    # pyshark's own captures race asyncio for tshark's exit status, and then report a crash.
    first = to_pcap(packets[:DISSECTED_PACKETS])
    done = subprocess.run(["tshark", "-nr-", "-Tpdml"], input=first, capture_output=True)
    if done.returncode:
        raise IdsdError("tshark failed on these packets: save them with --pcap FILE")
    dissected = map(tshark_xml.packet_from_xml_packet, PDML_PACKET.findall(done.stdout))
    lines = [line for packet in dissected for line in _lines(packet)]
    if (more := len(packets) - DISSECTED_PACKETS) > 0:
        lines.append(f"{more} more packets are kept; --pcap FILE saves them all")
    return lines


def _lines(packet: Any) -> Iterator[str]:
    layers = {layer.layer_name: layer for layer in packet.layers if layer.layer_name != "raw"}
    facts = [f"+{float(packet.frame_info.time_relative):.3f} s", f"{packet.length} bytes"]
    if network := layers.get("ip") or layers.get("ipv6"):
        facts.append(f"{network.get('src')} -> {network.get('dst')}")
    if transport := layers.get("tcp") or layers.get("udp"):
        flags = transport.get_field("flags")
        ports = f"{transport.get('srcport')} -> {transport.get('dstport')}"
        shown = f"{transport.layer_name.upper()} {ports}"
        facts.append(f"{shown} {flags.showname_value.partition(' ')[2]}" if flags else shown)
    yield f"Packet {packet.number}: {', '.join(facts)}"
    is_first = packet.number == "1"
    for name, layer in layers.items():
        if is_first or name not in HEADER_LAYERS:
            yield f"  {name.upper()}"
            fields = [field.strip() for field in layer._get_all_field_lines()]  # str() adds colours
            fields = [field for field in fields if not BIT_FIELD.match(field)]
            yield from (
                f"    {field}" for field in fields[: MAX_FIELDS if is_first else FEW_FIELDS]
            )
