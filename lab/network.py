"""Lab hosts: network namespaces on one bridge, with routes to each other and to nothing else."""

import os
import shlex
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from ipaddress import ip_network
from pathlib import Path

from lab import delay
from lab.sandbox import CLONE_NEWNET, LabError, run, system_call

BRIDGE = "lab0"
START_SECONDS = 90


class Side(IntEnum):
    """Written into each host's MAC address, so that a frame tells which way it goes."""

    CLIENT = 1
    SERVER = 2


@dataclass
class Host:
    """One namespace. It owns all of `networks`, and so can play a crowd of machines."""

    number: int
    side: Side
    addresses: list[str]
    networks: list[str]
    ports: set[int] = field(default_factory=set)
    filtered: bool = False

    @property
    def address(self) -> str:
        return self.addresses[0]

    @property
    def v6(self) -> bool:
        return ":" in self.address

    @property
    def literal(self) -> str:
        """The address as a URL has it."""
        return f"[{self.address}]" if self.v6 else self.address

    @property
    def wildcard(self) -> str:
        return "::" if self.v6 else "0.0.0.0"

    @property
    def mac(self) -> str:
        return f"02:00:00:00:{self.side:02x}:{self.number:02x}"

    @property
    def next_hop(self) -> str:
        return f"fe80::{self.number}" if self.v6 else f"192.0.2.{self.number}"

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Moves this thread here. Sockets, threads and programs that it starts stay here."""
        with (
            Path("/proc/thread-self/ns/net").open() as before,
            Path(f"/run/netns/host{self.number}").open() as here,
        ):
            system_call("setns", here.fileno(), CLONE_NEWNET)
            try:
                yield
            finally:
                system_call("setns", before.fileno(), CLONE_NEWNET)

    def run(self, command: str, stdin: str = "", ok: Collection[int] = (0,), says: str = "") -> str:
        with self.entered():
            return run(command, stdin, ok, says)

    def spawn(self, work: Callable[[], object]) -> threading.Thread:
        thread = threading.Thread(target=work, daemon=True)
        with self.entered():
            thread.start()
        return thread

    def serve(self, command: str, port: int, protocol: str = "tcp") -> None:
        """Starts a server and waits for its port, without sending it a packet."""
        self.ports.add(port)
        with self.entered(), tempfile.TemporaryFile("w+") as log:
            server = subprocess.Popen(
                shlex.split(command), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
            # One server thread must keep up with hundreds of client threads.
            os.setpriority(os.PRIO_PROCESS, server.pid, -15)
            deadline = time.monotonic() + START_SECONDS
            while not _is_bound(port, protocol):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise LabError(f"{command} did not start: {log.read()[-600:]}")
                time.sleep(0.1)

    def start(self, command: str) -> "subprocess.Popen[bytes]":
        """Starts a program that has no port to wait for. What it says goes to the take's log."""
        with self.entered():
            return subprocess.Popen(shlex.split(command), stdin=subprocess.DEVNULL, stdout=2)

    def tune(self, setting: str, value: object) -> None:
        with self.entered():
            Path("/proc/sys/net", setting).write_text(str(value))

    def firewall(self, *rules: str) -> None:
        """Adds nftables rules for incoming packets, after those added before."""
        self.filtered = True
        chain = "\n".join(["type filter hook input priority 0", "iif lo accept", *rules])
        self.run("nft -f -", f"table inet lab {{\nchain input {{\n{chain}\n}}\n}}")

    def silence(self, but: Collection[str] = ()) -> None:
        """Makes this host's addresses look unused, except for those named."""
        version = "ip6" if self.v6 else "ip"
        self.firewall(f"{version} daddr != {{ {','.join(but)} }} drop" if but else "drop")


def _is_bound(port: int, protocol: str) -> bool:
    tables = (Path(f"/proc/thread-self/net/{protocol}{version}") for version in ("", "6"))
    rows = (line.split() for table in tables for line in table.read_text().splitlines()[1:])
    return any(row[1].endswith(f":{port:04X}") for row in rows)


class Network:
    """The bridge and its hosts. No host has a default route: only owned addresses are reached."""

    def __init__(self) -> None:
        if os.getpid() != 1 or run("ip route show table all"):
            raise LabError("a lab network is only built inside sandbox.isolate")
        self.hosts: list[Host] = []
        Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text("1")
        run("ip -batch -", f"link add {BRIDGE} type bridge mcast_snooping 0\nlink set {BRIDGE} up")

    def add(
        self, side: Side, addresses: list[str], networks: list[str], round_trip: float, tso: bool
    ) -> Host:
        host = Host(len(self.hosts) + 1, side, addresses, networks)
        self._plug_in(host, round_trip, tso)
        host.tune("ipv4/ip_nonlocal_bind", 1)
        host.tune("ipv6/ip_nonlocal_bind", 1)
        flag = "nodad" if host.v6 else ""
        setup = [
            f"link set eth0 address {host.mac} addrgenmode none txqueuelen 10000",
            "link set eth0 up",
            "link set lo up",
            f"address add {host.address} dev eth0 {flag}",
            f"address add {host.next_hop}/{64 if host.v6 else 24} dev eth0 {flag}",
            *(f"route replace local {network} dev lo table local" for network in networks),
        ]
        host.run("ip -batch -", "\n".join(setup))
        for other in self.hosts:
            _route(host, other)
            _route(other, host)
        self.hosts.append(host)
        return host

    def add_neighbour(self, side: Side, address: str, prefix_length: int) -> Host:
        """A host with no routes but its subnet's, which finds others by ARP or its IPv6 form."""
        host = Host(len(self.hosts) + 1, side, [address], [str(ip_network(address))])
        self._plug_in(host, round_trip=0, tso=False)
        host.tune("ipv6/conf/eth0/accept_dad", 0)
        host.tune("ipv6/conf/eth0/disable_ipv6", int(not host.v6))
        setup = [
            f"link set eth0 address {host.mac} up",
            "link set lo up",
            f"address add {address}/{prefix_length} dev eth0",
        ]
        host.run("ip -batch -", "\n".join(setup))
        self.hosts.append(host)
        return host

    @staticmethod
    def connect(host: Host, is_connected: bool) -> None:
        """Pulls the host's cable at the bridge's end, or puts it back. The host does not notice."""
        run(f"ip link set port{host.number} {f'master {BRIDGE}' if is_connected else 'nomaster'}")

    @staticmethod
    def _plug_in(host: Host, round_trip: float, tso: bool) -> None:
        port, namespace = f"port{host.number}", f"host{host.number}"
        run(f"ip netns add {namespace}")
        if round_trip:
            with host.entered():
                inner = delay.open_tap("eth0")
            delay.connect(inner, delay.open_tap(port), round_trip)
        else:
            run(f"ip link add {port} type veth peer name eth0 netns {namespace}")
            if not tso:
                host.run("ethtool -K eth0 tx off tso off gso off")
        run(f"ip link set {port} master {BRIDGE} txqueuelen 10000 up")


def _route(source: Host, target: Host) -> None:
    way = f"via {target.next_hop} dev eth0 src {source.address}"
    commands = [
        f"neighbour replace {target.next_hop} lladdr {target.mac} dev eth0 nud permanent",
        *(f"route add {network} {way}" for network in target.networks),
    ]
    source.run("ip -batch -", "\n".join(commands))
