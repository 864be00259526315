"""An interface read through scapy, a frame at a time, for systems without AF_PACKET."""

import time
from contextlib import suppress
from typing import Any

import numpy as np
import scapy.layers.inet
import scapy.layers.inet6
import scapy.layers.l2  # noqa: F401  (the layers register their link types)
from scapy.config import conf
from scapy.error import Scapy_Exception
from scapy.interfaces import resolve_iface

from idsd.capture.blocks import FRAME, FrameBlock, LinkType
from idsd.capture.buffers import BUFFER_BYTES
from idsd.capture.settings import CaptureSettings
from idsd.capture.taps import ANY, InterfaceStatus, Reading, no_permission, no_such_interface
from idsd.common.errors import IdsdError

FRAMES_PER_BLOCK = 1024
RECEIVE_BUFFER_BYTES = 4 << 20
LINK_TYPES = {
    "Ether": LinkType.ETHERNET,
    "Loopback": LinkType.NULL,
    "LoopbackOpenBSD": LinkType.LOOP,
    "CookedLinux": LinkType.LINUX_SLL,
    "CookedLinuxV2": LinkType.LINUX_SLL2,
    **dict.fromkeys(("IP", "IPv6", "IPv46"), LinkType.RAW),
}
UNKNOWN_LINK_TYPE = 0xFFFF


class ScapyTap:
    def __init__(self, name: str, position: int, settings: CaptureSettings) -> None:
        self._name = name
        self._position = position
        self._settings = settings
        self._frames = 0
        if name == ANY:
            raise IdsdError(f"the scapy back end has no interface {ANY!r}; name each interface")
        try:
            self._socket: Any = self._open()
        except ValueError as error:
            raise no_such_interface(name) from error
        except PermissionError as error:
            raise no_permission(name) from error
        except (OSError, Scapy_Exception) as error:
            raise IdsdError(f"cannot capture on {name}: {error}") from error

    def _open(self) -> Any:
        conf.bufsize = RECEIVE_BUFFER_BYTES
        conf.ifaces.reload()
        listen: Any = conf.L2listen
        return listen(
            iface=resolve_iface(self._name),
            promisc=self._settings.promiscuous,
            filter=self._settings.filter.strip() or None,
        )

    def fileno(self) -> int | None:
        return self._socket.fileno() if self._socket else None

    def read(self) -> Reading:
        data = bytearray()
        frames: list[tuple[float, int, int, int, int, int]] = []
        drained = False
        while len(frames) < FRAMES_PER_BLOCK and len(data) < BUFFER_BYTES:
            try:
                if drained := not (self._socket and self._socket.select([self._socket], 0)):
                    break
                layer, frame, stamp = self._socket.recv_raw()
            except (OSError, Scapy_Exception):
                self.close()  # the link went down; `check` opens it again
                continue
            if frame:
                link_type = LINK_TYPES.get(layer.__name__, UNKNOWN_LINK_TYPE)
                size = len(frame)
                frames.append(
                    (stamp or time.time(), len(data), size, size, link_type, self._position)
                )
                data += frame
        self._frames += len(frames)
        return Reading(FrameBlock(data, np.array(frames, FRAME)), drained)

    def check(self) -> None:
        if not self._socket:
            with suppress(OSError, ValueError, Scapy_Exception):
                self._socket = self._open()

    def status(self) -> InterfaceStatus:
        return InterfaceStatus(self._name, bool(self._socket), self._frames, dropped=0)

    def close(self) -> None:
        sock, self._socket = self._socket, None
        if sock:
            sock.close()
