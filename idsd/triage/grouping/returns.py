"""Counts the incidents of a source that keeps coming back."""

MAX_SOURCES = 10_000
FORGET_SECONDS = 86_400.0


class Returns:
    def __init__(self) -> None:
        # Each source's number of incidents, and the clock at its latest. The least recent is first.
        self.by_source: dict[bytes, tuple[int, float]] = {}

    def add(self, source: bytes, clock: float) -> int:
        """Notes an incident, and returns the number before it. A quiet day resets the count."""
        earlier, last = self.by_source.pop(source, (0, clock))
        if clock - last > FORGET_SECONDS:
            earlier = 0
        if len(self.by_source) >= MAX_SOURCES:
            del self.by_source[next(iter(self.by_source))]
        self.by_source[source] = earlier + 1, clock
        return earlier
