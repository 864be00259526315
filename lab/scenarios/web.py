"""Harmless web traffic, much of it shaped like a flood, a slow attack or guessing."""

import time
from collections.abc import Iterator
from itertools import islice

from lab.catalogue import scenario
from lab.clients.http import AGENTS, FORM, Http, basic, form, look_up, visit
from lab.clients.sockets import Endpoint, connect, each, each_pausing, knock, paced
from lab.network import Host
from lab.sandbox import PASSWORD, USERS, run
from lab.scene import Dice, Scene
from lab.servers.data import dns
from lab.servers.web import FILES, LARGE_FILE, web


def site(scene: Scene, tls: bool, addresses: int = 1) -> tuple[Host, Endpoint]:
    server, port = scene.server(addresses, scattered=True), scene.port(443 if tls else 80)
    web(scene, server, port, tls)
    return server, (server.address, port)


def crowd_or_gateway(scene: Scene) -> Host:
    return scene.client(1 if scene.variant % 2 else scene.dice.size(20, 250), scattered=True)


def visitors(scene: Scene, clients: Host) -> None:
    dice = scene.dice
    tls = scene.variant % 3 == 1
    _, target = site(scene, tls)
    rate = scene.cycle([dice.uniform(200, 500), dice.scale(30, 200), dice.scale(80, 400), 15])
    rate = min(rate, 60) if tls else rate  # A handshake costs both ends several milliseconds.
    count = int(min(rate * dice.uniform(15, 40), 1200 if tls else 3500))
    most_requests = dice.choice([1, 1, 4])

    def one(_: int, dice: Dice) -> None:
        source = dice.choice(clients.addresses)
        if dice.chance(0.02):
            knock(source, target, 5)
        else:
            visit(
                source, target, dice, tls, dice.size(1, most_requests), 42 if count > 900 else FILES
            )

    with clients.entered():
        each(range(count), rate, dice, one, at_once=150 if scene.far_side else 30)


@scenario(train=7, holdout=2, heavy=True, threads=100)
def busy_web(scene: Scene) -> None:
    visitors(scene, scene.client(scene.dice.size(30, 3000), scattered=scene.dice.chance(0.7)))


@scenario(train=7, holdout=2, heavy=True, threads=100)
def gateway(scene: Scene) -> None:
    """The same visitors, seen behind a NAT gateway or a few load balancers."""
    visitors(scene, scene.client(scene.dice.choice([1, 1, 1, 3])))


@scenario(train=8, holdout=2, heavy=True, threads=50)
def rush_hour(scene: Scene) -> None:
    """The highest harmless rates. Requests are made up ahead, so that the clients keep up."""
    dice = scene.dice
    scene.round_trip = min(scene.round_trip, 0.02)
    clients = scene.client(scene.cycle([dice.size(300, 4000), 1, dice.size(30, 300), 2]), True)
    _, target = site(scene, tls=False)
    rate, workers = dice.scale(300, 1200), 40
    visits = [
        (
            dice.choice(clients.addresses),
            f"GET /{dice.randrange(40)}?{dice.word(0, 30)} HTTP/1.1\r\nHost: www.lab.test\r\n"
            f"User-Agent: {dice.choice(AGENTS)}\r\nCookie: id={'c' * dice.size(8, 900)}\r\n"
            "Connection: close\r\n\r\n",
        )
        for _ in range(6000)
    ]

    def worker(number: int, dice: Dice) -> None:
        for source, request in paced(visits[number::workers], rate / workers, dice):
            with connect(source, target) as connection:
                connection.sendall(request.encode())
                while connection.recv(65536):
                    pass

    with clients.entered():
        each(range(workers), rate, dice, worker)


