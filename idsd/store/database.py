"""Opens the store's SQLite file, creating or migrating it as needed."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from idsd.common.errors import IdsdError
from idsd.store.migration import migrate
from idsd.store.schema import APPLICATION_ID, SCHEMA, VERSION

FILE_NAME = "incidents.sqlite"
EMPTY = 0  # the version of a file without tables
BUSY_SECONDS = 5.0
SETUP = (
    "PRAGMA journal_mode = WAL",  # readers never block the daemon
    "PRAGMA synchronous = NORMAL",  # a commit survives a kill, without waiting for the disk
    "PRAGMA wal_autocheckpoint = 256",
    "PRAGMA journal_size_limit = 1048576",
    "PRAGMA temp_store = MEMORY",  # the daemon may have no folder left that it can write
    "PRAGMA foreign_keys = ON",
)

Access = Literal["read", "write", "create"]


def connect(folder: Path, access: Access) -> sqlite3.Connection:
    """Raises IdsdError if the file is not a usable store, or else OSError or sqlite3.Error.

    Reading changes nothing: an older store is migrated in a private copy, since the release that
    wrote it may still be running.
    """
    path = folder.absolute() / FILE_NAME
    if access == "create" and not os.path.lexists(path):
        _create(path)
    db = _open(f"{path.as_uri()}?mode=rw")
    try:
        version = _version(db, path)
        if version != VERSION and access == "read":
            with contextlib.closing(db) as original:
                original.backup(db := _open(""))
        if version != VERSION:
            _upgrade(db, path, version)
        for pragma in SETUP if access != "read" else ():
            db.execute(pragma)
    except BaseException:
        db.close()
        raise
    return db


def refusal(folder: Path, error: OSError | sqlite3.Error) -> IdsdError:
    cure = "check the folder's permissions and free space, or give another with --state"
    if is_damage(error):
        cure = f"move {FILE_NAME} aside to start a new store"
    elif is_busy(error):
        cure = "try again when the program that is writing to it has finished"
    cause = error.strerror if isinstance(error, OSError) else error
    return IdsdError(f"cannot use the store in {folder}: {cause}; {cure}")


def is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT"))


def is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def is_intact(db: sqlite3.Connection) -> bool:
    """Reads the whole file."""
    db.execute("PRAGMA shrink_memory")  # cached pages would hide damage
    return bool(db.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)])


@contextlib.contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def _open(uri: str) -> sqlite3.Connection:
    db = sqlite3.connect(uri, BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False)
    db.text_factory = lambda text: text.decode(errors="replace")  # or one row would end a query
    return db


def _create(path: Path) -> None:
    with contextlib.suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
        if os.geteuid() == 0:  # after `sudo idsd`, the service must still be able to open it
            owner = path.parent.stat()
            with contextlib.suppress(PermissionError):  # root in a container may lack the right
                os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def _version(db: sqlite3.Connection, path: Path) -> int:
    application, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and (application != APPLICATION_ID or version <= EMPTY):
        raise IdsdError(f"{path} is another program's database; give another folder with --state")
    if version > VERSION:
        raise IdsdError(
            f"{path} is a store of version {version}, and this idsd reads up to version {VERSION}; "
            "upgrade idsd, or give another folder with --state"
        )
    return int(version) if tables else EMPTY


def _upgrade(db: sqlite3.Connection, path: Path, version: int) -> None:
    if version == EMPTY:
        db.execute("PRAGMA auto_vacuum = FULL")  # the file shrinks with its content
        with transaction(db):
            if _version(db, path) == EMPTY:  # another process may have been first
                for statement in SCHEMA:
                    db.execute(statement)
        return
    # In WAL mode this lock is granted only if no other process has the file open.
    db.execute("PRAGMA locking_mode = EXCLUSIVE")
    try:
        with transaction(db):
            if (version := _version(db, path)) < VERSION:
                migrate(db, version)
    except sqlite3.Error as error:
        if not is_busy(error):
            raise
        raise IdsdError(
            f"{path} needs an upgrade, but another program has it open; "
            "if that is an older idsd, restart it as this version"
        ) from error
    db.execute("PRAGMA locking_mode = NORMAL")
    _version(db, path)  # the next read gives up the lock
