"""Tunnels through DNS and ICMP, and the pings that resemble the latter."""

import socket
import time
from typing import NamedTuple

from lab.catalogue import quiet
from lab.clients.sockets import Endpoint, each
from lab.network import Host
from lab.sandbox import PASSWORD, run, write
from lab.scenarios.staging import stage
from lab.scene import Dice, Scene
from lab.servers.data import forwarder
from lab.servers.simple import accept

FAR_PORT = 7000
NEAR_END = "127.0.0.1", 2222
INSIDE_IODINE = "203.0.113.1", FAR_PORT
SET_UP_SECONDS = 40


class Tunnel(NamedTuple):
    server: str
    client: str
    entrance: Endpoint = NEAR_END  # where a program on the client connects to reach FAR_PORT


def iodine(options: str) -> Tunnel:
    return Tunnel(
        f"iodined -f -c -P {PASSWORD} {INSIDE_IODINE[0]} {{domain}}",
        f"iodine -f -r -P {PASSWORD} {options} {{peer}} {{domain}}",
        INSIDE_IODINE,
    )


def dns2tcp(options: str) -> Tunnel:
    client = f"dns2tcpc -z {{domain}} -r shell -l {NEAR_END[1]} {options} {{peer}}"
    return Tunnel("dns2tcpd -F -f {settings}", client)


def ptunnel(options: str) -> Tunnel:
    way = f"-lp {NEAR_END[1]} -da 127.0.0.1 -dp {FAR_PORT}"
    return Tunnel(f"ptunnel {options}", f"ptunnel -p {{peer}} {way} {options}")


def ptunnel_ng(options: str) -> Tunnel:
    command = f"ptunnel-ng -r127.0.0.1 -R{FAR_PORT} {options}"
    return Tunnel(command, f"{command} -p{{peer}} -l{NEAR_END[1]}")


DNS_TUNNELS = (
    (iodine("-T NULL"), dns2tcp("-T TXT"), iodine("-T TXT -M 120")),
    (
        iodine("-T MX -O base32"),
        dns2tcp(f"-T KEY -k {PASSWORD}"),
        iodine("-T CNAME -M 100 -L0"),
        iodine("-T SRV -I1"),
    ),
)
ICMP_TUNNELS = (
    (ptunnel(""), ptunnel(f"-x {PASSWORD}"), ptunnel("")),
    (ptunnel_ng(""), ptunnel_ng(f"-m 305419896 -P{PASSWORD}"), ptunnel_ng("-m 77")),
)
PINGS = (
    (
        "ping -n -i 0.2 -c 50 -s {size} -p {pattern} {target}",
        "mtr -n -r -i 0.3 -c 25 -s {size} -B 255 {target}",
        "fping -q -R -b {size} -p 250 -c 40 {targets}",
        "ping -n -i 0.02 -c 400 -s 1472 {target}",
        "mtr -n -r -i 0.3 -c 25 {target}",
        "fping -q -p 1000 -c 10 {targets}",
    ),
    (
        "busybox ping -i 0.3 -c 40 -s {size} -p a5 {target}",
        "oping -i 0.5 -c 20 {targets}",
        "nping --icmp --data-length {size} --delay 200ms -c 50 {target}",
        "/usr/lib/nagios/plugins/check_icmp -n 15 -b {size} -w 900,90% -c 999,99% {targets}",
        "traceroute -n -I -q 8 {target} {size}",
    ),
)


def use(scene: Scene, client: Host, entrance: Endpoint) -> None:
    """A shell's short commands and their output or, in every third variant, an upload."""
    dice, deadline = scene.dice, time.monotonic() + SET_UP_SECONDS
    with client.entered():
        while True:
            try:
                connection = socket.create_connection(entrance, SET_UP_SECONDS)
                break
            except OSError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.5)
    uploads = scene.variant % 3 == 2
    with connection, connection.makefile("rb") as answers:
        for _ in range(dice.randint(20, 45)):
            text = dice.randbytes(dice.randint(300, 500) if uploads else dice.size(3, 30)).hex()
            connection.sendall(f"{text}\n".encode())
            if not answers.readline():
                raise ConnectionError("the tunnel closed")
            time.sleep(0 if uploads else dice.scale(0.05, 1))


def far_end(scene: Scene) -> Host:
    scene.v6, scene.round_trip = False, min(scene.round_trip, 0.04)
    server, dice = scene.server(), scene.dice.fork()

    def shell(connection: socket.socket) -> None:
        for _ in connection.makefile("rb"):
            connection.sendall(f"{dice.randbytes(dice.size(5, 400)).hex()}\n".encode())

    accept(server, FAR_PORT, shell)
    return server


@quiet(train=6, holdout=4)
def dns_tunnel(scene: Scene) -> None:
    """Straight to the tunnel's server or, in odd variants, through the site's resolver."""
    tunnel, dice = scene.cycle(scene.by_split(*DNS_TUNNELS)), scene.dice
    peer = server = far_end(scene)
    client = scene.client()
    domain = f"{dice.word(1, 3)}.{dice.word(4, 9)}.{dice.choice(['com', 'net', 'org'])}"
    key = f"key = {PASSWORD}\n" * (PASSWORD in tunnel.client)
    settings = f"listen = 0.0.0.0\nport = 53\ndomain = {domain}\n{key}"
    path = write("dns2tcpd.conf", f"{settings}resources = shell:127.0.0.1:{FAR_PORT}\n")
    server.serve(tunnel.server.format(domain=domain, settings=path), 53, "udp")
    if scene.variant % 2:
        forwarder(scene, peer := scene.client(), {domain: server.address})
    stage(scene, "anomaly", client, peer, 10, "dns_tunnel")
    client.start(tunnel.client.format(domain=domain, peer=peer.address))
    use(scene, client, tunnel.entrance)


@quiet(train=3, holdout=3)
def icmp_tunnel(scene: Scene) -> None:
    tunnel, server = scene.cycle(scene.by_split(*ICMP_TUNNELS)), far_end(scene)
    client = scene.client()
    server.tune("ipv4/icmp_echo_ignore_all", scene.variant % 2)
    server.start(tunnel.server)
    time.sleep(1)
    stage(scene, "anomaly", client, server, 10, "icmp_tunnel")
    client.start(tunnel.client.format(peer=server.address))
    use(scene, client, tunnel.entrance)


@quiet(train=len(PINGS[0]), holdout=len(PINGS[1]))
def odd_pings(scene: Scene) -> None:
    scene.v6 &= not scene.holdout
    client, servers = scene.client(), scene.server(scene.dice.randint(2, 6), scattered=True)

    def ping(target: str, dice: Dice) -> None:
        command = scene.cycle(scene.by_split(*PINGS)).format(
            size=dice.size(64, 1200),
            pattern=dice.randbytes(16).hex(),
            target=target,
            targets=" ".join(servers.addresses),
        )
        run(command)

    with client.entered():
        each(servers.addresses[:2], 1, scene.dice, ping)
