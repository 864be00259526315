"""Finds the files that only repeat another, as a log does beside its own .gz."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress

from idsd.capture.stream import CutOffError, Stream

HEAD_BYTES = 4096


def head_of(stream: Stream) -> bytes:
    _has(stream, HEAD_BYTES)
    return bytes(stream.pending[:HEAD_BYTES])


def find_copies(
    heads: Mapping[str, bytes], open_file: Callable[[str], AbstractContextManager[Stream]]
) -> dict[str, str]:
    """Gives the path of each copy, with that of a file that has all of its content.

    A copy may be shorter, if it was made while the file grew or was not finished. Only files with
    the same head are read any further.
    """
    copies: dict[str, str] = {}
    alike: list[str] = []
    for path in sorted(heads, key=heads.__getitem__):
        alike = [other for other in alike if heads[path].startswith(heads[other])]
        for other in tuple(alike):
            with open_file(other) as one, open_file(path) as two:
                shorter = _shorter_twin(one, two)
            if shorter is two:
                copies[path] = other
                break
            if shorter is one:
                copies[other] = path
                alike.remove(other)
        else:
            alike.append(path)
    return copies


def _shorter_twin(one: Stream, two: Stream) -> Stream | None:
    """The stream that ends first, if both agree up to there. In a tie, the damaged one."""
    while all(have := (_has(one, 1), _has(two, 1))):
        size = min(len(one.pending), len(two.pending))
        if bytes(one.pending[:size]) != bytes(two.pending[:size]):
            return None
        one.consume(size)
        two.consume(size)
    return one if have[1] or (not have[0] and one.is_damaged) else two


def _has(stream: Stream, size: int) -> bool:
    with suppress(CutOffError):
        return stream.has(size)
    return False
