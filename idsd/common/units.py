"""Amounts in the two or three digits that a person takes in at a glance."""

TIME_UNITS = ((2 * 86_400, 86_400, "days"), (5400, 3600, "h"), (90, 60, "min"))


def rough_duration(seconds: float) -> str:
    for least, size, unit in TIME_UNITS:
        if seconds >= least:
            return f"{_rough(seconds / size)} {unit}"
    return f"{_rough(seconds)} s" if seconds >= 0.1 else "under 1 s"


def rough_bytes(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{_rough(count)} {unit}"
        count /= 1000
    return f"{_rough(count)} TB"


def _rough(number: float) -> str:
    return f"{number:.2g}" if number < 9.5 else f"{number:,.0f}"
