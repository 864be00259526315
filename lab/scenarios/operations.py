"""Harmless work of operators and back ends: monitoring, retries, databases and diagnostics."""

import time

from lab.catalogue import scenario
from lab.clients import packets
from lab.clients.http import Http
from lab.clients.packets import Flag
from lab.clients.sockets import ask, connect, each, knock, paced
from lab.sandbox import run
from lab.scene import Dice, Scene
from lab.servers.data import postgres, redis
from lab.servers.simple import answer, long_path, open_ports
from lab.servers.web import web

CHECKED_PORTS = (22, 25, 80, 443, 3306, 5432, 5666, 6379, 8080, 9100, 10050)


@scenario(train=7, holdout=2, slow=True, threads=80)
def monitoring(scene: Scene) -> None:
    """Rounds of checks on the same ports of the same hosts, a few of which are down."""
    dice = scene.dice
    monitor, fleet = scene.client(), scene.server(dice.size(15, 70), dice.chance(0.3))
    ports = dice.sample(CHECKED_PORTS, dice.randint(2, 6))
    open_ports(fleet, ports)
    dead = dice.sample(fleet.addresses, max(1, int(len(fleet.addresses) * dice.uniform(0, 0.15))))
    fleet.silence(but=sorted(set(fleet.addresses) - set(dead)))
    checks = [(address, port) for address in fleet.addresses for port in [0, *ports]]
    checks += [(address, 8081) for address in dice.sample(fleet.addresses, 2)]
    talks = {port: dice.choice([b"", b"check " + dice.word(4, 90).encode()]) for port in ports}
    period, reset = dice.choice([10, 15, 30]), dice.chance(0.3)
    if spread := dice.chance(0.6):
        dice.shuffle(checks)

    def check(target: tuple[str, int], dice: Dice) -> None:
        address, port = target
        if not port:
            packets.send(
                packets.echo(monitor.address, address, dice.getrandbits(16), 1, bytes(56), dice), 1
            )
        elif scene.holdout and not talks.get(port):
            run(f"nc -nz -w 2 {address} {port}", ok=(0, 1))
        else:
            knock(monitor.address, target, 3, reset, talks.get(port, b""))

    def one_round(_: int, dice: Dice) -> None:
        each(checks, len(checks) / (period if spread else 2), dice, check, even=True)

    with monitor.entered():
        each(range(dice.randint(4, 6)), 1 / period, dice, one_round, even=True)


@scenario(train=4, holdout=1, slow=True, needs_answers=True, threads=120)
def polling(scene: Scene) -> None:
    """Rounds of pings or SNMP requests to known devices, most of which answer."""
    dice = scene.dice
    monitor, fleet = scene.client(), scene.server(dice.size(15, 90), dice.chance(0.3))
    alive = dice.sample(fleet.addresses, int(len(fleet.addresses) * dice.uniform(0.82, 1)))
    fleet.silence(but=alive)
    period = dice.choice([5, 10, 20])
    if scene.holdout:
        monitor.run(f"fping -q -c 6 -p {period * 1000}", "\n".join(fleet.addresses), ok=(0, 1))
        return
    for address in alive:
        answer(fleet, address, 161, lambda request: [request + bytes(len(request) % 7 * 40)])

    def poll(address: str, dice: Dice) -> None:
        for number in paced(range(6), 1 / period):
            if scene.variant % 2:
                for _ in range(4 if address in alive else 1):
                    ask(monitor.address, (address, 161), dice.randbytes(dice.randint(40, 90)), 1, 2)
            else:
                packets.send(packets.echo(monitor.address, address, 7, number, bytes(56), dice), 1)

    with monitor.entered():
        each(fleet.addresses, dice.scale(5, 200), dice, poll, even=True)


@scenario(train=6)
def service_checks(scene: Scene) -> None:
    """Checks of many services on each of a few like servers, one of which is down throughout."""
    dice = scene.dice
    monitor, fleet = scene.client(), scene.server(dice.randint(4, 9), dice.chance(0.5))
    open_ports(fleet, ports := dice.sample(CHECKED_PORTS, dice.randint(7, 11)))
    fleet.silence(but=dice.sample(fleet.addresses, len(fleet.addresses) - 1))
    checks = [(address, port) for address in fleet.addresses for port in ports]
    dice.shuffle(checks)
    rate, request = len(checks) / dice.uniform(3, 12), b"check" * (scene.variant % 2)
    with monitor.entered():
        each(checks * 2, rate, dice, lambda end, _: knock(monitor.address, end, 4, says=request))


