"""Recognises a recording that has been replayed into the same state folder before."""

import zlib

import msgspec

from idsd.flows.observation import ObservationArray

REMEMBERED_REPLAYS = 1000
IDENTIFYING_FIELDS = ("start", "src", "dst", "src_port", "dst_port")


class Replays(msgspec.Struct):
    """A recording is known by its first observation."""

    finished: list[int] = []
    unfinished: int | None = None  # the current one, or one that a crash cut short
    judged: int = 0  # its observations so far

    def begin(self, rows: ObservationArray) -> tuple[bool, int]:
        """Whether the recording is a repeat, and how many observations to skip as judged."""
        identity = zlib.crc32(b"".join(rows[name][0].tobytes() for name in IDENTIFYING_FIELDS))
        if identity == self.unfinished:
            return False, self.judged
        self.finish()
        self.unfinished = identity
        return identity in self.finished, 0

    def finish(self) -> None:
        if self.unfinished is not None:
            self.finished = [*self.finished, self.unfinished][-REMEMBERED_REPLAYS:]
        self.unfinished, self.judged = None, 0
