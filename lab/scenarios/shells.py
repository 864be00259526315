"""Telnet sessions: ordinary work, an administrator's su, and a root shell got without su."""

import shutil
import time
from pathlib import Path

from lab.catalogue import scenario
from lab.clients.sockets import each
from lab.clients.terminal import Terminal, telnet
from lab.sandbox import PASSWORD, USERS, LabError
from lab.scenarios.staging import stage
from lab.scene import Dice, Scene
from lab.servers.logins import login_service

USER_WORK = (
    *("ls", "ls -la", "pwd", "id", "date", "uptime", "uname -a", "df -h .", "ps", "whoami"),
    *("echo done > notes.txt", "mkdir -p work", "ls /usr/share | head -30", "cat /etc/os-release"),
    *("grep -c bash /etc/passwd", "ls /nowhere", "touch todo; chmod 600 todo", "ls -l /etc | head"),
    *("echo '# report' > report.md", "cp /etc/hosts hosts.old", "free -m", "wc -l /etc/services"),
)
ADMIN_WORK = ("id", "ps aux | head", "ls -l /var/log", "cat /etc/hosts", "df -h .", "ss -lnt")
INTRUDER_WORK = ("id", "whoami", "head -3 /etc/shadow", "cat /etc/passwd", "uname -a", "ls -la")
# A program to plant with the set-uid bit, and the arguments that make it give a shell.
HELPERS = (
    (
        ("bash", "-p"),
        ("setpriv", "--reuid=0 --regid=0 --clear-groups bash"),
        ("dash", "-p"),
        ("env", "/bin/sh -p"),
    ),
    (("find", ". -maxdepth 0 -exec /bin/bash -p ';'"), ("nice", "/bin/dash -p")),
)


def work(terminal: Terminal, commands: tuple[str, ...], count: int) -> None:
    for command in terminal.dice.choices(commands, k=count):
        terminal.command(command)


def keystroke(dice: Dice) -> float:
    return dice.choice([0, dice.uniform(0.04, 0.15), dice.uniform(0.04, 0.15)])


@scenario(train=8, holdout=2)
def telnet_work(scene: Scene) -> None:
    server = scene.server()
    command = telnet((server.address, login_service(scene, server, "telnet")), scene.holdout)

    def session(number: int, dice: Dice) -> None:
        role = ("user", "su", "root", "user", "su")[(scene.variant + number) % 5]
        with Terminal(command, dice, keystroke(dice)) as terminal:
            slips = [dice.word()] if dice.chance(0.2) else []
            terminal.telnet_login(
                "root" if role == "root" else dice.choice(USERS), [*slips, PASSWORD]
            )
            work(terminal, ADMIN_WORK if role == "root" else USER_WORK, dice.size(2, 12))
            if role == "su":
                terminal.type(dice.choice(["su", "su -", "su root", "su - root"]))
                terminal.give_passwords([PASSWORD])
                work(terminal, ADMIN_WORK, dice.size(1, 6))
                terminal.command("exit")
            terminal.type("exit")

    with scene.client().entered():
        each(range(scene.dice.randint(3, 6)), 0.3, scene.dice, session)


@scenario(train=10, holdout=2)
def root_shell(scene: Scene) -> None:
    dice = scene.dice
    attacker, victim = scene.client(), scene.server()
    command = telnet((victim.address, login_service(scene, victim, "telnet")), scene.holdout)
    program, arguments = scene.cycle(scene.by_split(HELPERS[0], HELPERS[1]))
    # /var/tmp is the sandbox's own: no other process of the machine sees the helper.
    helper = Path("/var/tmp", dice.choice(["", "."]) + dice.word())
    shutil.copy(Path("/usr/bin", program), helper)
    helper.chmod(0o4755)
    stage(scene, "u2r", attacker, victim, 30)
    with attacker.entered(), Terminal(command, dice, keystroke(dice)) as terminal:
        terminal.telnet_login(dice.choice(USERS), [PASSWORD])
        work(terminal, USER_WORK, dice.randrange(6))
        if dice.chance(0.5):
            terminal.command("find /var/tmp -perm -4000")
        if not terminal.command(f"{helper} {arguments}").endswith("# "):
            raise LabError("the helper gave no root shell")
        work(terminal, INTRUDER_WORK, dice.randint(1, 5))
        terminal.command("exit")
        terminal.type("exit")
        time.sleep(0.5)
