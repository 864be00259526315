"""Cuts a scenario off from the machine: its own network, processes, files and accounts."""

import ctypes
import os
import shlex
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NoReturn

CLONE_NEWNS = 0x00020000
CLONE_NEWUTS = 0x04000000
CLONE_NEWIPC = 0x08000000
CLONE_NEWPID = 0x20000000
CLONE_NEWNET = 0x40000000
PR_SET_PDEATHSIG = 1

ROOT = Path("/run/lab")
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
USERS = ("alice", "bob", "carol", "deploy", "backup2", "operator")
PASSWORD = "lab-only-4821"

_libc = ctypes.CDLL(None, use_errno=True)


class LabError(Exception):
    """A scenario did not do what its label would claim."""


def system_call(name: str, *arguments: int) -> None:
    if getattr(_libc, name)(*arguments):
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


def run(command: str, stdin: str = "", ok: Collection[int] = (0,), says: str = "") -> str:
    """Runs a program to its end. It must exit with a status in `ok` and print `says`."""
    done = subprocess.run(
        shlex.split(command),
        input=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode not in ok or says not in done.stdout:
        raise LabError(f"{command[:200]}: exit {done.returncode}: {done.stdout[-600:]}")
    return done.stdout


def write(name: str, text: str, mode: int = 0o644) -> Path:
    path = ROOT / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def isolate(work: Callable[[], None], seconds: int) -> NoReturn:
    """Runs `work` as process 1 of new namespaces and exits, with status 1 if it failed.

    When process 1 ends, the kernel ends all that it started and frees the links and mounts.
    """
    system_call("prctl", PR_SET_PDEATHSIG, signal.SIGKILL)
    system_call("unshare", CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWPID | CLONE_NEWNET)
    if child := os.fork():
        os._exit(1 if os.waitpid(child, 0)[1] else 0)
    try:
        system_call("prctl", PR_SET_PDEATHSIG, signal.SIGKILL)
        os.setsid()  # The scheduler shares CPU by session, so a busy take cannot starve the rest.
        signal.signal(signal.SIGALRM, lambda *_: abort(f"still running after {seconds} s"))
        signal.alarm(seconds)
        _make_private_files()
        _make_accounts()
        work()
    except BaseException:
        abort(traceback.format_exc())
    os._exit(0)


def abort(reason: str) -> NoReturn:
    print(reason, file=sys.stderr, flush=True)
    os._exit(1)


def _make_private_files() -> None:
    os.environ.clear()
    os.environ.update(PATH=PATH, HOME=f"{ROOT}/home/root", TMPDIR="/var/tmp", TERM="xterm")
    os.umask(0o022)
    run("mount --make-rprivate /")
    run("mount -t proc proc /proc")
    for folder in ("/run", "/var/log", "/var/tmp", "/dev/shm"):
        run(f"mount -t tmpfs -o mode={'755' if folder == '/run' else '1777'} lab {folder}")
    for name in ("etc", "etc-work"):
        (ROOT / name).mkdir(parents=True)
    run(f"mount -t overlay -o lowerdir=/etc,upperdir={ROOT}/etc,workdir={ROOT}/etc-work lab /etc")
    os.chdir(ROOT)
    socket.sethostname("lab")
    replace_etc("resolv.conf", "nameserver 127.0.0.1\n")
    replace_etc("hosts", "127.0.0.1 localhost lab\n")
    replace_etc("nsswitch.conf", "passwd: files\ngroup: files\nshadow: files\nhosts: files\n")
    replace_etc("profile", "")


def cover(*folders: str) -> None:
    """Hides the machine's folders behind empty ones, for programs that write to fixed places."""
    for folder in folders:
        run(f"mount -t tmpfs lab {folder}")


def replace_etc(name: str, text: str) -> None:
    path = Path("/etc", name)
    path.unlink(missing_ok=True)  # A link could lead out of the overlay.
    path.write_text(text)


def _make_accounts() -> None:
    hashed = run(f"openssl passwd -1 {PASSWORD}").strip()  # A cheap hash: guessing costs no CPU.
    ids = {"root": 0} | {user: 5000 + number for number, user in enumerate(USERS)}
    accounts = Path("/etc/passwd").read_text().splitlines()
    accounts = [line for line in accounts if line.split(":")[0] not in ids]
    for user, uid in ids.items():
        home = ROOT / "home" / user
        home.mkdir(parents=True)
        os.chown(home, uid, uid)
        accounts.append(f"{user}:x:{uid}:{uid}::{home}:/bin/bash")
    replace_etc("passwd", "\n".join(accounts) + "\n")
    replace_etc("shadow", "".join(f"{user}:{hashed}:19000::::::\n" for user in ids))
    groups = "".join(f"{user}:x:{uid}:\n" for user, uid in ids.items() if uid)
    replace_etc("group", Path("/etc/group").read_text() + groups)
