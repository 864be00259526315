"""What the two ways of reading an interface have in common."""

import socket
from contextlib import suppress
from typing import NamedTuple, Protocol

from idsd.capture.blocks import FrameBlock
from idsd.common.errors import IdsdError

ANY = "any"


class InterfaceStatus(NamedTuple):
    name: str
    up: bool
    frames: int
    dropped: int  # by the kernel, because the ring was full


class Reading(NamedTuple):
    block: FrameBlock
    drained: bool  # no frame is left waiting, not even one that cannot be read yet


class Tap(Protocol):
    """One open interface. Only `status` may be called from another thread."""

    def fileno(self) -> int | None:
        """What to wait on for frames, if there is anything now."""

    def read(self) -> Reading:
        """Some of the waiting frames, up to a buffer's worth. Never blocks."""

    def check(self) -> None:
        """Notes whether the link is up, and attaches to an interface that has come back."""

    def status(self) -> InterfaceStatus: ...

    def close(self) -> None: ...


def no_permission(name: str) -> IdsdError:
    return IdsdError(
        f"capturing on {name} needs the CAP_NET_RAW capability; run as root, or grant it"
        " (systemd: AmbientCapabilities=CAP_NET_RAW; Docker: --cap-add NET_RAW)"
    )


def no_such_interface(name: str) -> IdsdError:
    names = []
    with suppress(OSError):
        names = [known for _, known in socket.if_nameindex()]
    return IdsdError(f"there is no interface {name!r}; choose from {', '.join([*names, ANY])}")
