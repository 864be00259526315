"""Harmless logins, among them the many and the failed ones that resemble guessing."""

import time

from lab.catalogue import scenario
from lab.clients.logins import Dialogue
from lab.clients.sockets import each
from lab.clients.terminal import Terminal, ssh_options
from lab.sandbox import PASSWORD, ROOT, USERS, run, write
from lab.scenarios.shells import USER_WORK, work
from lab.scene import Dice, Scene
from lab.servers.logins import KEY, login_service
from lab.servers.web import FILES, LARGE_FILE, SITE, publish_files

REMOTE_COMMANDS = ("true", "uptime", "hostname", "df -h .", "cat /etc/services", "sleep 1", "id")


def ssh_with(scene: Scene, port: int, method: str) -> str:
    """An SSH command, less its destination, that logs in unattended."""
    common = f"ssh {ssh_options(scene.dice)} -p {port}"
    if method == "password":
        helper = write("askpass", f"#!/bin/sh\necho {PASSWORD}\n", 0o755)
        return f"env SSH_ASKPASS={helper} SSH_ASKPASS_REQUIRE=force {common}"
    if method == "dropbear":
        run(f"dropbearconvert openssh dropbear {KEY} {KEY}.db")
        return f"dbclient -y -y -i {KEY}.db -p {port}"
    others = [
        f"{ROOT}/other-key-{n}" for n in range(scene.dice.randint(2, 4) * (method == "agent"))
    ]
    for other in others:
        run(f"ssh-keygen -q -N '' -t {scene.dice.choice(['ed25519', 'ecdsa'])} -f {other}")
    return common + "".join(f" -i {key}" for key in [*others, KEY])


@scenario(train=12, holdout=4, threads=60)
def scripted_ssh(scene: Scene) -> None:
    """A script that logs in for each short command, on one server or on a fleet."""
    dice = scene.dice
    client, server = scene.client(), scene.server(dice.choice([1, 1, dice.randint(8, 30)]))
    port = login_service(scene, server, "ssh")
    methods = ["key", "password", "agent", "sftp"], ["dropbear", "password", "agent", "key"]
    method = scene.cycle(scene.by_split(*methods))
    ssh, count = ssh_with(scene, port, method), dice.size(15, 60)
    commands = dice.sample(REMOTE_COMMANDS, dice.choice([1, 1, 4]))

    def one(number: int, dice: Dice) -> None:
        address = server.addresses[number % len(server.addresses)]
        if method == "sftp":
            url = f"sftp://{f'[{address}]' if scene.v6 else address}:{port}/etc/hosts"
            run(f"curl -gsSk -u deploy:{PASSWORD} {url}")
        else:
            run(f"{ssh} deploy@{address} {dice.choice(commands)}")

    with client.entered():
        each(
            range(count),
            max(dice.scale(0.3, 4), count / 60),
            dice,
            one,
            dice.chance(0.5),
            at_once=4,
        )


@scenario(train=5, holdout=2)
def interactive_ssh(scene: Scene) -> None:
    """People who log in, some after a slip or two, and one who gives up."""
    dice = scene.dice
    clients, server = scene.client(dice.randint(2, 6)), scene.server()
    ssh = f"ssh {ssh_options(dice)} -p {login_service(scene, server, 'ssh')}"

    def session(source: str, dice: Dice) -> None:
        command = f"{ssh} -b {source} {dice.choice(USERS)}@{server.address}"
        if source == clients.address and scene.variant % 2:
            with Terminal(command, dice, 0.12) as terminal:
                terminal.give_passwords([dice.word() for _ in range(3)])
                terminal.expect("denied")
        with Terminal(command, dice, dice.uniform(0.06, 0.15)) as terminal:
            terminal.give_passwords([dice.word() for _ in range(dice.randrange(3))] + [PASSWORD])
            work(terminal, USER_WORK, dice.size(1, 10))
            terminal.type("exit")

    with clients.entered():
        each(clients.addresses, 0.4, dice, session)


