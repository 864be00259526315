"""DNS, PostgreSQL and Redis."""

import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from lab.network import Host
from lab.sandbox import ROOT, LabError, run, write
from lab.scene import Scene

UNBOUND = """
server:
  interface-automatic: yes
  access-control: 0.0.0.0/0 allow
  access-control: ::/0 allow
  username: ""
  chroot: ""
  pidfile: ""
  use-syslog: no
  module-config: "iterator"
  local-zone: "." static
  local-zone: "lab.test." redirect
  local-data: "lab.test. A 192.0.2.1"
  local-data: "lab.test. AAAA 2001:db8::1"
  local-data: "lab.test. MX 10 mail.lab.test."
  local-data: 'lab.test. TXT "{text}" "{text}"'
  local-zone: "cdn.test." redirect
{pool}
"""
KNOWN_ZONE = """
  local-zone: "{zone}." redirect
  local-data: "{zone}. A 192.0.2.1"
  local-data: "{zone}. PTR host.lab.test."
"""
FORWARDED_ZONE = """
server:
  infra-cache-min-rtt: 1000
  local-zone: "{zone}." transparent
forward-zone:
  name: "{zone}."
  forward-addr: {address}
"""


def dns(scene: Scene, host: Host, known: Sequence[str] = ()) -> None:
    """Answers for all names under lab.test, cdn.test and `known`, and denies that others exist."""
    if scene.holdout and len(host.addresses) == 1 and not known:
        zones = "--address=/lab.test/cdn.test/192.0.2.1 --address=/lab.test/2001:db8::1"
        host.serve(f"dnsmasq -d -q -C /dev/null -R --local=/#/ {zones}", 53, "udp")
        return
    pool = "\n".join(f'  local-data: "cdn.test. A 192.0.2.{n}"' for n in range(1, 7))
    pool += "".join(KNOWN_ZONE.format(zone=zone) for zone in known)
    settings = UNBOUND.format(text=scene.dice.word(40, 200), pool=pool)
    host.serve(f"unbound -d -c {write('unbound.conf', settings)}", 53, "udp")


def forwarder(
    scene: Scene, host: Host, zones: Mapping[str, str], known: Sequence[str] = ()
) -> None:
    """Asks a lab host for each of `zones`, answers for all under `known`, and denies the rest."""
    if scene.holdout:
        options = [f"--server=/{zone}/{address}" for zone, address in zones.items()]
        options += [f"--address=/{zone}/192.0.2.1" for zone in known]
        host.serve(f"dnsmasq -d -C /dev/null -R --local=/#/ {' '.join(options)}", 53, "udp")
        return
    lines = [KNOWN_ZONE.format(zone=zone) for zone in known]
    lines += [FORWARDED_ZONE.format(zone=zone, address=address) for zone, address in zones.items()]
    settings = UNBOUND.format(text="", pool="".join(lines))
    host.serve(f"unbound -d -c {write('forwarder.conf', settings)}", 53, "udp")


def postgres(host: Host, port: int, method: str = "trust") -> Path:
    """Starts a server that checks logins by `method`, and gives the folder of its programs."""
    if not (versions := sorted(Path("/usr/lib/postgresql").glob("*/bin"))):
        raise LabError("PostgreSQL is not installed")
    programs, data = versions[-1], ROOT / "postgres"
    data.mkdir()
    shutil.chown(data, "postgres")
    as_owner = f"setpriv --reuid postgres --regid postgres --clear-groups {programs}"
    run(f"{as_owner}/initdb --no-sync -A trust {data}")
    (data / "pg_hba.conf").write_text(f"local all all trust\nhost all all all {method}\n")
    host.serve(f"{as_owner}/postgres -D {data} -h * -p {port} -k /var/tmp -F", port)
    time.sleep(3)  # It binds its port before it has recovered its files.
    return programs


def redis(host: Host, port: int, options: str = "") -> None:
    host.serve(f"redis-server --port {port} --protected-mode no --save '' {options}", port)
