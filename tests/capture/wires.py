"""Sending and capturing raw frames, on the hosts of a private link."""

import contextlib
import socket

from idsd.capture.live import CaptureSettings, LiveSource


@contextlib.contextmanager
def wire(host, interface=None):
    with host.entered(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) as sock:
        sock.bind((interface or host.interface, 0))
        yield sock


def send(host, *frames):
    with wire(host) as sock:
        for data in frames:
            sock.send(data)


@contextlib.contextmanager
def opened(host, interfaces=None, **settings):
    with host.entered():
        source = LiveSource(interfaces or [host.interface], CaptureSettings(**settings))
        with contextlib.closing(source):
            yield source


def drain(source):
    source.stop()
    return list(source)