@scenario(train=12, needs_answers=True, threads=80)
def roll_call(scene: Scene) -> None:
    """One pass over known hosts all over the world: a command for a fleet, or a test of latency."""
    dice = scene.dice
    caller, fleet = scene.client(), scene.server(dice.size(20, 250), scattered=True)
    open_ports(fleet, [22])
    fleet.silence(
        dice.sample(fleet.addresses, int(len(fleet.addresses) * dice.uniform(0.72, 0.95)))
    )

    def call(address: str, dice: Dice) -> None:
        if scene.variant % 2:
            packets.send(packets.echo(caller.address, address, 9, 1, bytes(32), dice), 1)
        else:
            knock(caller.address, (address, 22), 4, says=b"SSH-2.0-OpenSSH_9.2p1\r\n")

    with caller.entered():
        each(fleet.addresses, dice.scale(8, 200), dice, call)


@scenario(train=6, holdout=1, threads=50)
def health_checks(scene: Scene) -> None:
    """Load balancers that test their back ends: by request, by handshake, or by half of one."""
    dice = scene.dice
    kind = scene.cycle(["request", "reset", "half-open", "close"])
    balancers, backends = scene.client(dice.randint(1, 4)), scene.server(dice.size(1, 12))
    web(scene, backends, port := scene.port(80))
    period = dice.choice([0.5, 1, 2, 5])

    def watch(pair: tuple[str, str], dice: Dice) -> None:
        source, target = pair[0], (pair[1], port)
        for _ in paced(range(int(45 / period)), 1 / period):
            if kind == "request":
                with Http(source, target, Dice(0)) as http:
                    http.request("/0", headers="Connection: close\r\n")
            elif kind == "half-open":
                origin = source, dice.randrange(1024, 65536)
                packets.send([packets.tcp(origin, target, Flag.SYN, dice)], 1)
            else:
                knock(source, target, 2, reset=kind == "reset")

    pairs = [(source, target) for source in balancers.addresses for target in backends.addresses]
    with balancers.entered():
        each(pairs, len(pairs) / period, dice, watch)


@scenario(train=10, holdout=3, slow=True, threads=60)
def dead_service(scene: Scene) -> None:
    """Clients that keep trying a service, or the few servers of a cluster, that is gone."""
    dice = scene.dice
    clients = scene.client(dice.choice([1, 1, dice.size(3, 40)]))
    servers = scene.server(dice.choice([1, 1, 3]))
    if (stance := scene.cycle(["closed", "dropped", "closed", "dropped", "rejected"])) != "closed":
        servers.firewall("drop" if stance == "dropped" else "reject with icmpx admin-prohibited")
    port = scene.port(dice.choice([22, 80, 443, 445, 1883, 3306, 5432, 9092]))
    pause, growth = dice.scale(0.15, 4), dice.choice([1, 1, 1.5])
    pause *= max(1, len(clients.addresses) / 8)
    timeout, end = dice.choice([1, 5, 20]), time.monotonic() + dice.uniform(40, 100)
    over_udp = scene.variant in (7, 8)

    def retry(source: str, dice: Dice) -> None:
        wait = pause
        while time.monotonic() < end:
            target = dice.choice(servers.addresses), port
            if over_udp:
                ask(source, (target[0], 123), bytes(48), min(timeout, 2), 3)
            elif scene.holdout and wait > 0.5:
                run(f"nc -nz -w {timeout} -s {source} {target[0]} {port}", ok=(1,))
            else:
                knock(source, target, timeout)
            time.sleep(wait)
            wait = min(wait * growth, 15)

    with clients.entered():
        each(clients.addresses * dice.choice([1, 1, 3]), 10, dice, retry)


