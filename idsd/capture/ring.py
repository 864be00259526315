"""An interface read through an AF_PACKET TPACKET_V3 ring. The names are those of packet(7)."""

import errno
import fcntl
import mmap
import socket
import struct
import threading
from contextlib import ExitStack, suppress

import numpy as np

from idsd.capture.blocks import FRAME, FrameBlock
from idsd.capture.bpf import attach_filter
from idsd.capture.buffers import BUFFER_BYTES, borrow
from idsd.capture.framing import frame_ring
from idsd.capture.settings import CaptureSettings
from idsd.capture.taps import ANY, InterfaceStatus, Reading, no_permission, no_such_interface
from idsd.common.errors import IdsdError

# The kernel hands a block over when it is full, or when it has held a frame this long. So however
# light the traffic, the default ring's 256 blocks last for a pause of 25 s and no longer.
BLOCK_BYTES = 256 << 10
BLOCK_TIMEOUT_MS = 100

SOL_PACKET = 263
PACKET_ADD_MEMBERSHIP, PACKET_RX_RING, PACKET_STATISTICS, PACKET_VERSION = 1, 5, 6, 10
PACKET_MR_PROMISC = 1
TPACKET_V3 = 2
TP_STATUS_KERNEL, TP_STATUS_USER = 0, 1
ETH_P_ALL = 3
SIOCGIFFLAGS, SIOCGIFHWADDR, SIOCGIFINDEX = 0x8913, 0x8927, 0x8933
IFNAMSIZ = 16
IFF_UP, IFF_RUNNING = 0x1, 0x40
ETHERNET_HARDWARE = (1, 772)  # ARPHRD_ETHER, ARPHRD_LOOPBACK

# The 32-bit words of a block's header.
STATUS, FRAME_COUNT, FIRST_FRAME, USED_BYTES = 2, 3, 4, 5


