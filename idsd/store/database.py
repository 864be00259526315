"""The store's SQLite file: its schema, and what the daemon and `idsd alerts` both do with it."""

import contextlib
import logging
import os
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from idsd.common.errors import IdsdError
from idsd.detect.filter import AlarmFilter
from idsd.features.attributes import ATTRIBUTES, COLUMN
from idsd.triage.marks import Attributes, Mark, Scope

log = logging.getLogger(__name__)

FILE_NAME = "incidents.sqlite"
VERSION = 1
APPLICATION_ID = int.from_bytes(b"idsd")

SCHEMA = (
    """CREATE TABLE incidents (
        id TEXT PRIMARY KEY,
        written REAL NOT NULL,  -- by the system clock, so that an old capture does not age at once
        state TEXT NOT NULL,  -- open, ended, or interrupted if the sensor stopped abruptly
        start REAL NOT NULL,
        last REAL NOT NULL,
        class TEXT NOT NULL,
        severity INTEGER NOT NULL,
        attacker BLOB NOT NULL,  -- 16 bytes, with IPv4 mapped
        target BLOB NOT NULL,
        suppressed INTEGER NOT NULL,
        incident TEXT NOT NULL,  -- JSON
        attributes BLOB NOT NULL  -- of sample alarms
    )""",
    "CREATE INDEX incidents_by_age ON incidents (written)",
    "CREATE INDEX incidents_by_start ON incidents (start)",
    "CREATE INDEX open_incidents ON incidents (id) WHERE state = 'open'",
    """CREATE TABLE evidence (
        id TEXT NOT NULL UNIQUE REFERENCES incidents ON DELETE CASCADE,
        pcap BLOB NOT NULL
    )""",
    """CREATE TABLE marks (
        id TEXT PRIMARY KEY REFERENCES incidents,
        verdict TEXT NOT NULL,
        marked REAL NOT NULL,
        scope TEXT NOT NULL,  -- JSON
        filter BLOB NOT NULL
    )""",
    "CREATE TABLE totals (evidence_bytes INTEGER NOT NULL, marks_revision INTEGER NOT NULL)",
    "INSERT INTO totals VALUES (0, 0)",
    """CREATE TRIGGER evidence_added AFTER INSERT ON evidence BEGIN
        UPDATE totals SET evidence_bytes = evidence_bytes + length(new.pcap); END""",
    """CREATE TRIGGER evidence_removed AFTER DELETE ON evidence BEGIN
        UPDATE totals SET evidence_bytes = evidence_bytes - length(old.pcap); END""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)
SETUP = (
    "PRAGMA journal_mode = WAL",  # readers never block the daemon
    "PRAGMA synchronous = NORMAL",  # a commit survives a kill, without waiting for the disk
    "PRAGMA wal_autocheckpoint = 256",
    "PRAGMA journal_size_limit = 1048576",
    "PRAGMA temp_store = MEMORY",  # the daemon may have no folder left that it can write
    "PRAGMA foreign_keys = ON",
)


def connect(folder: Path, *, create: bool) -> sqlite3.Connection:
    """Raises IdsdError for a file that is not this version's store, else OSError or SQLite's."""
    path = folder.absolute() / FILE_NAME
    if create and not os.path.lexists(path):
        _create(path)
    db = sqlite3.connect(
        f"{path.as_uri()}?mode=rw", uri=True, isolation_level=None, check_same_thread=False
    )
    try:
        if is_new := _is_new(db, path):
            db.execute("PRAGMA auto_vacuum = FULL")  # the file shrinks with its content
        for pragma in SETUP:
            db.execute(pragma)
        if is_new:
            with transaction(db):
                for statement in SCHEMA if _is_new(db, path) else ():  # another may have been first
                    db.execute(statement)
    except BaseException:
        db.close()
        raise
    return db


def _create(path: Path) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
        if os.geteuid() == 0:  # after `sudo idsd`, the service must still be able to open it
            owner = path.parent.stat()
            with contextlib.suppress(PermissionError):  # root in a container may lack the right
                os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def _is_new(db: sqlite3.Connection, path: Path) -> bool:
    application, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise IdsdError(f"{path} is another program's database; give another folder with --state")
    if version > VERSION:
        raise IdsdError(
            f"{path} is a store of version {version}, and this idsd reads version {VERSION}; "
            "upgrade idsd, or give another folder with --state"
        )
    return not tables


def refusal(folder: Path, error: OSError | sqlite3.Error) -> IdsdError:
    name = getattr(error, "sqlite_errorname", "")
    cure = "check the folder's permissions and free space, or give another with --state"
    if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
        cure = f"move {FILE_NAME} aside to start a new store"
    elif name.startswith("SQLITE_BUSY"):
        cure = "try again when the program that is writing to it has finished"
    cause = error.strerror if isinstance(error, OSError) else error
    return IdsdError(f"cannot use the store in {folder}: {cause}; {cure}")


@contextlib.contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def read_marks(db: sqlite3.Connection) -> list[Mark]:
    """Oldest first. A mark that cannot be read is left out, and so silences nothing."""
    marks = []
    rows = db.execute("SELECT id, verdict, scope, filter FROM marks ORDER BY marked").fetchall()
    for incident_id, verdict, scope, stored in rows:
        try:
            likeness = AlarmFilter.from_bytes(stored)
            marks.append(
                Mark(incident_id, verdict, msgspec.json.decode(scope, type=Scope), likeness)
            )
        except (IdsdError, msgspec.DecodeError) as error:
            log.warning("ignoring the mark on %s, so mark it again: %s", incident_id, error)
    return marks


def pack_attributes(attributes: Attributes) -> bytes:
    """With their names, so that they outlive a change of columns."""
    names = [each.name for each in ATTRIBUTES]
    return zlib.compress(msgspec.msgpack.encode((names, attributes.astype("<f4").tobytes())), 1)


def unpack_attributes(packed: bytes) -> Attributes:
    names, values = msgspec.msgpack.decode(zlib.decompress(packed), type=tuple[list[str], bytes])
    stored = np.frombuffer(values, "<f4").reshape(-1, len(names))
    attributes = np.zeros((len(stored), len(ATTRIBUTES)), np.float32)
    for name, column in zip(names, stored.T, strict=True):
        if name in COLUMN:
            attributes[:, COLUMN[name]] = column
    return attributes
