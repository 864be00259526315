"""Harmless logins, many in a row: parallel SSH, a slip of the finger, and mail."""

import time

from lab.catalogue import scenario
from lab.clients.sockets import each, paced
from lab.sandbox import PASSWORD, ROOT, USERS, run, write
from lab.scenarios.toolbox.common import listing, require
from lab.scene import Dice, Scene
from lab.servers.logins import KEY, login_service

SSH_OPTIONS = "-F none -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
COMMANDS = ("uptime", "'df -h /run'", "'uname -a'", "id", "'cat /etc/services'", "true")
WRONG_PASSWORD = 5
MBSYNC = """
IMAPStore {user}-far
Host {address}
Port {port}
User {user}
Pass {password}
SSLType None
AuthMechs LOGIN

MaildirStore {user}-near
Inbox {root}/mail-{user}

Channel {user}
Far :{user}-far:
Near :{user}-near:
Create Near
SyncState *
"""


@scenario(holdout=3, heavy=True, threads=150)
def pssh_fleet(scene: Scene) -> None:
    """A few commands, each on all hosts of a fleet."""
    dice = scene.dice
    scene.v6, scene.round_trip = False, min(scene.round_trip, 0.08)
    client, fleet = scene.client(), scene.server(dice.randint(8, 30), scattered=dice.chance(0.3))
    port = login_service(scene, fleet, "ssh")
    # One server plays the fleet, and Dropbear admits five logins at a time from an address.
    at_once = scene.cycle([3, 4, 32])
    options = f"-h {listing('fleet', fleet.addresses)} -l deploy -p {at_once} -t 30 -i"
    for command in paced(dice.sample(COMMANDS, dice.randint(1, 3)), 1 / dice.uniform(4, 12)):
        client.run(f"parallel-ssh {options} -x '{SSH_OPTIONS} -i {KEY} -p {port}' {command}")


@scenario(holdout=1)
def sshpass_script(scene: Scene) -> None:
    """A script that logs in for each step. Its first run or two have a mistyped password."""
    dice = scene.dice
    scene.round_trip = min(scene.round_trip, 0.1)
    client, server = scene.client(), scene.server()
    port = login_service(scene, server, "ssh")
    ssh = f"ssh {SSH_OPTIONS} -o PubkeyAuthentication=no -p {port} deploy@{server.address}"
    for _ in range(dice.randint(1, 2)):
        client.run(f"sshpass -p {PASSWORD[:-1]} {ssh} true", ok=(WRONG_PASSWORD,))
        time.sleep(dice.uniform(3, 6))
    for _ in paced(range(dice.randint(10, 25)), dice.uniform(0.7, 3)):
        client.run(f"sshpass -p {PASSWORD} {ssh} {dice.choice(COMMANDS)}")


@scenario(holdout=1)
def swaks_notices(scene: Scene) -> None:
    """An application that logs in to its mail server for each notice that it sends."""
    dice = scene.dice
    scene.v6 = False
    client, server = scene.client(), scene.server()
    port, count = login_service(scene, server, "smtp"), dice.size(20, 70)
    login = f"--auth {dice.choice(['LOGIN', 'PLAIN'])} -au deploy -ap {PASSWORD}"

    def one(_: int, dice: Dice) -> None:
        body = " ".join(dice.word() for _ in range(dice.size(5, 120)))
        mail = f"--from shop@lab.test --to {dice.word()}@lab.test --body '{body}'"
        run(f"swaks --server {server.address} --port {port} --helo lab.test {login} {mail}")

    with client.entered():
        each(range(count), count / dice.uniform(20, 40), dice, one, at_once=10)


@scenario(holdout=1)
def mbsync_accounts(scene: Scene) -> None:
    """One machine fetches several mailboxes, and then polls them."""
    dice = scene.dice
    scene.round_trip = min(scene.round_trip, 0.1)
    client, server = scene.client(), scene.server()
    port, users = login_service(scene, server, "imap"), dice.sample(USERS, dice.randint(3, 6))
    for user in users:
        for number in range(dice.size(3, 60)):
            body = f"{dice.word(60, 70)}\n" * dice.size(3, 500)
            write(f"home/{user}/Maildir/new/{number}.lab", f"Subject: {dice.word()}\n\n{body}")
        run(f"chown -R {user}: {ROOT}/home/{user}")
    common = {"address": server.address, "port": port, "password": PASSWORD, "root": ROOT}
    accounts = (MBSYNC.format(user=user, **common) for user in users)
    settings = listing("mbsyncrc", accounts)
    for _ in paced(range(4), 1 / dice.uniform(6, 13)):
        client.run(f"timeout 30 mbsync -c {settings} -a")
    require(run(f"find {ROOT}/mail-{users[0]}/new -type f"), "U=", 3)
