"""Harmless UDP and fan-out: DNS, media, telemetry, peer-to-peer and the chatter of a LAN."""

import socket
import struct
import time

from lab.catalogue import scenario
from lab.clients.http import look_up
from lab.clients.packets import dns_query, send, udp
from lab.clients.sockets import ask, bound, each, knock, paced
from lab.sandbox import run, write
from lab.scene import Dice, Scene
from lab.servers.data import dns
from lab.servers.simple import answer, open_ports, sink

# Port, IPv4 group and IPv6 group of mDNS, LLMNR and SSDP.
DISCOVERY = (
    (5353, "224.0.0.251", "ff02::fb"),
    (5355, "224.0.0.252", "ff02::1:3"),
    (1900, "239.255.255.250", "ff02::c"),
)
SSDP_SEARCH = b'M-SEARCH * HTTP/1.1\r\nMAN: "ssdp:discover"\r\nMX: 2\r\nST: ssdp:all\r\n\r\n'


@scenario(train=6, holdout=2, heavy=True, threads=60)
def busy_dns(scene: Scene) -> None:
    dice = scene.dice
    clients = scene.client(1 if scene.variant % 2 else dice.size(20, 2000), dice.chance(0.5))
    dns(scene, server := scene.server())
    rate = scene.cycle([dice.uniform(400, 1200), dice.scale(100, 700), dice.scale(20, 200)])
    count = int(min(rate * 25, 7000))
    if scene.holdout and scene.variant:
        kinds = ["A", "A", "AAAA", "MX"]
        names = (f"{dice.word(3, 30)}.lab.test {dice.choice(kinds)}\n" for _ in range(count))
        queries = write("queries", "".join(names))
        clients.run(f"dnsperf -s {server.address} -d {queries} -n 1 -c 20 -Q {rate:.0f}")
        return

    def one(_: int, dice: Dice) -> None:
        look_up(dice.choice(clients.addresses), server.address, dice)

    with clients.entered():
        each(range(count), rate, dice, one, at_once=150)


@scenario(train=9, heavy=True)
def failing_lookups(scene: Scene) -> None:
    """Names that mostly do not exist: a cluster's search domains, or a mail server's blocklists."""
    dice = scene.dice
    scene.far_side = None
    is_cluster = scene.variant % 3 != 2
    clients = scene.client(dice.choice([1, 40]) if is_cluster else 1)
    dns(scene, server := scene.server())
    clients.silence()  # The queries are hand-built, so no socket awaits the answers.
    rate = dice.scale(400, 4000) if is_cluster else dice.scale(60, 300)
    missing = dice.uniform(0.6, 0.84) if is_cluster else dice.uniform(0.9, 1)

    def query() -> bytes:
        name = f"{dice.word(3, 24)}.{'svc.gone' if dice.chance(missing) else 'lab'}.test"
        source = dice.choice(clients.addresses), dice.randrange(32768, 61000)
        return next(udp(source, (server.address, 53), dns_query(dice, name), dice))

    ready = [query() for _ in range(int(min(rate * 15, 16_000)))]
    with clients.entered():
        send(ready, rate, dice)


@scenario(train=4, holdout=1, threads=60)
def resolver(scene: Scene) -> None:
    """A recursive resolver's side: queries from random ports to many servers, some of them lame."""
    dice = scene.dice
    client, servers = scene.client(), scene.server(dice.size(60, 300), scattered=True)
    dns(scene, servers)
    servers.silence(but=[address for address in servers.addresses if dice.chance(0.92)])
    rate, known = dice.scale(10, 250), len(servers.addresses)

    def one(_: int, dice: Dice) -> None:
        look_up(client.address, servers.addresses[dice.size(1, known) - 1], dice)

    with client.entered():
        each(range(int(min(rate * 40, 4000))), rate, dice, one)