@scenario(train=8)
def lost_uplink(scene: Scene) -> None:
    """A host with no way out tries every address of the cloud services that it needs."""
    dice = scene.dice
    client = scene.client()
    pools = [scene.server(dice.randint(2, 4)) for _ in range(dice.randint(3, 9))]
    pools.append(scene.server(dice.size(4, 25), scattered=True))
    for pool in pools:
        pool.firewall("reject with icmpx admin-prohibited" if scene.variant == 7 else "drop")
    dice.shuffle(pools)
    addresses = [address for pool in pools for address in pool.addresses]

    def reach(address: str, _: Dice) -> None:
        if scene.variant % 4 == 2:
            ask(client.address, (address, 123), bytes(48), 1, 2)
        else:
            knock(client.address, (address, 443), 3)

    with client.entered():
        each(addresses, dice.scale(2, 20), dice, reach)


@scenario(train=3, holdout=1, threads=150)
def outage(scene: Scene) -> None:
    """A server with steady visitors goes away for a while, and comes back."""
    dice = scene.dice
    clients, server = scene.client(dice.size(1, 200), scattered=True), scene.server()
    web(scene, server, port := scene.port(80))
    rate = dice.scale(5, 40)

    def one(_: int, dice: Dice) -> None:
        request = f"GET /{dice.randrange(25)}?{dice.word(0, 200)} HTTP/1.0\r\n\r\n".encode()
        knock(dice.choice(clients.addresses), (server.address, port), 8, says=request)

    visits = clients.spawn(lambda: each(range(int(rate * 45)), rate, dice, one))
    time.sleep(15)
    server.firewall(scene.cycle(["meta l4proto tcp reject with tcp reset", "drop"]))
    time.sleep(15)
    server.run("nft flush ruleset")
    visits.join()


@scenario(train=3, holdout=1, heavy=True, threads=100)
def database(scene: Scene) -> None:
    dice = scene.dice
    client, server, port = scene.client(), scene.server(), scene.port(5432)
    pgbench = f"{postgres(server, port)}/pgbench -U postgres -p {port}"
    server.run(f"{pgbench} -h 127.0.0.1 -i -q postgres")
    loads = ["-C -S -c 8 -R 40", "-c 12 -R 120", "-S -c 80 -R 6"], ["-C -N -M extended -c 4 -R 25"]
    load = scene.cycle(scene.by_split(*loads))
    client.run(f"{pgbench} -h {server.address} -n {load} -T {dice.randint(20, 35)} postgres")


@scenario(train=4, holdout=1, heavy=True, threads=60)
def cache(scene: Scene) -> None:
    """Redis, with a connection for each page of an application, or with a pool."""
    dice = scene.dice
    clients, server, port = scene.client(dice.choice([1, 1, 8])), scene.server(), scene.port(6379)
    redis(server, port)
    pooled, rate = scene.variant % 2 == 1, dice.scale(80, 500)

    def one(_: int, dice: Dice) -> None:
        with connect(dice.choice(clients.addresses), (server.address, port)) as connection:
            for _ in paced(range(400 if pooled else dice.size(1, 6)), rate / 10, dice):
                key = f"page:{dice.size(1, 3000)}"
                store = f"SET {key} {'v' * dice.size(10, 1200)}"
                connection.sendall(f"{store if dice.chance(0.3) else 'GET ' + key}\r\n".encode())
                connection.recv(65536)

    with clients.entered():
        each(range(25 if pooled else min(int(rate * 20), 3000)), rate, dice, one, at_once=100)


@scenario(train=4, holdout=1)
def traceroute(scene: Scene) -> None:
    dice = scene.dice
    client, servers = scene.client(), scene.server(dice.randint(1, 4), scattered=True)
    hops = scene.server(dice.randint(6, 18), scattered=True)
    long_path(servers, hops.addresses)
    if scene.variant == 3:
        servers.silence()
    for address in servers.addresses:
        if scene.holdout:
            client.run(f"mtr -n -r -c 8 {address}")
        else:
            client.run(f"traceroute -n -w 1 {scene.cycle(['', '-I', '-T', ''])} {address}")
        time.sleep(2)


@scenario(train=3, holdout=1)
def pings(scene: Scene) -> None:
    """A check of the path: steady pings, quick ones, and ones large enough to be fragmented."""
    dice = scene.dice
    client, server = scene.client(), scene.server()
    size = scene.cycle([dice.size(2000, 20_000), 56, dice.size(1500, 60_000)])
    interval = dice.choice([0.2, 1]) if size > 56 else 0.1
    client.run(f"ping -n -q -s {size} -i {interval} -c {int(25 / interval)} {server.address}")
