"""The capture in examples/: a minute of web and DNS traffic with three attacks in it."""

import time

from lab.catalogue import TAKES, Take
from lab.clients import packets
from lab.clients.http import look_up, visit
from lab.clients.logins import Dialogue
from lab.clients.packets import Flag
from lab.clients.sockets import each
from lab.scenarios.scans import nmap
from lab.scenarios.staging import stage
from lab.scene import Dice, Scene
from lab.servers.data import dns
from lab.servers.logins import login_service
from lab.servers.web import web


def demo(scene: Scene) -> None:
    dice = scene.dice
    scene.v6, scene.far_side = False, None
    site, files, desks = scene.server(), scene.server(), scene.client(12)
    scanner, guesser, crowd = scene.client(), scene.client(), scene.client(1600, scattered=True)
    crowd.silence()
    web(scene, site, 80)
    dns(scene, site)
    ftp = files.address, login_service(scene, files, "ftp", prompt=True)

    def browse(_: int, dice: Dice) -> None:
        source = dice.choice(desks.addresses)
        look_up(source, site.address, dice)
        visit(source, (site.address, 80), dice, tls=False, requests=dice.size(1, 3), largest=22)

    browsing = desks.spawn(lambda: each(range(90), 1.5, Dice(1), browse, even=True))
    time.sleep(10)
    stage(scene, "probe", scanner, files, 2)
    nmap(scanner, "-Pn -sS --top-ports 1000 --max-rate 500", files.addresses)
    time.sleep(10)
    stage(scene, "dos", crowd, site, 2)
    sources = ((address, dice.randrange(1024, 65536)) for address in crowd.addresses)
    with crowd.entered():
        packets.send((packets.tcp(s, (site.address, 80), Flag.SYN, dice) for s in sources), 800)
    time.sleep(10)
    stage(scene, "r2l", guesser, files, 15)
    with guesser.entered():
        for _ in range(10):
            with Dialogue("ftp", guesser.address, ftp) as dialogue:
                dialogue.log_in("admin", [dice.word() for _ in range(3)], pause=0.5)
    browsing.join()


TAKES.append(Take("demo", demo, "demo", variant=0))
