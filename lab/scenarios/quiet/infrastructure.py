"""Ordinary infrastructure that fans out, fails now and then, or repeats itself."""

import json
import socket
import time

from lab.catalogue import quiet
from lab.clients.http import visit
from lab.clients.packets import dns_query
from lab.clients.sockets import ask, bound, each, knock, paced
from lab.network import Host
from lab.sandbox import PASSWORD, ROOT, run, write
from lab.scenarios.quiet.logins import KNOWN_USERS, SERVICES, Site
from lab.scene import Dice, Scene
from lab.servers.data import dns, forwarder
from lab.servers.logins import login_service
from lab.servers.simple import sink
from lab.servers.web import web

HAPROXY = """
global
  nbthread 1
  maxconn 100
defaults
  timeout connect 1s
  timeout client 5s
  timeout server 5s
listen pool
  bind 127.0.0.1:8000
"""


def fleet(scene: Scene, low: int, high: int, scattered: bool = False) -> Host:
    """Servers of which a few are down."""
    servers = scene.server(scene.dice.size(low, high), scattered)
    count = len(servers.addresses)
    servers.silence(
        but=scene.dice.sample(servers.addresses, int(count * scene.dice.uniform(0.85, 0.96)))
    )
    return servers


@quiet(train=2, holdout=2, threads=60)
def real_resolver(scene: Scene) -> None:
    """Unbound or dnsmasq asks each domain's own server. Its clients are out of sight."""
    dice, resolver, servers = scene.dice, scene.client(), fleet(scene, 60, 200, scattered=True)
    zones = {f"{dice.word(5, 12)}.com": address for address in servers.addresses}
    dns(scene, servers, list(zones))
    forwarder(scene, resolver, zones)

    def one(zone: str, dice: Dice) -> None:
        name = f"{dice.choice(['www', 'api', 'mail', 'static', 'login', 'img'])}.{zone}"
        ask("127.0.0.1", ("127.0.0.1", 53), dns_query(dice, name), 2)

    with resolver.entered():
        each(dice.choices(list(zones), k=600), dice.uniform(30, 80), dice, one)


@quiet(train=2, holdout=2, threads=60)
def nat_gateway(scene: Scene) -> None:
    """An office's browsing from one address, to many sites of which a few are dead."""
    dice, gateway, sites = scene.dice, scene.client(), fleet(scene, 100, 280, scattered=True)
    web(scene, sites, port := scene.cycle([443, 80]))
    gateway.tune("ipv4/ip_local_port_range", "1024 65535")

    def one(address: str, dice: Dice) -> None:
        request = f"GET /{dice.randrange(30)}?{dice.word(0, 300)} HTTP/1.0\r\n\r\n"
        knock(gateway.address, (address, port), 4, says=request.encode())

    with gateway.entered():
        each(dice.choices(sites.addresses, k=600), dice.uniform(30, 80), dice, one)


@quiet(train=2, holdout=2, needs_answers=True)
def balancer_checks(scene: Scene) -> None:
    """HAProxy's TCP check resets the connection in place of its last ACK."""
    balancer, backends = scene.client(), fleet(scene, 10, 60)
    web(scene, backends, port := scene.port(8080))
    check = f"check inter {scene.cycle(scene.by_split(['2s', '500ms'], ['1s', '3s']))}"
    servers = (f"  server s{n} {a}:{port} {check}\n" for n, a in enumerate(backends.addresses))
    balancer.serve(f"haproxy -db -f {write('haproxy.cfg', HAPROXY + ''.join(servers))}", 8000)
    time.sleep(20)


@quiet(train=2, holdout=1, needs_answers=True)
def scraping(scene: Scene) -> None:
    """Prometheus, with some hosts down and one exporter that runs nowhere."""
    monitor, nodes = scene.client(), fleet(scene, 20, 70)
    *ports, absent = scene.by_split([9100, 9187], [9182, 8080, 9113])
    for port in ports:
        web(scene, nodes, port)
    write("site/metrics", "".join(f'load{{cpu="{n}"}} 0.{n}\n' for n in range(60)))
    targets = [
        f"[{address}]:{port}" if scene.v6 else f"{address}:{port}"
        for port in [*ports, absent]
        for address in nodes.addresses[: 8 if port == absent else None]
    ]
    job = {
        "job_name": "nodes",
        "scrape_interval": scene.by_split("5s", "3s"),
        "static_configs": [{"targets": targets}],
    }
    settings = write("prometheus.yml", json.dumps({"scrape_configs": [job]}))
    monitor.serve(f"prometheus --config.file={settings} --storage.tsdb.path=/var/tmp/series", 9090)
    time.sleep(22)


