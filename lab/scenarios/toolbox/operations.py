"""Harmless upkeep: a load balancer, monitoring, pings to a fleet, and time."""

import time

from lab.catalogue import scenario
from lab.clients.http import visit
from lab.clients.sockets import each, paced
from lab.sandbox import run, write
from lab.scenarios.toolbox.common import listing, require
from lab.scene import Dice, Scene
from lab.servers.simple import open_ports
from lab.servers.web import web

PLUGINS = "/usr/lib/nagios/plugins"
CRITICAL = 2
HAPROXY = """
global
  nbthread 1
  maxconn 1000
defaults
  mode {mode}
  option redispatch
  timeout connect 2s
  timeout client 30s
  timeout server 30s
listen site
  bind {wildcard}:{port}
  balance roundrobin
  default-server check inter {interval}ms fall 2
{options}
{servers}
"""
# -x leaves the clock alone, which the whole machine shares. Without the capability it has to.
CHRONYD = "setpriv --bounding-set -sys_time chronyd -x -u root"


@scenario(holdout=2, threads=90)
def haproxy_pool(scene: Scene) -> None:
    """Visitors, and health checks by HTTP or by TCP, with one backend that refuses or is silent."""
    dice = scene.dice
    scene.round_trip = min(scene.round_trip, 0.1)
    crowd = scene.client(dice.size(10, 200), scattered=True)
    proxy, pool = scene.server(), scene.server(dice.randint(3, 12))
    port, inner = scene.port(80), dice.choice([80, 8000, 8080])
    web(scene, pool, inner)
    mode, options, fault = scene.cycle(
        [
            ("http", "  option httpchk GET /\n  option http-server-close", "reject with tcp reset"),
            ("tcp", "", "drop"),
        ]
    )
    down = dice.choice(pool.addresses)
    pool.firewall(f"{'ip6' if scene.v6 else 'ip'} daddr {down} tcp dport {inner} {fault}")
    servers = (f"  server s{n} {address}:{inner}" for n, address in enumerate(pool.addresses))
    settings = HAPROXY.format(
        mode=mode,
        wildcard=proxy.wildcard,
        port=port,
        interval=dice.choice([500, 1000, 2000, 2000]),
        options=options,
        servers="\n".join(servers),
    )
    proxy.serve(f"haproxy -db -f {write('haproxy.cfg', settings)}", port)
    time.sleep(5)  # The checks find the dead backend.
    scene.evidence, rate = b"200 OK", dice.scale(5, 50)

    def one(_: int, dice: Dice) -> None:
        source = dice.choice(crowd.addresses)
        visit(source, (proxy.address, port), dice, False, dice.size(1, 5), largest=45)

    with crowd.entered():
        each(range(int(rate * 35)), rate, dice, one, at_once=80)


@scenario(holdout=2, threads=60)
def nagios_checks(scene: Scene) -> None:
    """A few services on each host of a fleet, or many on a few hosts. One host is down."""
    dice = scene.dice
    hosts, extra = scene.cycle([(dice.randint(15, 40), 1), (dice.randint(3, 6), 6)])
    monitor, fleet = scene.client(), scene.server(hosts, scattered=dice.chance(0.3))
    ports = dice.sample([389, 443, 445, 3306, 3389, 5432, 5666, 6379, 9200], extra)
    open_ports(fleet, [22, 143, *ports])
    web(scene, fleet, 80)
    down = dice.choice(fleet.addresses)
    fleet.silence(but=[address for address in fleet.addresses if address != down])
    checks = ["check_ssh", "check_http -u /", "check_ping -p 3 -w 900,50% -c 2000,100%"]
    checks += [f"check_tcp -p {port}" for port in ports]
    work = [(check, address) for address in fleet.addresses for check in checks]
    dice.shuffle(work)  # A scheduler spreads its checks over the interval.
    rounds = dice.randint(2, 3)

    def one(job: tuple[str, str], _: Dice) -> None:
        check, address = job
        # A bare IPv6 address is no valid Host header.
        target = f"-H www.lab.test -I {address}" if "http" in check else f"-H {address}"
        options = f"-{6 if scene.v6 else 4} -t 8 {target}"
        run(f"{PLUGINS}/{check} {options}", ok=(CRITICAL,) if address == down else (0,))

    with monitor.entered():
        each(work * rounds, len(work) * rounds / 45, dice, one, even=True)


@scenario(holdout=2)
def fleet_pings(scene: Scene) -> None:
    """Known hosts, of which a few are off, are pinged all at once by oping or check_icmp."""
    dice = scene.dice
    scene.v6 &= scene.variant == 0
    monitor, fleet = scene.client(), scene.server(dice.size(12, 60), scattered=dice.chance(0.5))
    live = dice.sample(fleet.addresses, len(fleet.addresses) - dice.randint(1, 3))
    fleet.silence(but=live)
    addresses = " ".join(fleet.addresses)
    if scene.variant == 0:
        interval = dice.choice([1, 2, 5])
        report = monitor.run(f"timeout 60 oping -c {40 // interval} -i {interval} {addresses}")
        require(report, "bytes from", len(live))
        return
    for _ in paced(range(4), 1 / dice.uniform(10, 15)):
        command = f"{PLUGINS}/check_icmp -n 5 -t 10 -w 900,50% -c 2000,100% -H {addresses}"
        require(monitor.run(command, ok=(0, 1, CRITICAL)), "pl=0%")


@scenario(holdout=1, threads=80)
def chrony_clients(scene: Scene) -> None:
    """Machines that start up and measure their clocks against four servers, one of them dead."""
    dice = scene.dice
    clients, servers = scene.client(dice.size(10, 80)), scene.server(4, scattered=True)
    servers.silence(but=servers.addresses[:3])
    quiet = ["cmdport 0", "bindcmdaddress /"]
    settings = listing("chrony.conf", [*quiet, "local stratum 2", "allow", "pidfile /run/ntp.pid"])
    servers.serve(f"{CHRONYD} -d -f {settings}", 123, "udp")
    sources = [f"server {address} iburst" for address in servers.addresses]

    def one(address: str, _: Dice) -> None:
        own = [f"bindacqaddress {address}", f"pidfile /run/{address}.pid"]
        settings = listing(f"chrony-{address}.conf", [*quiet, *sources, *own])
        run(f"{CHRONYD} -Q -t 25 -f {settings}", says="System clock wrong by")

    with clients.entered():
        each(clients.addresses, len(clients.addresses) / dice.uniform(5, 30), dice, one, even=True)
