"""What the toolbox's scenarios share."""

import re
from collections.abc import Iterable
from pathlib import Path

from lab.sandbox import LabError, write


def listing(name: str, lines: Iterable[object]) -> Path:
    return write(name, "".join(f"{line}\n" for line in lines))


def require(output: str, pattern: str, times: int = 1) -> None:
    """Fails the take unless a program reported its work: many exit with 0 whatever happened."""
    if (found := len(re.findall(pattern, output, re.MULTILINE))) < times:
        raise LabError(f"expected {pattern!r} {times} times, not {found}: {output[-600:]}")