@quiet(train=2, holdout=2)
def syslog_senders(scene: Scene) -> None:
    dice = scene.dice
    senders, collector = scene.client(dice.size(400, 2000), scene.holdout), scene.server()
    sink(collector, port := scene.by_split(514, 5140))
    with senders.entered():
        for source in paced(dice.choices(senders.addresses, k=4000), dice.uniform(200, 500), dice):
            text = " ".join(dice.word() for _ in range(dice.size(3, 20)))
            with bound(source, 514 * (scene.variant % 2), socket.SOCK_DGRAM) as sender:
                sender.sendto(f"<30>{dice.word()}: {text}".encode(), (collector.address, port))


@quiet(train=2, holdout=2)
def tftp_boot(scene: Scene) -> None:
    """Each file comes from a new port. A boot loader tries many names that do not exist."""
    dice, scene.far_side = scene.dice, None
    client, server = scene.client(), scene.server()
    sizes = {f"{dice.word()}.c32": dice.size(500, 20_000) for _ in range(dice.randint(15, 40))}
    for name, size in (sizes | {"kernel": 1_000_000}).items():
        write(f"tftp/{name}", "x" * size)
    serve, fetch = scene.by_split(
        (f"in.tftpd -L -s {ROOT}/tftp", "tftp -m binary {host.address} -c get {name} /dev/null"),
        (
            f"dnsmasq -d -C /dev/null -p 0 --enable-tftp --tftp-root={ROOT}/tftp",
            "busybox tftp -g -b 1400 -l /dev/null -r {name} {host.address}",
        ),
    )
    server.serve(serve, 69, "udp")
    scene.evidence = b"xxxx"
    missing = [f"pxelinux.cfg/{'C0A80A17'[:length]}" for length in range(8, 0, -1)]
    for name in [*missing, *sizes, "kernel"]:
        client.run(fetch.format(host=server, name=name), ok=(0, 1, 69))


@quiet(train=2, holdout=1, needs_answers=True, threads=100)
def key_scan(scene: Scene) -> None:
    """ssh-keyscan collects the keys of known hosts, with one connection for each type of key."""
    client, servers = scene.client(), fleet(scene, 10, 16)
    port = login_service(scene, servers, "ssh")
    types = scene.by_split("", "-t ecdsa,ed25519")
    client.run(f"ssh-keyscan -T 8 -p {port} {types} {' '.join(servers.addresses)}", says="SSH-2.0")


@quiet(train=6, holdout=4)
def stale_password(scene: Scene) -> None:
    """A program repeats one password that has been changed."""
    dice, stale = scene.dice, scene.dice.word(8, 12)
    names = ["imap", "ftp", "http", "ldap", "redis", "pop3"], ["smtp", "xmlrpc", "mysql", "smb"]
    name, tries = scene.cycle(scene.by_split(*names)), paced(range(dice.randint(20, 40)), 2)
    if name in SERVICES:
        site = Site(scene, SERVICES[name], clients=1)
        for _ in tries:
            site.log_in(site.clients[0], KNOWN_USERS[0], stale)
        return
    client, server = scene.client(), scene.server()
    if name == "http":
        web(scene, server, port := 80)
    else:
        port = login_service(scene, server, name, prompt=True)
    url = f"{name}://{server.literal}:{port}/{'private/' * (name == 'http')}"
    for _ in tries:
        client.run(f"curl -gsf -u {KNOWN_USERS[0]}:{stale} {url}", ok=(22, 67))


@quiet(train=2, holdout=2, needs_answers=True)
def http_challenges(scene: Scene) -> None:
    """A client that sends its password only after a 401, for each request anew."""
    dice, client, server = scene.dice, scene.client(), scene.server()
    web(scene, server, port := scene.port(80))
    command = scene.by_split(
        f"curl -gsf --anyauth {'-0' * scene.variant} -u alice:{PASSWORD}",
        f"wget -qO- {'--no-http-keep-alive' * scene.variant} --user bob --password {PASSWORD}",
    )
    url = f"http://{server.literal}:{port}/private/"
    with client.entered():
        each(range(dice.randint(40, 80)), 6, dice, lambda *_: run(f"{command} {url}"), at_once=8)


@quiet(train=2, holdout=2, threads=150, needs_answers=True)
def usual_clients(scene: Scene) -> None:
    """A server goes down, and the clients that it served a moment ago retry much faster."""
    dice = scene.dice
    clients, server = scene.client(dice.size(30, 120), scene.holdout), scene.server()
    web(scene, server, port := scene.port(scene.by_split(80, 8443)))
    target = server.address, port
    with clients.entered():
        each(clients.addresses * 2, 30, dice, lambda a, dice: visit(a, target, dice, False, 1, 30))
        server.firewall(scene.cycle(["meta l4proto tcp reject with tcp reset", "drop"]))
        retries = dice.choices(clients.addresses, k=1000)
        each(retries, dice.uniform(60, 100), dice, lambda source, _: knock(source, target, 1.2))
