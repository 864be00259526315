"""A private network for live tests: two namespaces joined by one veth pair, and nothing else.

Import the `link` fixture into a test module, and mark its tests `needs("root", "ip")`.
"""

import contextlib
import ctypes
import os
import subprocess
import uuid
from dataclasses import dataclass, field

import pytest

CLONE_NEWNET = 0x40000000


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True, timeout=30)


@dataclass
class Host:
    namespace: str
    interface: str
    address: str
    processes: list = field(default_factory=list)

    def ip(self, *arguments):
        ip("-n", self.namespace, *arguments)

    def command(self, *arguments):
        return ["ip", "netns", "exec", self.namespace, *map(str, arguments)]

    def run(self, *arguments, check=True, timeout=60, **options):
        command = self.command(*arguments)
        return subprocess.run(
            command, check=check, timeout=timeout, capture_output=True, text=True, **options
        )

    def start(self, *arguments, **options):
        """Starts a program, which is killed at the end of the test if it still runs."""
        self.processes.append(subprocess.Popen(self.command(*arguments), **options))
        return self.processes[-1]

    @contextlib.contextmanager
    def entered(self):
        """Sockets that this thread makes in here belong to the host, and stay with it."""
        with (
            open("/proc/thread-self/ns/net") as home,  # noqa: PTH123
            open(f"/run/netns/{self.namespace}") as away,  # noqa: PTH123
        ):
            _setns(away)
            try:
                yield
            finally:
                _setns(home)


def _setns(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@dataclass
class Link:
    sensor: Host
    peer: Host

    def plug(self):
        """Makes the veth pair, at first or after `unplug`."""
        far_end = ("peer", "name", self.peer.interface, "netns", self.peer.namespace)
        self.sensor.ip("link", "add", self.sensor.interface, "type", "veth", *far_end)
        for host in (self.sensor, self.peer):
            host.ip("address", "add", f"{host.address}/24", "dev", host.interface)
            host.ip("link", "set", host.interface, "up")

    def unplug(self):
        self.sensor.ip("link", "delete", self.sensor.interface)


@contextlib.contextmanager
def private_link():
    name = f"idsd-{uuid.uuid4().hex[:8]}"
    link = Link(Host(f"{name}-s", "sensor0", "10.99.0.1"), Host(f"{name}-p", "peer0", "10.99.0.2"))
    with contextlib.ExitStack() as cleanup:
        for host in (link.sensor, link.peer):
            ip("netns", "add", host.namespace)
            cleanup.callback(ip, "netns", "delete", host.namespace)
            cleanup.callback(_kill_all, host.processes)
            host.ip("link", "set", "lo", "up")
        link.plug()
        yield link


def _kill_all(processes):
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def link():
    with private_link() as link:
        yield link
