"""Stand-in services, for when only an open port or the size of an answer matters."""

import asyncio
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from lab.clients import packets
from lab.clients.sockets import bound, family
from lab.network import Host

ETH_P_IP = 0x0800
ETH_P_IPV6 = 0x86DD
BANNERS = {
    21: b"220 FTP server ready\r\n",
    22: b"SSH-2.0-OpenSSH_9.2p1\r\n",
    25: b"220 lab ESMTP\r\n",
    110: b"+OK ready\r\n",
    143: b"* OK IMAP4rev1 ready\r\n",
}


def accept(
    host: Host, port: int, handle: Callable[[socket.socket], object], address: str = ""
) -> None:
    """Handles each connection to the port in a thread of its own."""
    host.ports.add(port)
    with host.entered():
        listener = bound(address or host.wildcard, port)
    listener.listen(1024)

    def attend(connection: socket.socket) -> None:
        with connection, suppress(OSError):
            handle(connection)

    def loop() -> None:
        while True:
            threading.Thread(target=attend, args=(listener.accept()[0],), daemon=True).start()

    host.spawn(loop)


def open_ports(host: Host, ports: Iterable[int]) -> None:
    """Each port greets as its usual service would, and acknowledges whatever it is sent."""

    def talk(banner: bytes, connection: socket.socket) -> None:
        connection.sendall(banner)
        while request := connection.recv(65536):
            connection.sendall(b"OK %d\r\n" % len(request))

    for port in ports:
        accept(host, port, partial(talk, BANNERS.get(port, b"")))


def greet(host: Host, port: int) -> None:
    """Greets each connection and closes it after its client has, all in one thread."""
    host.ports.add(port)
    with host.entered():
        listener = bound(host.wildcard, port)

    class Greeter(asyncio.Protocol):
        def connection_made(self, transport: asyncio.BaseTransport) -> None:
            assert isinstance(transport, asyncio.Transport)
            transport.write(BANNERS[port])

    loop = asyncio.new_event_loop()
    loop.run_until_complete(loop.create_server(Greeter, sock=listener, backlog=1024))
    host.spawn(loop.run_forever)


def answer(host: Host, address: str, port: int, reply: Callable[[bytes], Iterable[bytes]]) -> None:
    """A UDP service that sends back the datagrams of `reply`."""
    with host.entered():
        service = bound(address, port, socket.SOCK_DGRAM)

    def loop() -> None:
        while True:
            request, peer = service.recvfrom(65536)
            for datagram in reply(request):
                service.sendto(datagram, peer)

    host.spawn(loop)


def sink(host: Host, port: int) -> None:
    answer(host, host.wildcard, port, lambda _: ())


def long_path(host: Host, routers: list[str]) -> None:
    """Makes the host seem to lie behind these routers, which report packets that expire."""
    host.firewall(f"{'ip6 hoplimit' if host.v6 else 'ip ttl'} <= {len(routers)} drop")
    ethertype, hops_at, source_at = (
        (ETH_P_IPV6, 7, slice(8, 24)) if host.v6 else (ETH_P_IP, 8, slice(12, 16))
    )
    with host.entered():
        tap = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(ethertype))

    def loop() -> None:
        while True:
            packet = tap.recv(2048)
            if packet[hops_at] <= len(routers):
                sender = socket.inet_ntop(family(host.address), packet[source_at])
                packets.send([packets.expired(routers[packet[hops_at] - 1], sender, packet)], 1)

    host.spawn(loop)
