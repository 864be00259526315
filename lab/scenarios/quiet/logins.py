"""Guessing at what companies run, and many good short logins with a few typing errors."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from subprocess import PIPE, STDOUT, Popen

from lab.catalogue import quiet
from lab.clients.sockets import each
from lab.network import Host
from lab.sandbox import PASSWORD, USERS, LabError, write
from lab.scenarios.staging import stage
from lab.scene import Dice, Scene
from lab.servers import company
from lab.servers.web import web

ANY_STATUS = range(-64, 256)
GLANCE_SECONDS = 2
KNOWN_USERS = USERS[:3]
FREERDP = "xfreerdp /v:{host}:{port} /u:{user} /p:{password} /cert:ignore /size:320x240"
VIEWER = "xtigervncviewer -AlertOnFatalError=0 -ReconnectOnError=0 -passwd {vnc} {host}::{port}"
LDAP_BIND = "-x -H ldap://{host}:{port} -D cn={user},dc=lab,dc=test -w {password}"
XML_CALL = (
    "<?xml version='1.0'?><methodCall><methodName>wp.getUsersBlogs</methodName><params>"
    "<param><value>{user}</value></param><param><value>{password}</value></param>"
    "</params></methodCall>"
)
SIPSAK = "sipsak -v -U -H {source} -s sip:{user}@{address}:{port} -u {user} -a {password}"
HYDRA = "hydra -I -l {user} -P {words} -t {workers} -w 4 -s {port} {address} "
MEDUSA = "medusa -h {address} -n {port} -u {user} -P {words} -t {workers} -M "


@dataclass(frozen=True)
class Service:
    """A server, and the commands that log in to it."""

    port: int
    serve: Callable[[Scene, Host, int], None]
    clients: tuple[str, ...]  # variants take turns
    refusal: str  # what a client prints for a wrong password, and for no right one
    holdout_client: str
    tools: tuple[str, ...]  # the holdout's guessers; "" is its client in a loop
    evidence: bytes = b""  # what each try leaves in the recording
    most_logins: int = 40
    moves: bool = False  # sites often give it another port
    desktop: str = ""  # what a client that needs a display prints when its window opens


SERVICES = {
    "rdp": Service(
        3389,
        company.rdp_nla,
        (f"{FREERDP} /sec:nla",),
        "ERRCONNECT",
        f"{FREERDP} /bpp:16 /client-hostname:front-desk",
        (HYDRA + "rdp", ""),
        evidence=b"Cookie: mstshash",
        most_logins=14,
        moves=True,
        desktop="framebuffer format",
    ),
    "xrdp": Service(
        3389,
        company.rdp_tls,
        (f"{FREERDP} /sec:tls",),
        "",  # It is only drawn on the screen.
        "",
        (),
        most_logins=14,
        desktop="framebuffer format",
    ),
    "vnc": Service(
        5900,
        company.vnc,
        (VIEWER,),
        "uthentication fail",
        VIEWER + " -AutoSelect=0 -PreferredEncoding=hextile",
        (HYDRA.replace("-l {user} ", "") + "vnc", MEDUSA + "vnc"),
        evidence=b"RFB 003",
        most_logins=20,
        moves=True,
        desktop="pixel format",
    ),
    "smb": Service(
        445,
        company.smb,
        ("smbclient //{address}/files -U {user}%{password} -c ls",),
        "LOGON_FAILURE",
        "smbclient //{address}/files -m SMB2_10 -U {user}%{password} -c volume",
        (MEDUSA + "smbnt", HYDRA + "smb"),
        evidence=b"\x6d\0\0\xc0",
        most_logins=24,
    ),
    "kerberos": Service(
        88,
        company.kerberos,
        ("kinit -c MEMORY: {user}",),
        "incorrect|not found",
        "kinit -f -r 7d -C -c MEMORY: {user}",
        ("", ""),
    ),
    "ldap": Service(
        389,
        company.ldap,
        (f"ldapwhoami {LDAP_BIND}", f"ldapsearch {LDAP_BIND} -b dc=lab,dc=test sn={{user}} cn"),
        "Invalid credentials",
        f"ldapcompare {LDAP_BIND} cn={{user}},dc=lab,dc=test sn:{{user}}",
        (HYDRA.replace("{user}", "cn={user},dc=lab,dc=test") + "ldap3",),
        evidence=b"\x0a\x01\x31",
    ),
    "sip": Service(
        5060,
        company.sip,
        (SIPSAK,),
        "authorization failed|403 Forbidden",
        SIPSAK + " -E tcp -x 60",
        ("svcrack -u {user} -d {words} udp://{address}:{port}", ""),
        evidence=b"response=",
        moves=True,
    ),
    "postgres": Service(
        5432,
        company.postgres,
        ("psql -c 'SELECT now()' postgresql://{user}:{password}@{host}:{port}/postgres",),
        "authentication failed",
        "psql -l postgresql://{user}:{password}@{host}:{port}/postgres?sslmode=disable",
        (MEDUSA + "postgres",),
        evidence=b"28P01",
        most_logins=30,
    ),
    "mysql": Service(
        3306,
        company.mysql,
        ("mariadb -h {address} -P {port} -u {user} -p{password} -e 'SELECT now()'",),
        "Access denied",
        "mariadb --compress -h {address} -P {port} -u {user} -p{password} -e 'SHOW DATABASES'",
        (HYDRA + "mysql",),
        evidence=b"Access denied",
    ),
    "redis": Service(
        6379,
        company.redis,
        ("redis-cli -h {address} -p {port} -a {password} INCR visits",),
        "WRONGPASS",
        "redis-cli -3 -h {address} -p {port} --user default --pass {password} DBSIZE",
        (HYDRA.replace("-l {user} ", "") + "redis", ""),
        evidence=b"WRONGPASS",
    ),
    "xmlrpc": Service(
        80,
        web,
        (f'curl -gs -H Content-Type:text/xml -d "{XML_CALL}" {{host}}:{{port}}/xmlrpc.php',),
        "faultCode",
        f'wget -qO- --post-data "{XML_CALL}" http://{{host}}:{{port}}/xmlrpc.php',
        ("", ""),
        evidence=b"faultCode",
        moves=True,
    ),
}


class Site:
    """A service that runs, and the hosts that log in to it."""

    def __init__(self, scene: Scene, service: Service, clients: int) -> None:
        scene.v6 &= not (scene.holdout or service.desktop or service.serve is company.sip)
        scene.round_trip = min(scene.round_trip, 0.06)
        self.service = service
        self.command = scene.by_split(scene.cycle(service.clients), service.holdout_client)
        self.clients, self.server = [scene.client() for _ in range(clients)], scene.server()
        self.port = scene.port(service.port) if service.moves else service.port
        service.serve(scene, self.server, self.port)
        if service.desktop:
            for client in self.clients:
                company.display(client)

    def fill(self, command: str, **fields: object) -> str:
        server = self.server
        return command.format(address=server.address, host=server.literal, port=self.port, **fields)

    def log_in(self, client: Host, user: str, password: str) -> None:
        """The server must take the right password and no other."""
        vnc = company.vnc_password(password) if "{vnc}" in self.command else ""
        command = self.fill(
            self.command, source=client.address, user=user, password=password, vnc=vnc
        )
        if self.service.desktop:
            said = glance(client, command, self.service.desktop)
        else:
            said = client.run(command, f"{password}\n", ok=ANY_STATUS)
        refusal, is_right = self.service.refusal, password == PASSWORD
        is_refused = bool(refusal and re.search(refusal, said))
        if (refusal and is_refused == is_right) or not (is_refused or self.service.desktop in said):
            raise LabError(f"{command} was misjudged: {said[-600:]}")


def glance(client: Host, command: str, opened: str) -> str:
    """Closes a remote desktop soon after it has opened. Gives what the client said until then."""
    said = ""
    with (
        client.entered(),
        Popen(["stdbuf", "-oL", *command.split()], stdout=PIPE, stderr=STDOUT, text=True) as viewer,
    ):
        assert viewer.stdout
        for line in viewer.stdout:
            said += line
            if opened in line:
                time.sleep(GLANCE_SECONDS)
                viewer.kill()
                break
    return said


def guessing(service: Service, scene: Scene) -> None:
    """Many passwords for one account or, in odd variants, one password for many accounts."""
    dice, site = scene.dice, Site(scene, service, clients=1)
    (attacker,), scene.evidence = site.clients, service.evidence
    passwords = [dice.word(6, 12) for _ in range(dice.randint(12, service.most_logins))]
    tries = [(KNOWN_USERS[0], password) for password in passwords]
    if scene.variant % 2 and service.serve not in (company.vnc, company.redis):
        users = [*KNOWN_USERS, *(dice.word() for _ in passwords[3:])]
        tries = [(user, passwords[0]) for user in users]
    seconds, workers = dice.scale(*scene.by_split((3, 20), (2, 25))), dice.choice([1, 2, 4])
    stage(scene, "r2l", attacker, site.server, seconds)
    if tool := scene.holdout and scene.cycle(service.tools):
        words = write("words", "\n".join(passwords) + "\n")
        command = site.fill(tool, user=KNOWN_USERS[0], words=words, workers=workers)
        attacker.run(f"timeout 40 {command}", ok=ANY_STATUS)
    else:
        rate = len(tries) / seconds
        each(tries, rate, dice, lambda pair, _: site.log_in(attacker, *pair), True, workers + 1)


def logins(service: Service, scene: Scene) -> None:
    """From one host (an application or a gateway) or from a few."""
    dice, site = scene.dice, Site(scene, service, clients=1 + scene.variant % 2)
    count = dice.randint(service.most_logins * 2 // 3, service.most_logins)
    slips = dice.sample(range(count), 2 if count < 20 else 3)

    def person(number: int, dice: Dice) -> None:
        client, user = dice.choice(site.clients), dice.choice(KNOWN_USERS)
        for password in [PASSWORD.replace("-", dice.word(1, 1), 1)] * (number in slips) + [
            PASSWORD
        ]:
            site.log_in(client, user, password)

    each(range(count), count / dice.uniform(8, 20), dice, person, at_once=3)


for name, service in SERVICES.items():
    register = partial(quiet, train=2, threads=40)
    register(family=f"{name}-guessing", holdout=len(service.tools))(partial(guessing, service))
    register(family=f"{name}-logins", holdout=bool(service.tools))(partial(logins, service))
