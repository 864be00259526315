"""Carries syslog messages over a local socket, UDP or TCP, and notices when they do not arrive.

Syslog has no acknowledgements, and `send` succeeds towards a server that has gone. So a batch
counts as delivered only when TCP has had it acknowledged, or no ICMP error has answered UDP.
"""

import errno
import fcntl
import os
import select
import socket
import struct
import sys
import termios
import time
from collections.abc import Sequence

from idsd.outputs.addresses import SyslogAddress

CONNECT_SECONDS = 3.0
STALL_SECONDS = 30.0
REFUSAL_SECONDS = 0.05
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Transport:
    def __init__(self, address: SyslogAddress) -> None:
        self._address = address
        self._socket: socket.socket | None = None

    def connect(self) -> socket.socket:
        if self._socket is None:
            self._socket = _connect(self._address)
            self._socket.settimeout(STALL_SECONDS)
        return self._socket

    def send(self, messages: Sequence[bytes]) -> int:
        """Returns how many of the messages went out, or raises OSError."""
        if self._address.scheme == "tcp" and self._socket and _has_input(self._socket, 0):
            self.close()  # a syslog server sends nothing, so this is its EOF
        connection = self.connect()
        try:
            if self._address.scheme == "unix":
                connection.send(messages[0])
                return 1
            if self._address.scheme == "udp":
                _send_datagrams(connection, messages)
            else:
                _send_frames(connection, messages)
        except OSError:
            # What the kernel still holds would otherwise arrive beside the copy sent next.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            self.close()
            raise
        return len(messages)

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None


def _connect(address: SyslogAddress) -> socket.socket:
    if address.scheme == "tcp":
        return socket.create_connection((address.host, address.port), CONNECT_SECONDS)
    target: str | tuple[object, ...]
    if address.scheme == "unix":
        family, target = socket.AF_UNIX, address.host
    else:
        found = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_DGRAM)
        # UDP cannot try each in turn, and servers that listen on one family listen on IPv4.
        family, *_, target = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    connection = socket.socket(family, socket.SOCK_DGRAM)
    try:
        connection.connect(target)
    except OSError:
        connection.close()
        raise
    return connection


def _send_datagrams(connection: socket.socket, messages: Sequence[bytes]) -> None:
    for message in messages:
        connection.send(message)
    if _has_input(connection, REFUSAL_SECONDS):
        connection.recv(1)  # raises what ICMP reported


def _send_frames(connection: socket.socket, messages: Sequence[bytes]) -> None:
    # rsyslog reads the octet count, while syslog-ng's network() and Wazuh split at line feeds.
    connection.sendall(b"".join(b"%d %s\n" % (len(message) + 1, message) for message in messages))
    deadline, pause = time.monotonic() + STALL_SECONDS, 0.001
    while _unacknowledged(connection):
        if code := connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise OSError(code, os.strerror(code))
        if time.monotonic() > deadline:
            raise OSError(errno.ETIMEDOUT, "the server does not read")
        time.sleep(pause)
        pause = min(2 * pause, 0.1)


def _unacknowledged(connection: socket.socket) -> bool:
    if sys.platform != "linux":
        return False
    return any(fcntl.ioctl(connection, termios.TIOCOUTQ, bytes(4)))


def _has_input(connection: socket.socket, seconds: float) -> bool:
    return bool(select.select([connection], [], [], seconds)[0])
