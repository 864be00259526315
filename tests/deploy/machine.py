"""Boots a real systemd in a container, on the sensor's end of a private link."""

import contextlib
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.deploy import debian
from tests.deploy.support import eventually, run

CGROUPS = Path("/sys/fs/cgroup")
PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass
class Machine:
    root: Path
    init: int

    def shell(self, script, status=0):
        enter = ("nsenter", "--target", self.init, "--all", "--root", "--wd")
        return run(*enter, "sh", "-ec", script, status=status, env={"PATH": PATH}).strip()

    def unit(self, name):
        return self.shell(f"systemctl show --value --property {name} idsd")

    def journal(self):
        return self.shell("journalctl --unit idsd --output cat")


@contextlib.contextmanager
def own_cgroups(name):
    """systemd takes over the cgroup that it starts in, so it must not be the test's."""
    hybrid = [CGROUPS / "systemd", CGROUPS / "unified"]
    groups = [parent / name for parent in [*filter(Path.exists, hybrid)] or [CGROUPS]]
    for group in groups:
        group.mkdir()
    try:
        yield groups
    finally:
        for group in groups:
            for folder, _, _ in os.walk(group, topdown=False):
                Path(folder).rmdir()


@contextlib.contextmanager
def booted(cache, root, host, shared):
    """`shared` gives the folders to mount read-only, by their path in the container."""
    run("cp", "-a", debian.server_tree(cache), root)
    nspawn = [
        *debian.tool(cache, "systemd-nspawn"),
        *(f"--directory={root}", "--machine=sensor", "--register=no", "--keep-unit", "--boot"),
        *("--link-journal=no", "--resolv-conf=off", "--console=pipe"),
        *(f"--bind-ro={folder}:{path}" for path, folder in shared.items()),
    ]
    with own_cgroups(host.namespace) as groups, root.with_suffix(".log").open("w") as log:
        joins = "".join(f"echo $$ >{group}/cgroup.procs; " for group in groups)
        isolate = ["nsenter", f"--net=/run/netns/{host.namespace}", "unshare", "--mount"]
        prepare = ["sh", "-ec", f'{joins} mount -t tmpfs tmpfs /run; exec "$@"', "sh"]
        process = subprocess.Popen(
            [*isolate, *prepare, *nspawn], stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        try:
            machine = Machine(root, eventually(lambda: init_of(process.pid)))
            state = "systemctl is-system-running"
            eventually(lambda: machine.shell(state, status=None) in ("running", "degraded"), 120)
            yield machine
        finally:
            process.send_signal(signal.SIGTERM)  # an orderly shutdown
            process.wait(timeout=120)
            run("rm", "-rf", "--one-file-system", root)


def init_of(nspawn):
    children = run("ps", "--ppid", nspawn, "-o", "comm=,pid=", status=None).split()
    return int(children[1]) if children[:1] == ["systemd"] else None
