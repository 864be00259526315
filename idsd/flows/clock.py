"""The sensor's clock follows the frames' timestamps, but ignores an outlier and never runs back."""

import cython
from cython.cimports.libc.math import isnan

JITTER_SECONDS = cython.declare(cython.double, 1)  # reordering within a capture stays under this
DAY_SECONDS = cython.declare(cython.double, 86_400)


class Clock:
    """`now` is a stamp plus `offset`, which grows when the stamps step back for good."""

    def __init__(self) -> None:
        self.now = 0.0
        self.offset = 0.0

    def time_of(self, stamp: cython.double, following: cython.double) -> cython.double:
        """When a frame counts as seen. `following` is the next frame's stamp, or NaN."""
        if isnan(stamp):
            return self.now
        time: cython.double = stamp + self.offset
        next_time: cython.double = following + self.offset
        if time > self.now + JITTER_SECONDS:
            if isnan(next_time):
                return self.now if self.now and time > self.now + DAY_SECONDS else time
            if self.now - JITTER_SECONDS <= next_time < time - JITTER_SECONDS:
                # The next frame returns to the time before the jump, so this one is an outlier. At
                # the very start either may be: take the earlier, from which the clock can go on.
                return self.now or next_time
        elif time < self.now - JITTER_SECONDS and next_time < self.now - JITTER_SECONDS:
            # Holding the clock would squeeze all that follows into one instant: a false flood.
            self.offset += self.now - time
            return self.now
        return max(time, self.now)
