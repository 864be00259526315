"""What a company runs behind a login: desktops, files, directories, telephones and databases."""

import os
import subprocess
import time
from pathlib import Path

from lab.network import Host
from lab.sandbox import PASSWORD, ROOT, USERS, cover, replace_etc, run, write
from lab.scene import Scene
from lab.servers import data
from lab.servers.web import make_certificate

BASE_DN = "dc=lab,dc=test"
XRDP = """
[Globals]
port={port}
security_layer=tls
certificate={root}/tls.crt
key_file={root}/tls.key
autorun=desktop
fork=true
allow_channels=true
max_bpp=16
bitmap_compression=true
[Logging]
LogFile=/var/log/xrdp.log
EnableSyslog=false
[desktop]
name=desktop
lib=libvnc.so
ip=127.0.0.1
port=5999
username=ask
password=ask
"""
SAMBA = """
[global]
smb ports = {port}
server min protocol = NT1
ntlm auth = yes
load printers = no
disable spoolss = yes
[files]
path = {root}/home
"""
KERBEROS = """
[libdefaults]
default_realm = LAB.TEST
dns_lookup_kdc = false
udp_preference_limit = {largest_datagram}
[realms]
LAB.TEST = {{
  kdc = {address}:{port}
  supported_enctypes = {cipher}:normal
}}
"""
SLAPD = """
include /etc/ldap/schema/core.schema
moduleload back_mdb
threads 2
database mdb
suffix {base}
directory /var/tmp
"""
KAMAILIO = """#!KAMAILIO
children=1
tcp_children=1
log_stderror=yes
loadmodule "sl.so"
loadmodule "pv.so"
loadmodule "auth.so"
modparam("auth", "qop", "{qop}")
request_route {{
  if (pv_www_authenticate("lab.test", "{password}", "0")) {{
    sl_send_reply("200", "OK");
  }} else if ({forbids} && $au != $null) {{
    sl_send_reply("403", "Forbidden");
  }} else {{
    www_challenge("lab.test", "{challenge}");
  }}
}}
"""


def display(host: Host, port: int = 5999, options: str = "") -> None:
    """An X display for this host's programs, which is a VNC server too."""
    if "DISPLAY" not in os.environ:
        cover("/tmp", "/var/lib/xkb")
        os.environ["DISPLAY"] = ":1"
    security = f"-SecurityTypes VncAuth -rfbauth {vnc_password(PASSWORD)} -UseBlacklist=0"
    screen = ":1 -nolock -nolisten unix -ac -noreset -geometry 320x240 -extension GLX"
    host.serve(f"Xtigervnc {screen} -AlwaysShared -rfbport {port} {security} {options}", port)


def vnc_password(password: str) -> Path:
    if not (path := ROOT / f"vnc-{password}").exists():
        made = subprocess.check_output(["tigervncpasswd", "-f"], input=password.encode())
        path.write_bytes(made)
    return path


def vnc(scene: Scene, host: Host, port: int) -> None:
    display(host, port, f"-desktop {scene.dice.word(4, 30)}")


def rdp_nla(_: Scene, host: Host, port: int) -> None:
    """Checks the password before any screen is sent (CredSSP), as Windows does."""
    display(host)
    hashed = run(f"winpr-hash -u any -p {PASSWORD}").strip()
    accounts = write("sam", "".join(f"{user}:::{hashed}:::\n" for user in USERS))
    host.serve(f"freerdp-shadow-cli /port:{port} /sec:nla /sam-file:{accounts} +auth", port)


def rdp_tls(_: Scene, host: Host, port: int) -> None:
    """xrdp answers a wrong password with its login screen."""
    display(host)
    make_certificate()
    settings = XRDP.format(port=port, root=ROOT)
    replace_etc("xrdp/xrdp.ini", settings)
    Path("/run/xrdp/sockdir").mkdir(parents=True)
    host.serve("xrdp --nodaemon", port)


def smb(_: Scene, host: Host, port: int) -> None:
    cover("/var/lib/samba", "/var/cache/samba")
    for folder in ("/var/lib/samba/private", "/var/log/samba", "/run/samba"):
        Path(folder).mkdir()
    replace_etc("samba/smb.conf", SAMBA.format(port=port, root=ROOT))
    for user in USERS[:3]:
        run(f"smbpasswd -s -a {user}", f"{PASSWORD}\n" * 2)
    host.serve("smbd --foreground --no-process-group", port)


def kerberos(scene: Scene, host: Host, port: int) -> None:
    cover("/var/lib/krb5kdc")
    settings = KERBEROS.format(
        largest_datagram=scene.cycle(scene.by_split([1465, 1], [1, 1465])),
        address=host.literal,
        port=port,
        cipher=scene.by_split("aes256-cts", "aes128-sha2"),
    )
    replace_etc("krb5.conf", settings)
    replace_etc("krb5kdc/kdc.conf", "")
    run(f"kdb5_util create -s -P {PASSWORD}")
    principals = (f"addprinc +requires_preauth -pw {PASSWORD} {user}\n" for user in USERS[:3])
    run("kadmin.local", "".join(principals))
    host.serve("krb5kdc -n", port)


def ldap(_: Scene, host: Host, port: int) -> None:
    settings = write("slapd.conf", SLAPD.format(base=BASE_DN))
    entries = [f"dn: {BASE_DN}\nobjectClass: dcObject\nobjectClass: organization\no: lab\n"]
    entries += [
        f"dn: cn={user},{BASE_DN}\nobjectClass: person\nsn: {user}\nuserPassword: {PASSWORD}\n"
        for user in USERS
    ]
    run(f"slapadd -f {settings}", "\n".join(entries))
    host.serve(f"slapd -d 0 -f {settings} -h ldap://:{port}", port)


def sip(scene: Scene, host: Host, port: int) -> None:
    """Refuses with 403 or with a new challenge: registrars differ."""
    has_qop = scene.dice.chance(0.5)
    settings = KAMAILIO.format(
        password=PASSWORD, forbids=scene.variant % 2, qop="auth" * has_qop, challenge=int(has_qop)
    )
    options = f"-DD -m 16 -Y /var/tmp -l {host.literal}:{port}"
    host.serve(f"kamailio {options} -f {write('kamailio.cfg', settings)}", port)


def postgres(scene: Scene, host: Host, port: int) -> None:
    method = scene.by_split("scram-sha-256", "md5")
    programs = data.postgres(host, port, method)
    roles = "".join(f"CREATE ROLE {user} LOGIN PASSWORD '{PASSWORD}';" for user in USERS)
    commands = f"SET password_encryption = '{method}'; {roles}"
    run(f"{programs}/psql -h /var/tmp -p {port} -U postgres -v ON_ERROR_STOP=1", commands)


def mysql(_: Scene, host: Host, port: int) -> None:
    cover("/var/lib/misc")
    options = "--no-defaults --datadir=/var/lib/misc --skip-innodb --default-storage-engine=Aria"
    run(f"mariadb-install-db {options} --skip-test-db")
    accounts = "".join(f"CREATE USER {user} IDENTIFIED BY '{PASSWORD}';\n" for user in USERS)
    options += f" --user=root --skip-name-resolve --socket=/var/tmp/mysql --port={port}"
    host.serve(f"mariadbd {options} --init-file={write('accounts.sql', accounts)}", port)
    time.sleep(1)  # It binds its port before it has read the accounts.


def redis(_: Scene, host: Host, port: int) -> None:
    data.redis(host, port, f"--requirepass {PASSWORD}")