@scenario(train=4, holdout=1, heavy=True, threads=80)
def api_pool(scene: Scene) -> None:
    """A service that calls another over a pool of kept connections."""
    dice = scene.dice
    tls = scene.variant % 2 == 1
    clients, (_, target) = scene.client(dice.choice([1, 1, 6])), site(scene, tls)
    pool, rate = dice.size(4, 80), dice.scale(40, 600)
    calls = int(min(rate * 25, 5000) / pool)

    def worker(_: int, dice: Dice) -> None:
        with Http(dice.choice(clients.addresses), target, dice, tls) as http:
            for _ in paced(range(calls), rate / pool, dice):
                http.browse(40)

    with clients.entered():
        each(range(pool), 100, dice, worker)


@scenario(train=8, heavy=True)
def pollers(scene: Scene) -> None:
    """Programs that ask the very same thing again and again: a host's workers, or devices."""
    dice = scene.dice
    scene.round_trip = min(scene.round_trip, 0.02)
    is_crowd, workers = scene.variant % 4 == 3, 8
    clients, (_, target) = scene.client(400 if is_crowd else 1, True), site(scene, tls=False)
    rate = dice.scale(80, 400) if is_crowd else dice.uniform(15, 70)
    per_connection = 25 if scene.variant % 4 == 1 else 1

    def worker(_: int, dice: Dice) -> None:
        turns = paced(range(int(rate * 20 / workers)), rate / workers, dice)
        for _ in turns:
            with Http(dice.choice(clients.addresses), target, Dice(0)) as http:
                http.request("/0")
                for _ in islice(turns, per_connection - 1):
                    http.request("/0")

    with clients.entered():
        each(range(workers), rate, dice, worker)


@scenario(train=6, holdout=2, threads=200)
def browsing(scene: Scene) -> None:
    """Pages that pull from many servers at once, with spare connections opened ahead."""
    dice = scene.dice
    tls = scene.variant % 3 != 2
    servers, (_, port) = site(scene, tls, dice.size(20, 150))
    resolver, clients = scene.server(), scene.client(dice.choice([1, 1, 5]))
    dns(scene, resolver)
    blocked = dice.sample(servers.addresses, dice.randrange(4))
    if blocked:
        servers.silence(but=sorted(set(servers.addresses) - set(blocked)))

    def fetch(source: str, address: str, dice: Dice) -> None:
        look_up(source, resolver.address, dice)
        if address in blocked:
            knock(source, (address, port), 8)
        elif dice.chance(0.12):
            with connect(source, (address, port)):
                time.sleep(dice.uniform(5, 15))
        else:
            with Http(source, (address, port), dice, tls) as http:
                for _ in range(dice.size(1, 6)):
                    http.browse()
                time.sleep(dice.scale(0.5, 20))

    def page(_: int, dice: Dice) -> None:
        source, hosts = (
            dice.choice(clients.addresses),
            dice.sample(servers.addresses, dice.size(3, 20)),
        )
        wanted = [address for address in hosts for _ in range(dice.size(1, 5))]
        each(wanted, 40, dice, lambda address, dice: fetch(source, address, dice))

    with clients.entered():
        each(range(dice.randint(5, 12)), 0.3, dice, page)


@scenario(train=4, holdout=1, slow=True, threads=250)
def long_polling(scene: Scene) -> None:
    dice = scene.dice
    tls = scene.variant >= 2
    clients, (_, target) = crowd_or_gateway(scene), site(scene, tls)
    wait = dice.uniform(15, 35)

    def listener(dice: Dice) -> Iterator[float]:
        with Http(dice.choice(clients.addresses), target, dice, tls) as http:
            for _ in range(3):
                seconds = min(wait, dice.uniform(1, 3 * wait))
                http.socket.sendall(http.head(f"/app/wait/{seconds:.1f}"))
                yield seconds
                http.response()

    with clients.entered():
        each_pausing(dice.size(60, 300), dice.scale(8, 80), dice, listener, workers=40)


