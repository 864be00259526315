"""What the commands that read the store share."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Literal

import click

from idsd.common.errors import IdsdError
from idsd.config import find_settings, load_settings, state_folder
from idsd.outputs.addresses import OFF
from idsd.service.logs import log_to_stderr
from idsd.store import database, profiles
from idsd.store.stores import Stores, open_stores

UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
LATEST_TIME = 1e11  # the year 5138


def past_time(text: str) -> float:
    return max(_time(text, -1, "an age"), 0)


def expiry_time(text: str) -> float:
    """A day alone means its end in UTC, as in a rule."""
    expires = _time(text, 1, "a length of time")
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        next_day = date.fromisoformat(text) + timedelta(days=1)
        expires = datetime.combine(next_day, datetime.min.time(), UTC).timestamp()
    if expires <= time.time():
        raise ValueError(f"{text!r} has already passed")
    return expires


def _time(text: str, sign: int, what: str) -> float:
    try:
        if length := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw])", text):
            seconds = time.time() + sign * float(length[1]) * UNIT_SECONDS[length[2]]
        else:
            seconds = datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text!r} is neither {what} (2h, 7d) nor a time (2026-01-31T08:00)"
        ) from None
    if seconds > LATEST_TIME:
        raise ValueError(f"{text!r} is too far in the future")
    return seconds


since_option = click.option(
    "--since", type=past_time, metavar="TIME", help="An age (2h, 7d) or an ISO 8601 time."
)
until_option = click.option("--until", type=past_time, metavar="TIME", help="Likewise.")
states_option = click.option(
    "--state",
    "states",
    multiple=True,
    metavar="DIR",
    help="The folder that keeps incidents and marks. Repeat it for several.",
)


def open_states(
    states: Sequence[str], config: Path | None, access: Literal["read", "write"] = "read"
) -> AbstractContextManager[Stores]:
    log_to_stderr()  # for damaged rows
    folders = [Path(state) for state in states if state]
    if not folders and (folder := state_folder(load_settings(find_settings(config)))):
        folders = [folder]
    if not folders or OFF in states:
        raise IdsdError("the store is switched off; give the folder of one with --state")
    return open_stores(folders, access)


def save_privately(path: Path, content: bytes) -> None:
    """As private as the store that it came from."""
    name = Path(os.path.realpath(path)).name
    if name.startswith(database.FILE_NAME) or name in profiles.FILE_NAMES:
        raise IdsdError(f"{path} is part of a store; name another file")
    try:
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
    except OSError as error:
        raise IdsdError(f"cannot write {path}: {error.strerror}; name another file") from error
