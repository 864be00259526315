"""What the commands that read the store share."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal

import click

from idsd.common.errors import IdsdError
from idsd.common.times import past_time
from idsd.config import find_settings, load_settings, state_folder
from idsd.outputs.addresses import OFF
from idsd.service.logs import log_to_stderr
from idsd.store import checkpoints, database, profiles
from idsd.store.stores import Stores, open_stores

TYPE_BYTES = 14  # enough of a file's start to tell HTML and pcap from anything else

since_option = click.option(
    "--since", type=past_time, metavar="TIME", help="An age (2h, 7d) or an ISO 8601 time."
)
until_option = click.option(
    "--until", type=past_time, metavar="TIME", help="An age or a time, as for --since."
)
states_option = click.option(
    "--state",
    "states",
    multiple=True,
    metavar="DIR",
    help="A sensor's state folder. Repeat it for several.",
)


def state_folders(states: Sequence[str], config: Path | None) -> list[Path]:
    folders = [Path(state) for state in states if state]
    if config or not folders:  # a file that was named must be readable, needed or not
        usual = state_folder(load_settings(find_settings(config)))
        folders = folders or ([usual] if usual else [])
    if not folders or OFF in states:
        raise IdsdError("the store is switched off; give the folder of one with --state")
    return folders


def open_states(
    states: Sequence[str], config: Path | None, access: Literal["read", "write"] = "read"
) -> AbstractContextManager[Stores]:
    log_to_stderr()  # for damaged rows
    return open_stores(state_folders(states, config), access)


def save_privately(path: Path, content: bytes, suffix: str) -> None:
    """Leaves the file as private as the store that it came from.

    So that a slip destroys nothing, it replaces only a file of the same type: one that has the
    suffix, or begins as the content does.
    """
    name = Path(os.path.realpath(path)).name
    if name.startswith(database.FILE_NAME) or name in (
        *checkpoints.FILE_NAMES,
        *profiles.FILE_NAMES,
    ):
        raise IdsdError(f"{path} is part of a store; name another file")
    try:
        if path.is_file():  # not a pipe or a terminal
            with path.open("rb") as file:
                start = file.read(TYPE_BYTES)
            if not (name.lower().endswith(suffix) or content.startswith(start)):
                raise IdsdError(f"{path} exists and is not a {suffix} file; name another")
            path.chmod(0o600)
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
    except OSError as error:
        raise IdsdError(f"cannot write {path}: {error.strerror}; name another file") from error
