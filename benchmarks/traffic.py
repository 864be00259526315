"""The benchmark's captures. `python -m benchmarks.traffic mixed > mixed.pcap` writes one."""

import sys
from collections.abc import Iterator
from functools import cache, partial
from ipaddress import IPv4Network
from random import Random

import click
import numpy as np

from benchmarks.conversations import ACK, MIX, SERVER, SYN, TCP, UDP
from benchmarks.frames import PACKET, PCAP_HEADER, Payloads, records

# The live test gives these networks to its two hosts.
CLIENTS, SERVERS = IPv4Network("10.0.0.0/10"), IPv4Network("10.128.0.0/10")
START = 1_700_000_000

CONVERSATIONS, PACKETS_PER_CONVERSATION, CONVERSATIONS_PER_SECOND = 100_000, 20, 1000
CLIENT_COUNT, SERVER_COUNT, RESOLVER_COUNT, SCRIPT_COUNT = 2000, 500, 2, 2000
SYNS, SYNS_PER_SECOND = 1_000_000, 50_000
TINY_CONVERSATIONS = 5

Round = tuple[np.ndarray, Payloads]  # packets, timed from 0


def mixed(scale: float, seed: int) -> Round:
    return _conversations(max(TINY_CONVERSATIONS, round(CONVERSATIONS * scale)), seed)


def tiny(scale: float, seed: int) -> Round:
    return _conversations(TINY_CONVERSATIONS, seed)


def flood(scale: float, seed: int, *, scattered: bool = False) -> Round:
    """SYNs from spoofed sources: to one web server, or scattered over random hosts and ports."""
    random = np.random.default_rng(seed)
    count = max(1, round(SYNS * scale))
    packets = np.zeros(count, PACKET)
    packets["time"] = np.arange(count) / SYNS_PER_SECOND
    packets["src"] = _hosts(CLIENTS, random, count)
    packets["src_port"] = random.integers(1024, 65536, count)
    packets["dst"] = _hosts(SERVERS, random, count) if scattered else int(SERVERS[80])
    packets["dst_port"] = random.integers(1, 65536, count) if scattered else 80
    packets["sequence"] = random.integers(2**32, size=count)
    packets["protocol"], packets["flags"] = TCP, SYN
    return packets, Payloads([b""])


KINDS = {"tiny": tiny, "mixed": mixed, "flood": flood, "scattered": partial(flood, scattered=True)}


def packet_count(kind: str, scale: float) -> int:
    return len(KINDS[kind](scale, 0)[0])


def capture(kind: str, scale: float = 1.0, rounds: int = 1) -> Iterator[bytes]:
    """A pcap, in pieces. Each further round is as long again, with new connections."""
    yield PCAP_HEADER
    start = float(START)
    for seed in range(rounds):
        packets, payloads = KINDS[kind](scale, seed)
        packets["time"] += start
        start = packets["time"][-1]
        yield from records(packets, payloads)


def _hosts(network: IPv4Network, random: np.random.Generator, count: int) -> np.ndarray:
    subnets = random.integers(network.num_addresses // 256, size=count)
    return int(network[0]) + 256 * subnets + random.integers(1, 255, count)


@cache
def _scripts() -> tuple[np.ndarray, np.ndarray, np.ndarray, Payloads]:
    """All scripts' steps as packets without hosts, who sends each, and each script's length."""
    random = Random(0)
    scripts = [MIX[n % len(MIX)](random) for n in range(SCRIPT_COUNT)]
    steps = [step for script in scripts for step in script.steps]
    lengths = np.array([len(script.steps) for script in scripts])
    packets = np.zeros(len(steps), PACKET)
    for name in ("flags", "sequence", "acknowledged"):
        packets[name] = [getattr(step, name) for step in steps]
    packets["payload"] = np.arange(len(steps))
    packets["protocol"] = np.repeat([script.protocol for script in scripts], lengths)
    packets["dst_port"] = np.repeat([script.port for script in scripts], lengths)
    from_server = np.array([step.sender == SERVER for step in steps])
    return packets, from_server, lengths, Payloads([step.payload for step in steps])


def _choose_scripts(count: int, lengths: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Swaps a few scripts for others of their kind, until the packets add up exactly."""
    chosen = random.integers(SCRIPT_COUNT // len(MIX), size=count) * len(MIX)
    chosen += np.arange(count) * 7 % len(MIX)
    excess = lengths[chosen].sum() - count * PACKETS_PER_CONVERSATION
    while excess:
        which = random.integers(count)
        other = (chosen[which] + len(MIX) * random.integers(SCRIPT_COUNT)) % SCRIPT_COUNT
        changed = excess + lengths[other] - lengths[chosen[which]]
        if abs(changed) < abs(excess):
            chosen[which], excess = other, changed
    return chosen


def _conversations(count: int, seed: int) -> Round:
    random = np.random.default_rng(seed)
    steps, step_from_server, script_lengths, payloads = _scripts()
    chosen = _choose_scripts(count, script_lengths, random)
    lengths = script_lengths[chosen]
    firsts = lengths.cumsum() - lengths

    def each(values: np.ndarray) -> np.ndarray:
        """One value for each conversation becomes one for each packet."""
        return np.repeat(values, lengths)

    script_firsts = script_lengths.cumsum() - script_lengths
    positions = np.arange(lengths.sum()) + each(script_firsts[chosen] - firsts)
    packets, from_server = steps.take(positions), step_from_server[positions]

    # The sensor is near the clients, so it is the server's turn that takes a round trip.
    waits = from_server & ~np.roll(from_server, 1)
    elapsed = np.where(waits, each(random.uniform(0.002, 0.04, count)), 0.0002).cumsum()
    starts = random.uniform(0, count / CONVERSATIONS_PER_SECOND, count)
    packets["time"] = elapsed + each(starts - elapsed[firsts])

    site = np.random.default_rng(0)
    clients, servers = _hosts(CLIENTS, site, CLIENT_COUNT), _hosts(SERVERS, site, SERVER_COUNT)
    turn, client = divmod(np.arange(count) + seed * count, CLIENT_COUNT)
    client = (client + turn) % CLIENT_COUNT  # or each client would keep to one protocol
    popular = (SERVER_COUNT * random.random(count) ** 3).astype(int)
    server = np.where(packets["protocol"] == UDP, each(popular % RESOLVER_COUNT), each(popular))
    packets["src"], packets["dst"] = each(clients[client]), servers[server]
    packets["src_port"] = each(32768 + (13 * client + 2 * turn) % 28000)
    for near, far in (("src", "dst"), ("src_port", "dst_port")):
        pair = packets[near][from_server], packets[far][from_server]
        packets[far][from_server], packets[near][from_server] = pair

    client_first, server_first = map(each, random.integers(2**32, size=(2, count), dtype=np.uint32))
    packets["sequence"] += np.where(from_server, server_first, client_first)
    packets["acknowledged"] += np.where(from_server, client_first, server_first)
    packets["acknowledged"][packets["flags"] & ACK == 0] = 0
    return packets.take(np.argsort(packets["time"], kind="stable")), payloads


@click.command(help="Writes one of the benchmark's captures to standard output.")
@click.argument("kind", type=click.Choice(list(KINDS)))
@click.option("--scale", type=click.FloatRange(0, min_open=True), default=1.0)
@click.option("--rounds", type=click.IntRange(1), default=1)
def main(kind: str, scale: float, rounds: int) -> None:
    sys.stdout.buffer.writelines(capture(kind, scale, rounds))


if __name__ == "__main__":
    main()
