"""Password guessing, against the lab's own accounts."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from lab.catalogue import scenario
from lab.clients.http import FORM, Http, basic, form
from lab.clients.logins import Dialogue
from lab.clients.sockets import Endpoint, each, paced
from lab.clients.terminal import ASKS_PASSWORD, Terminal, ssh_options, telnet
from lab.network import Host
from lab.sandbox import USERS, write
from lab.scenarios.staging import stage
from lab.scene import Dice, Scene
from lab.servers.logins import login_service
from lab.servers.web import web

GUESSED_USERS = ("root", "admin", "test", "guest", "oracle", "user", *USERS[:2])
# How many tries, the least and most seconds between connections, and connections at a time.
STYLES = (
    ((40, 120), (0.05, 0.5), 8),
    ((8, 14), (0.5, 3), 1),
    ((150, 400), (0.02, 0.2), 16),
    ((12, 18), (6, 12), 1),
    ((15, 40), (0.1, 1), 3),
)
# The holdout's tools for each service.
TOOLS = {
    "ssh": ("hydra", "medusa", "ncrack"),
    "ftp": ("medusa", "hydra", "ncrack"),
    "telnet": ("ncrack",),
    "pop3": ("hydra",),
    "imap": ("hydra",),
    "smtp": ("hydra",),
    "basic": ("medusa", "hydra"),
    "form": ("hydra",),
}
# What each try leaves in the recording. A tool can exit with 0 and have tried nothing.
EVIDENCE = {
    "ftp": b"530 ",
    "telnet": b"assword:",
    "pop3": b"-ERR",
    "imap": b" NO [",
    "smtp": b"535 ",
    "basic": b"Authorization: Basic",
    "form": b"Wrong name",
}

Attempt = Callable[[str, list[str], Dice], None]


@dataclass
class Guesser:
    scene: Scene
    protocol: str
    attacker: Host
    victim: Host
    port: int

    @classmethod
    def against(cls, scene: Scene, protocol: str) -> "Guesser":
        scene.v6 &= not scene.holdout
        scene.evidence = EVIDENCE.get(protocol, b"")
        attacker, victim = scene.client(), scene.server()
        if protocol in ("basic", "form"):
            web(scene, victim, port := scene.port(80))
        else:
            port = login_service(scene, victim, protocol)
        return cls(scene, protocol, attacker, victim, port)

    @property
    def target(self) -> Endpoint:
        return self.victim.address, self.port

    def guess(self, attempt: Attempt, per_connection: int) -> None:
        """Training uses `attempt`, which tries some passwords on one connection."""
        scene, dice = self.scene, self.scene.dice
        if scene.holdout:
            self._use_tool()
            return
        tries, gaps, workers = scene.cycle(STYLES)
        passwords = [dice.word(3, 14) for _ in range(dice.size(*tries))]
        if self.protocol in ("ssh", "telnet"):
            del passwords[160:]
        batches = [
            passwords[start : start + per_connection]
            for start in range(0, len(passwords), per_connection)
        ]
        users = dice.sample(GUESSED_USERS, dice.choice([1, 1, 5]))
        gap = dice.scale(*gaps) * per_connection
        stage(
            scene,
            "r2l",
            self.attacker,
            self.victim,
            len(passwords) * 3 / workers + len(batches) * gap,
        )

        def work(worker: int, dice: Dice) -> None:
            for batch in batches[worker::workers]:
                attempt(dice.choice(users), batch, dice)
                time.sleep(gap)

        with self.attacker.entered():
            each(range(workers), 20, dice, work)

    def _use_tool(self) -> None:
        scene, dice = self.scene, self.scene.dice
        tool, (address, port) = scene.cycle(TOOLS[self.protocol]), self.target
        workers = dice.choice([1, 2, 4, 8])
        tries = workers * dice.randint(10, 20)
        words = write("words", "".join(f"{dice.word(5, 12)}\n" for _ in range(tries)))
        user = dice.choice(USERS)
        stage(scene, "r2l", self.attacker, self.victim, 50)
        if tool == "hydra":
            module = {
                "basic": "http-get /private/",
                "form": "http-post-form /app/login:user=^USER^&password=^PASS^:S=session",
            }.get(self.protocol, self.protocol)
            command = (
                f"hydra -I -l {user} -P {words} -t {workers} -w 8 -s {port} {address} {module}"
            )
        elif tool == "medusa":
            module = "http -m DIR:private/" if self.protocol == "basic" else self.protocol
            command = f"medusa -h {address} -n {port} -u {user} -P {words} -t {workers} -M {module}"
        else:
            service = f"{self.protocol}://{address}:{port},CL={workers}"
            command = f"ncrack --user {user} -P {words} {service}"
        self.attacker.run(f"timeout 90 {command}", ok=(0, 124))


def one_or_several(scene: Scene) -> int:
    return scene.dice.choice([1, 1, 2, 3, 3])


@scenario(train=12, holdout=3, slow=True, threads=50)
def ssh_guessing(scene: Scene) -> None:
    guesser = Guesser.against(scene, "ssh")
    options = f"{ssh_options(scene.dice)} -o PubkeyAuthentication=no -p {guesser.port}"

    def with_openssh(user: str, passwords: list[str], dice: Dice) -> None:
        prompts = (
            f"-o NumberOfPasswordPrompts={len(passwords)} -o PreferredAuthentications=password"
        )
        with Terminal(f"ssh {options} {prompts} {user}@{guesser.victim.address}", dice) as terminal:
            terminal.give_passwords(passwords[:3])
            for password in passwords[3:]:
                if "denied (" in terminal.expect(rf"{ASKS_PASSWORD}|denied \("):
                    return  # PAM allows three tries.
                terminal.type(password)
            terminal.expect("denied|failures")

    def with_libssh2(user: str, passwords: list[str], _: Dice) -> None:
        url = f"sftp://{guesser.victim.literal}:{guesser.port}/"
        guesser.attacker.run(f"curl -gsSk -u {user}:{passwords[0]} {url}", ok=(67,))

    if scene.variant % 3 == 2:
        guesser.guess(with_libssh2, 1)
    else:
        guesser.guess(with_openssh, scene.dice.choice([1, 3, 3, 5]))


def guess_by_dialogue(scene: Scene, protocol: str) -> None:
    guesser = Guesser.against(scene, protocol)
    polite = scene.dice.chance(0.4)

    def attempt(user: str, passwords: list[str], _: Dice) -> None:
        with Dialogue(protocol, guesser.attacker.address, guesser.target) as dialogue:
            dialogue.log_in(user, passwords)
            if polite and len(passwords) < 3:
                dialogue.leave()

    guesser.guess(attempt, 8 if protocol == "ftp" and scene.variant > 4 else one_or_several(scene))


@scenario(train=7, holdout=3, slow=True)
def ftp_guessing(scene: Scene) -> None:
    guess_by_dialogue(scene, "ftp")


@scenario(train=9, holdout=3, slow=True)
def mail_guessing(scene: Scene) -> None:
    guess_by_dialogue(scene, scene.cycle(["pop3", "imap", "smtp"]))


@scenario(train=5, holdout=2, slow=True)
def telnet_guessing(scene: Scene) -> None:
    guesser = Guesser.against(scene, "telnet")

    def attempt(user: str, passwords: list[str], dice: Dice) -> None:
        with Terminal(telnet(guesser.target, scene.holdout), dice) as terminal:
            terminal.telnet_login(user, passwords)

    guesser.guess(attempt, one_or_several(scene))


def guess_by_http(scene: Scene, kind: str) -> None:
    guesser = Guesser.against(scene, kind)
    fetches_form = scene.dice.chance(0.4)
    pace = scene.dice.scale(0.3, 50)
    agent = f"Host: www.lab.test\r\nUser-Agent: {scene.dice.word(5, 60)}\r\n"

    def attempt(user: str, passwords: list[str], dice: Dice) -> None:
        with Http(guesser.attacker.address, guesser.target, dice) as http:
            http.headers = agent
            for password in paced(passwords, pace):
                if kind == "basic":
                    http.request("/private/", headers=basic(user, password))
                    continue
                if fetches_form:
                    http.request("/app/login")
                http.request("/app/login", form(user, password), FORM)

    guesser.guess(attempt, scene.dice.choice([1, 1, 20]))


@scenario(train=5, holdout=2, slow=True)
def basic_guessing(scene: Scene) -> None:
    guess_by_http(scene, "basic")


@scenario(train=5, holdout=1, slow=True)
def form_guessing(scene: Scene) -> None:
    guess_by_http(scene, "form")