@scenario(train=7, holdout=2, threads=50)
def media(scene: Scene) -> None:
    """RTP: calls of fifty small packets a second, or video in bursts; one way or both."""
    dice = scene.dice
    scene.far_side = None
    video = scene.variant % 2 == 1
    streams = dice.size(1, 3) if video else dice.size(1, 25)
    senders, receiver = scene.client(dice.choice([1, streams])), scene.server()
    first_port, both_ways = 2 * dice.randrange(5000, 10000), dice.chance(0.4) and not video
    burst = dice.size(3, 30) if video else 1
    frames = min(1500, (12_000 if video else 20_000) // (streams * burst))
    steady_size = dice.choice([0, 1316] if video else [160, 160, 20, 0])
    ports = range(first_port, first_port + 2 * streams, 2)
    for port in ports:
        answer(receiver, receiver.address, port, lambda packet: [packet] * both_ways)

    def stream(port: int, dice: Dice) -> None:
        origin, number = dice.getrandbits(32), dice.getrandbits(15)
        with bound(dice.choice(senders.addresses), kind=socket.SOCK_DGRAM) as sender:
            for frame in paced(range(frames), 30 if video else 50):
                for _ in range(dice.randint(burst // 2 + 1, burst)):
                    size = steady_size or dice.randint(*((900, 1200) if video else (40, 140)))
                    number += 1
                    header = struct.pack("!BBHII", 0x80, 96 * video, number, frame * 160, origin)
                    sender.sendto(header + dice.randbytes(size), (receiver.address, port))

    with senders.entered():
        each(ports, 3, dice, stream)


@scenario(train=7, holdout=2)
def telemetry(scene: Scene) -> None:
    """Syslog, statsd and flow export: one-way streams to a collector that never answers."""
    dice = scene.dice
    kind, port = scene.cycle([("syslog", 514), ("statsd", 8125), ("flows", 2055)])
    senders, collector = scene.client(dice.choice([1, dice.size(3, 80)])), scene.server()
    port, rate = scene.port(port), dice.scale(20, 150 if kind == "flows" else 900)
    if scene.variant != 4:
        sink(collector, port)
    fresh_ports = scene.variant in (1, 6)
    rate = min(rate, 100) if fresh_ports else rate

    def message() -> bytes:
        words = " ".join(dice.word() for _ in range(dice.size(3, 30)))
        return {
            "syslog": f"<{dice.randrange(8, 190)}>1 - lab {dice.word()} - - - {words}".encode(),
            "statsd": f"app.{dice.word()}.{dice.word()}:{dice.size(1, 9000)}|ms".encode(),
            "flows": b"\0\5" + dice.randbytes(22 + 48 * min(30, dice.size(3, 90))),
        }[kind]

    with senders.entered():
        sockets = {a: bound(a, kind=socket.SOCK_DGRAM) for a in senders.addresses}
        for _ in paced(range(int(min(rate * 35, 15_000))), rate, dice):
            source = dice.choice(senders.addresses)
            if fresh_ports:
                sockets[source].close()
                sockets[source] = bound(source, kind=socket.SOCK_DGRAM)
            sockets[source].sendto(message(), (collector.address, port))


@scenario(train=5, holdout=1)
def udp_transfer(scene: Scene) -> None:
    """Acknowledged bulk UDP as in QUIC or a tunnel, and datagrams that need fragments as in NFS."""
    dice = scene.dice
    client, server = scene.client(), scene.server()
    fragmented = scene.variant % 2 == 1
    port = scene.port(2049 if fragmented else dice.choice([443, 1194, 4500]))
    size, burst = (
        (dice.choice([4096, 8192, 32768]), 1) if fragmented else (1250, dice.randint(2, 10))
    )
    noise = dice.fork()
    answer(server, server.address, port, lambda _: [noise.randbytes(size) for _ in range(burst)])
    count = dice.size(3e6, 10e6) // (size * burst)
    with client.entered(), bound(client.address, kind=socket.SOCK_DGRAM) as receiver:
        for _ in paced(range(count), count / dice.scale(3, 25), dice):
            receiver.sendto(dice.randbytes(dice.randint(30, 120)), (server.address, port))


@scenario(train=2, holdout=1)
def time_service(scene: Scene) -> None:
    """A public NTP server: one small exchange with each of very many clients."""
    dice = scene.dice
    clients, server = scene.client(3000, scattered=True), scene.server()
    answer(server, server.address, 123, lambda request: [b"\x24" + request[1:]])
    rate = dice.scale(30, 400)

    def one(source: str, dice: Dice) -> None:
        ask(source, (server.address, 123), b"\x23" + bytes(39) + dice.randbytes(8))

    with clients.entered():
        each(clients.addresses[: int(rate * 25)], rate, dice, one)


@scenario(train=6, holdout=2, threads=250)
def peer_to_peer(scene: Scene) -> None:
    """A file-sharing client that tries scattered peers, each on its own port. Most are gone."""
    dice = scene.dice
    client, peers = scene.client(), scene.server(dice.size(80, 300), scattered=True)
    ports = {
        a: 6881 if dice.chance(0.15) else dice.randrange(10000, 65000) for a in peers.addresses
    }
    alive = dice.sample(peers.addresses, int(len(ports) * dice.uniform(0.15, 0.45)))
    sharing = alive[: len(alive) * 3 // 4]
    open_ports(peers, {ports[address] for address in sharing})
    for address in sharing:
        answer(peers, address, ports[address], lambda query: [b"d1:rd2:id20:" + query * 3])
    peers.silence(but=alive)
    tcp_share = scene.cycle([0.5, 0, 1])
    with client.entered():
        table = bound(client.address, dice.randrange(10000, 30000), socket.SOCK_DGRAM)

    def contact(address: str, dice: Dice) -> None:
        target = address, ports[address]
        for _ in range(dice.size(1, 3)):
            if dice.chance(tcp_share):
                hello = b"\x13BitTorrent protocol" + dice.randbytes(dice.size(48, 40_000))
                knock(client.address, target, 8, says=hello)
            else:
                table.sendto(b"d1:ad2:id20:" + dice.randbytes(dice.choice([46, 82, 91])), target)
            time.sleep(dice.uniform(2, 8))

    with client.entered():
        each(peers.addresses, dice.scale(6, 60), dice, contact)


@scenario(train=2, holdout=1)
def dhcp(scene: Scene) -> None:
    """Machines that ask for a lease as an office wakes up; in one variant no server answers."""
    dice = scene.dice
    scene.v6, scene.far_side = False, None
    client, server = scene.client(), scene.server()
    if scene.variant != 1:
        client.run("ip route add local 192.0.2.128/25 dev lo")
        leases = "--dhcp-range=192.0.2.128,192.0.2.250 --dhcp-leasefile=/var/tmp/leases"
        server.serve(f"dnsmasq -d -C /dev/null -p 0 --no-ping --dhcp-broadcast {leases}", 67, "udp")
    udhcpc = "busybox udhcpc -i eth0 -f -n -q -B -t 3 -T 2 -s /bin/true"

    def boot(_: int, dice: Dice) -> None:
        identity = f"-x 0x3d:01{dice.randbytes(6).hex()} -x hostname:{dice.word()}"
        run(f"{udhcpc} {identity}", ok=(int(scene.variant == 1),))

    with client.entered():
        each(range(dice.randint(20, 60)), dice.scale(1.5, 6), dice, boot)


@scenario(train=4, holdout=1, threads=40)
def discovery(scene: Scene) -> None:
    """Multicast questions, the unicast answers of many devices, and neighbour solicitations."""
    dice = scene.dice
    scene.v6, scene.far_side = scene.variant % 2 == 1, None
    askers, devices = scene.client(dice.size(3, 40)), scene.server(dice.size(5, 30))
    if scene.v6:
        askers.run(f"ip route replace {devices.networks[0]} dev eth0")
        devices.run(
            "ip -batch -", "".join(f"address replace {a} dev eth0\n" for a in devices.addresses)
        )
    scene.evidence = b"M-SEARCH"

    def announce(_: int, dice: Dice) -> None:
        port, *groups = dice.choice(DISCOVERY)
        question = SSDP_SEARCH if port == 1900 else dns_query(dice, f"_{dice.word()}._tcp.local")
        with bound(
            dice.choice(askers.addresses), 5353 * (port == 5353), socket.SOCK_DGRAM
        ) as asker:
            asker.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
            for _ in paced(range(dice.randint(1, 3)), 1):
                asker.sendto(question, (groups[scene.v6], port))
            for address in dice.sample(
                devices.addresses, len(devices.addresses) // 2 * (port == 1900)
            ):
                with devices.entered(), bound(address, port, socket.SOCK_DGRAM) as device:
                    device.sendto(
                        b"HTTP/1.1 200 OK\r\n".ljust(dice.randint(250, 400)), asker.getsockname()
                    )
            time.sleep(1)

    with askers.entered():
        each(range(dice.size(60, 300)), dice.uniform(4, 10), dice, announce)


@scenario(train=6)
def multicast_stream(scene: Scene) -> None:
    """Television, market data or a chatty announcer: fast, unanswered and often repetitive."""
    dice = scene.dice
    scene.far_side = None
    sender, _ = scene.client(), scene.server()
    group = ("ff02::114" if scene.v6 else "239.1.1.1"), dice.randrange(1024, 30000)
    rate, size = dice.scale(150, 3000), dice.size(60, 1316)
    filler = dice.randbytes(size)
    with sender.entered(), bound(sender.address, 0, socket.SOCK_DGRAM) as stream:
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
        for number in paced(range(int(rate * 8)), rate):
            stream.sendto(struct.pack("!I", number * (scene.variant % 2)) + filler, group)