class Ring:
    def __init__(self, name: str, position: int, settings: CaptureSettings) -> None:
        self._name = name
        self._position = position
        self._promiscuous = settings.promiscuous
        self._block_count = (settings.ring_megabytes << 20) // BLOCK_BYTES
        self._next = 0
        self._frames = self._dropped = 0
        self._up = True
        self._lock = threading.Lock()
        try:
            with ExitStack() as stack:
                self._open(stack, settings.filter.strip())
                self._resources = stack.pop_all()
        except PermissionError as error:
            raise no_permission(name) from error
        except OSError as error:
            if error.errno == errno.ENODEV:
                raise no_such_interface(name) from error
            advice = "lower ring_megabytes" if error.errno == errno.ENOMEM else "try backend: scapy"
            raise IdsdError(f"cannot capture on {name}: {error.strerror}; {advice}") from error
        self.check()

    def _open(self, stack: ExitStack, expression: str) -> None:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as unprivileged:
            self._ethernet = self._name != ANY and self._is_ethernet(unprivileged)
        # With protocol 0 a socket takes nothing until it is bound. `any` is never bound.
        protocol = socket.htons(ETH_P_ALL) if self._name == ANY else 0
        self._socket = stack.enter_context(
            socket.socket(socket.AF_PACKET, socket.SOCK_RAW, protocol)
        )
        if expression:
            attach_filter(self._socket, expression, ethernet=self._ethernet)
        blocks = (BLOCK_BYTES, self._block_count)
        request = struct.pack("7I", *blocks, *blocks, BLOCK_TIMEOUT_MS, 0, 0)
        self._socket.setsockopt(SOL_PACKET, PACKET_VERSION, TPACKET_V3)
        self._socket.setsockopt(SOL_PACKET, PACKET_RX_RING, request)
        ring = mmap.mmap(self._socket.fileno(), BLOCK_BYTES * self._block_count)
        self._bytes = stack.enter_context(memoryview(stack.enter_context(ring)))
        self._words = stack.enter_context(self._bytes.cast("I"))
        if self._name != ANY:
            self._bind()

    def fileno(self) -> int:
        return self._socket.fileno()

    def read(self) -> Reading:
        """Copies whole blocks out, so that the kernel has them back at once."""
        ready: list[int] = []
        size = capacity = 0
        while len(ready) < self._block_count and size <= BUFFER_BYTES - BLOCK_BYTES:
            header = self._header(self._next + len(ready))
            if not self._words[header + STATUS] & TP_STATUS_USER:
                break
            ready.append(header)
            size += self._words[header + USED_BYTES]
            capacity += self._words[header + FRAME_COUNT]
        block = self._copy(ready, size, capacity) if ready else FrameBlock()
        self._next += len(ready)
        self._frames += len(block.frames)
        # Frames in the block that the kernel is filling wait too, though they cannot be read.
        return Reading(block, drained=not self._words[self._header(self._next) + FRAME_COUNT])

    def _header(self, block: int) -> int:
        return block % self._block_count * BLOCK_BYTES // self._words.itemsize

    def _copy(self, headers: list[int], size: int, capacity: int) -> FrameBlock:
        data, frames = borrow(size), np.empty(capacity, FRAME)
        words = self._words
        at = count = 0
        for header in headers:
            start, used = header * words.itemsize, words[header + USED_BYTES]
            first, room = words[header + FIRST_FRAME], words[header + FRAME_COUNT]
            data[at : at + used] = self._bytes[start : start + used]
            # The kernel clears the count only when it next fills the block.
            words[header + FRAME_COUNT] = 0
            words[header + STATUS] = TP_STATUS_KERNEL
            count += frame_ring(data, at + first, frames[count : count + room], self._position)
            at += used
        return FrameBlock(data[:size], frames[:count])

    def check(self) -> None:
        # A link that goes down leaves an error on the socket, which wakes poll() until it is read.
        self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        self._count_drops()
        if self._name == ANY:
            return
        try:
            if self._socket.getsockname()[0] != self._bound_to:
                if self._is_ethernet(self._socket) != self._ethernet:
                    raise OSError  # back as another kind of device, which a filter would misread
                self._bind()
            flags = self._ask(self._socket, SIOCGIFFLAGS, "H")
            self._up = bool(flags & IFF_UP and flags & IFF_RUNNING)
        except OSError:
            self._up = False

    def _bind(self) -> None:
        """Needs no privilege, so it also works after the daemon has given up root."""
        if self._promiscuous:
            index = self._ask(self._socket, SIOCGIFINDEX, "i")
            request = struct.pack("iHH8x", index, PACKET_MR_PROMISC, 0)
            self._socket.setsockopt(SOL_PACKET, PACKET_ADD_MEMBERSHIP, request)
        self._socket.bind((self._name, ETH_P_ALL))
        self._bound_to = self._socket.getsockname()[0]  # differs if the name is an alternative one

    def _is_ethernet(self, sock: socket.socket) -> bool:
        return self._ask(sock, SIOCGIFHWADDR, "H") in ETHERNET_HARDWARE

    def _ask(self, sock: socket.socket, request: int, layout: str) -> int:
        name = self._name.encode(errors="replace")
        if len(name) >= IFNAMSIZ or b":" in name or b"\0" in name:
            raise OSError(errno.ENODEV, "")  # the kernel would cut it to another interface's name
        answer = fcntl.ioctl(sock, request, struct.pack("40s", name))
        return int(struct.unpack_from(layout, answer, IFNAMSIZ)[0])

    def _count_drops(self) -> None:
        with self._lock, suppress(OSError):  # once closed, the last count is kept
            counts = self._socket.getsockopt(SOL_PACKET, PACKET_STATISTICS, 12)
            self._dropped += struct.unpack("3I", counts)[1]  # reading resets it

    def status(self) -> InterfaceStatus:
        self._count_drops()
        return InterfaceStatus(self._name, self._up, self._frames, self._dropped)

    def close(self) -> None:
        self._count_drops()
        with self._lock:
            self._resources.close()