@scenario(train=2, holdout=1)
def ssh_copy(scene: Scene) -> None:
    client, server = scene.client(), scene.server()
    ssh = ssh_with(scene, login_service(scene, server, "ssh"), "key")
    publish_files(scene)
    large = SITE / LARGE_FILE
    if scene.variant:
        client.run(f"{ssh} deploy@{server.address} wc", large.read_text())
    else:
        client.run(f"{ssh} deploy@{server.address} cat {large}")


@scenario(train=6, holdout=2)
def ftp_mirror(scene: Scene) -> None:
    """One data connection for each of many files: to a spread of ports, like a scan."""
    dice = scene.dice
    client, server = scene.client(), scene.server()
    port = login_service(scene, server, "ftp")
    if scene.holdout:
        mirror = f"mirror --parallel={scene.cycle([1, 4])} -x large . /var/tmp/mirror; quit"
        client.run(f"lftp -u {USERS[0]},{PASSWORD} -p {port} -e '{mirror}' {server.literal}")
        return
    mode = scene.cycle(["", "--disable-epsv", "-P -", "", "again", ""])
    count = dice.size(30, 60 if scene.far_side or mode == "again" else 300)
    urls = [f"ftp://{server.literal}:{port}/{dice.randrange(FILES)}" for _ in range(count)]
    curl = f"curl -gsS -u {USERS[0]}:{PASSWORD}"
    if mode == "again":
        for url in urls:
            client.run(f"{curl} {url}")
            time.sleep(0.3)
    else:
        client.run(f"{curl} {mode} {' '.join(urls)}")


@scenario(train=8, holdout=2)
def mailboxes(scene: Scene) -> None:
    """Many users who check or send mail, each from a reader or all behind one gateway."""
    dice = scene.dice
    protocol = scene.cycle(["pop3", "imap", "smtp"])
    clients, server = scene.client(dice.choice([1, dice.size(5, 60)])), scene.server()
    target = server.address, login_service(scene, server, protocol)
    count = dice.size(30, 200)
    slips = set(dice.sample(range(count), dice.randrange(3)))

    def one(number: int, dice: Dice) -> None:
        with Dialogue(protocol, dice.choice(clients.addresses), target) as mail:
            mail.log_in(dice.choice(USERS), [dice.word()] * (number in slips) + [PASSWORD], 3)
            if protocol == "smtp":
                for line in ("MAIL FROM:<a@lab.test>", f"RCPT TO:<{dice.word()}@lab.test>", "DATA"):
                    mail.say(line)
                text = "".join(f"{dice.word(20, 70)}\r\n" for _ in range(dice.size(2, 600)))
                mail.say(f"Subject: {dice.word()}\r\n\r\n{text}.")
            else:
                mail.say("STAT" if protocol == "pop3" else "SELECT INBOX")
                time.sleep(dice.scale(0.1, 25) if protocol == "imap" else 0)
            mail.leave()

    with clients.entered():
        each(range(count), count / dice.uniform(15, 50), dice, one)


@scenario(train=4, holdout=2)
def mistyped_password(scene: Scene) -> None:
    """Each person gets it wrong once to three times, and then right."""
    dice = scene.dice
    protocol = scene.cycle(["ftp", "imap", "ftp", "pop3"])
    clients, server = scene.client(dice.randint(2, 5)), scene.server()
    target = server.address, login_service(scene, server, protocol)

    def person(source: str, dice: Dice) -> None:
        for password in [dice.word() for _ in range(dice.randint(1, 3))] + [PASSWORD]:
            with Dialogue(protocol, source, target) as dialogue:
                dialogue.log_in(USERS[0], [password])
                dialogue.leave()
            time.sleep(dice.uniform(2, 8))

    with clients.entered():
        each(clients.addresses, 0.2, dice, person)
