"""Services that ask for a password: SSH, FTP, telnet and mail."""

import socket
import subprocess
from pathlib import Path

from lab.network import Host
from lab.sandbox import PASSWORD, ROOT, USERS, replace_etc, run, write
from lab.scene import Scene
from lab.servers.simple import accept
from lab.servers.web import SITE, publish_files

USUAL_PORTS = {"ssh": 22, "ftp": 21, "telnet": 23, "smtp": 587, "pop3": 110, "imap": 143}
KEY = ROOT / "user-key"
SMTPD = Path(__file__).with_name("smtpd.py").read_text()

SSHD = """
ListenAddress {listen}:{port}
HostKey {root}/host-key
HostKeyAlgorithms +ssh-rsa
PidFile none
UsePAM {pam}
KbdInteractiveAuthentication {interactive}
MaxStartups 200
MaxAuthTries {tries}
StrictModes no
AuthorizedKeysFile {root}/user-key.pub
Subsystem sftp internal-sftp
"""
VSFTPD = """
{listen}=YES
listen_port={port}
local_enable=YES
write_enable=YES
anonymous_enable=NO
local_root={site}
pam_service_name=vsftpd
secure_chroot_dir={root}/empty
seccomp_sandbox=NO
isolate=NO
isolate_network=NO
max_per_ip=0
max_login_fails=10
delay_failed_login={delay}
"""
DOVECOT = """
protocols = {protocol}
listen = {listen}
base_dir = {root}/dovecot-{protocol}
state_dir = {root}/dovecot-state
log_path = /dev/null
ssl = no
disable_plaintext_auth = no
auth_mechanisms = plain login
auth_failure_delay = {delay} secs
mail_location = maildir:~/Maildir
mail_max_userip_connections = 100
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = passwd
}}
service anvil {{
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service {protocol}-login {{
  inet_listener {protocol} {{
    port = {port}
  }}
}}
"""


def login_service(scene: Scene, host: Host, protocol: str, prompt: bool = False) -> int:
    """Starts the service and gives its port. A `prompt` one refuses a password with no pause."""
    port = scene.port(USUAL_PORTS[protocol])
    pause = not prompt and scene.dice.chance(0.6)
    check = f"auth required pam_unix.so {'' if pause else 'nodelay'}\n"
    rest = "account required pam_permit.so\nsession required pam_permit.so\n"
    for service in ("sshd", "vsftpd", "login", "su", "su-l"):
        replace_etc(f"pam.d/{service}", check + rest)
    if protocol == "ssh":
        _ssh(scene, host, port)
    elif protocol == "ftp":
        _ftp(scene, host, port, pause)
    elif protocol == "telnet":
        _telnet(scene, host, port)
    elif protocol == "smtp":
        host.serve(f"python3 {write('mailer.py', SMTPD)} {host.wildcard} {port} {PASSWORD}", port)
    else:
        settings = DOVECOT.format(
            protocol=protocol,
            listen=host.wildcard,
            root=ROOT,
            port=port,
            password=PASSWORD,
            delay=2 if pause else 0,
        )
        host.serve(f"dovecot -F -c {write(f'{protocol}.conf', settings)}", port)
    return port


def _ssh(scene: Scene, host: Host, port: int) -> None:
    dice = scene.dice
    run(f"ssh-keygen -q -N '' -t {dice.choice(['ed25519', 'ecdsa', 'rsa -b 2048'])} -f {KEY}")
    if scene.holdout and scene.variant % 3 != 2:
        for user in USERS:
            write(f"home/{user}/.ssh/authorized_keys", KEY.with_suffix(".pub").read_text())
        run("dropbearkey -t ecdsa -f host-key")
        host.serve(f"dropbear -F -E -r {ROOT}/host-key -P {ROOT}/dropbear.pid -p {port}", port)
        return
    run(f"ssh-keygen -q -N '' -t {dice.choice(['ed25519', 'ecdsa', 'rsa -b 2048'])} -f host-key")
    Path("/run/sshd").mkdir()
    pam = dice.chance(0.7)
    settings = SSHD.format(
        listen="[::]" if host.v6 else "0.0.0.0",
        port=port,
        root=ROOT,
        pam="yes" if pam else "no",
        interactive="yes" if pam and dice.chance(0.3) else "no",
        tries=dice.choice([6, 6, 10]),
    )
    host.serve(f"/usr/sbin/sshd -D -e -f {write('sshd.conf', settings)}", port)


def _ftp(scene: Scene, host: Host, port: int, pause: bool) -> None:
    publish_files(scene)
    if scene.holdout:
        options = f"-i {host.wildcard} -p {port} -d {SITE} -u {USERS[0]} -P {PASSWORD}"
        host.serve(f"python3 -m pyftpdlib {options}", port)
        return
    (ROOT / "empty").mkdir()
    listen = "listen=NO\nlisten_ipv6" if host.v6 else "listen"
    settings = VSFTPD.format(listen=listen, port=port, site=SITE, root=ROOT, delay=int(pause))
    host.serve(f"vsftpd {write('vsftpd.conf', settings)}", port)


def _telnet(scene: Scene, host: Host, port: int) -> None:
    prompt = scene.dice.choice([r"\u@\h:\W\$ ", r"[\u@\h \W]\$ ", r"\s-\v\$ ", r"\h\$ ", r"\$ "])
    for name in ("profile", "bash.bashrc"):
        replace_etc(name, f"PS1='{prompt}'\n")

    def attend(connection: socket.socket) -> None:
        subprocess.run("/usr/sbin/telnetd", stdin=connection.fileno(), stdout=connection.fileno())

    accept(host, port, attend)
