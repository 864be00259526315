"""The sources of Windows incidents that an operator has marked true."""

from collections.abc import Sequence

from idsd.common import windows
from idsd.common.addresses import pack_address
from idsd.triage.filtering.marks import Mark

KINDS = {"spoofing", *windows.KINDS}


class Intruders:
    """Until its mark expires, such a host is never excused as an administrator or a server."""

    def __init__(self) -> None:
        self._marks: dict[object, list[Mark]] = {}  # by packed address

    def set_marks(self, marks: Sequence[Mark]) -> None:
        self._marks = {}
        for mark in marks:
            if mark.verdict == "true" and mark.scope.kind in KINDS:
                for source in mark.scope.sources:
                    if "/" not in source:
                        self._marks.setdefault(pack_address(source), []).append(mark)

    def __contains__(self, address: object) -> bool:
        return any(not mark.has_expired for mark in self._marks.get(address, ()))
