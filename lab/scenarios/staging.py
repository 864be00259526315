"""Labels an attack and, in a busy take, surrounds it with harmless traffic."""

import time

from lab.clients.http import look_up, visit
from lab.clients.sockets import each
from lab.network import Host
from lab.scene import Attack, AttackClass, Dice, Scene
from lab.servers.data import dns
from lab.servers.web import web

BACKGROUND_VISITS = 1500
LEAD_SECONDS = 5


def stage(
    scene: Scene,
    kdd_class: AttackClass,
    attacker: Host,
    victim: Host,
    seconds: float,
    kind: str | None = None,
) -> None:
    """Call just before an attack of about `seconds`. The attacker must send nothing else."""
    scene.attacks.append(Attack(kdd_class, attacker.networks, victim.networks, kind))
    if scene.busy:
        shared = not victim.filtered and len(victim.addresses) == 1
        background(scene, victim if shared else scene.server(), seconds + 3 * LEAD_SECONDS)
        time.sleep(LEAD_SECONDS)


def background(scene: Scene, server: Host, seconds: float) -> None:
    dice = scene.dice.fork()
    port = next(port for port in (443, 8443, 29443) if port not in server.ports)
    tls = dice.chance(0.4)
    web(scene, server, port, tls)
    if 53 not in server.ports:
        dns(scene, server)
    crowd = scene.client(dice.choice([1, 30, 200]), scattered=dice.chance(0.5))
    rate = min(dice.scale(5, 12) if tls else dice.scale(15, 120), BACKGROUND_VISITS / seconds)

    def one(_: int, dice: Dice) -> None:
        source = dice.choice(crowd.addresses)
        if dice.chance(0.5):
            look_up(source, server.address, dice)
        visit(source, (server.address, port), dice, tls, dice.size(1, 3), largest=45)

    crowd.spawn(lambda: each(range(int(rate * seconds)), rate, dice, one, at_once=40))