@scenario(train=4, holdout=1, slow=True, threads=60)
def idle_connections(scene: Scene) -> None:
    """Many kept connections that are mostly quiet, with a small request now and then."""
    dice = scene.dice
    tls = scene.variant >= 2
    clients, (_, target) = crowd_or_gateway(scene), site(scene, tls)
    heartbeat = dice.uniform(10, 30)

    def hold(dice: Dice) -> Iterator[float]:
        with Http(dice.choice(clients.addresses), target, dice, tls) as http:
            for _ in range(dice.randint(1, 3)):
                http.browse(30)
                yield heartbeat

    with clients.entered():
        each_pausing(dice.size(80, 500), dice.scale(10, 200), dice, hold, workers=50)


@scenario(train=3, holdout=1, threads=80)
def slow_links(scene: Scene) -> None:
    """Uploads that crawl, and video players that read only as fast as they play."""
    dice = scene.dice
    clients, (server, target) = crowd_or_gateway(scene), site(scene, tls=False)
    server.tune("ipv4/tcp_wmem", "4096 16384 65536")

    def one(_: int, dice: Dice) -> None:
        pieces, size = dice.randint(10, 30), dice.size(500, 8000)
        with Http(dice.choice(clients.addresses), target, dice, window=16384) as http:
            if dice.chance(0.5):
                http.socket.sendall(http.head("/app/upload", pieces * size))
                for _ in paced(range(pieces), 1, dice):
                    http.socket.sendall(dice.randbytes(size))
                http.response()
            else:
                http.socket.sendall(http.head(f"/{LARGE_FILE}"))
                for _ in paced(range(pieces), 1, dice):
                    http.socket.recv(4 * size)

    with clients.entered():
        each(range(dice.size(10, 50)), 2, dice, one)


@scenario(train=3, holdout=2)
def crawler(scene: Scene) -> None:
    """One client that fetches a whole site, dead links included."""
    dice = scene.dice
    client, (server, (_, port)) = scene.client(), site(scene, tls=False)
    count = dice.size(60, 100 if scene.far_side else 500)
    names = [dice.word() if dice.chance(0.15) else dice.randrange(FILES) for _ in range(count)]
    urls = " ".join(f"http://{server.literal}:{port}/{name}" for name in names)
    if scene.holdout:
        client.run(
            f"wget -q -O /dev/null {'--no-http-keep-alive' * scene.variant} {urls}", ok=(0, 8)
        )
    else:
        options = scene.cycle(["-H Connection:close", "-Z --parallel-max 8", "--rate 10/s"])
        client.run(f"curl -gsS {options} {urls}")


@scenario(train=6, holdout=2)
def web_logins(scene: Scene) -> None:
    """Clients that are challenged before each Basic login, and people who fill in a form."""
    dice = scene.dice
    clients, (server, target) = crowd_or_gateway(scene), site(scene, tls=False)
    count = dice.size(30, 300)
    slips = set(dice.sample(range(count), 3))

    def one(number: int, dice: Dice) -> None:
        source, user = dice.choice(clients.addresses), dice.choice(USERS)
        if scene.holdout and scene.variant:
            url = f"http://{server.literal}:{target[1]}/private/"
            run(f"wget -q -O /dev/null --user {user} --password {PASSWORD} {url}")
            return
        with Http(source, target, dice) as http:
            by_form = scene.variant % 3 == 0
            http.request("/app/login" if by_form else "/private/")
            for password in [dice.word()] * (number in slips) + [PASSWORD]:
                if by_form:
                    time.sleep(dice.uniform(2, 6))
                    http.request("/app/login", form(user, password), FORM)
                else:
                    http.request("/private/", headers=basic(user, password))
            http.browse()

    with clients.entered():
        each(range(count), count / dice.uniform(20, 50), dice, one)


@scenario(train=4, holdout=1)
def bulk_transfer(scene: Scene) -> None:
    tls = scene.variant >= 2
    client, (_, target) = scene.client(), site(scene, tls)
    with client.entered(), Http(client.address, target, scene.dice, tls) as http:
        if scene.variant % 2:
            http.request("/app/upload", bytes(scene.dice.size(2e6, 10e6)))
        else:
            http.request(f"/{LARGE_FILE}")
