"""Judges the writes, renames and deletions on a share, whether packets or a log show them.

A document counts as rewritten in the two ways that ransomware has. It is written to, and renamed
to an unfamiliar extension. Or it is deleted, and such a file is written under its name.
"""

# The fields of a C struct are Any to mypy.
# mypy: warn-return-any=False

import cython
from cython.cimports.idsd.common.hashing import mix
from cython.cimports.idsd.flows.content.line import (
    Line,
    LineRef,
    Text,
    append,
    digit,
    equals,
    find,
    has_at,
    letter,
)
from cython.cimports.idsd.flows.windows.files import (
    DELETED,
    EXTENSION_SLOTS,
    RENAMED,
    REPLACED,
    WRITTEN,
    Extensions,
)
from cython.cimports.idsd.flows.windows.reports import keep_end, report
from cython.cimports.idsd.flows.windows.session import (
    ADMIN_SHARE,
    DOCUMENT,
    MAX_SUBJECT,
    ORDINARY_SHARE,
    PIPE_SHARE,
    PROGRAM,
    RECENT_FILES,
    TEMPORARY,
    UNFAMILIAR,
    UNKNOWN_SHARE,
    FileNameRef,
    SessionRef,
)
from cython.cimports.libc.string import memcpy

from idsd.common import windows

PROGRAM_COPIED = cython.declare(cython.int, windows.PROGRAM_COPIED.code)
FILE_REWRITTEN = cython.declare(cython.int, windows.FILE_REWRITTEN.code)
BACKSLASH = cython.declare(cython.int, ord("\\"))

extensions = cython.declare(Extensions)


def share_of(path: LineRef) -> cython.int:
    r"""By a path such as \\server\C$."""
    start: cython.Py_ssize_t = path.length
    while start and letter(path, start - 1) != BACKSLASH:
        start -= 1
    if equals(path, start, path.length, b"ipc$"):
        return PIPE_SHARE
    is_drive: cython.bint = path.length == start + 2 and letter(path, start + 1) == ord("$")
    if is_drive or equals(path, start, path.length, b"admin$"):
        return ADMIN_SHARE
    return ORDINARY_SHARE if path.length else UNKNOWN_SHARE


def share_by_folder(path: LineRef) -> cython.int:
    """Where the share was opened before the capture began, a system folder shows a whole drive."""
    folders: Text = b"windows\\system32\\|windows\\temp\\|programdata\\|users\\public\\"
    return ADMIN_SHARE if has_at(path, letter(path, 0) == BACKSLASH, folders) else UNKNOWN_SHARE


def describe(path: LineRef, name: FileNameRef) -> cython.void:
    start: cython.Py_ssize_t = path.length
    while start and letter(path, start - 1) != BACKSLASH:
        start -= 1
    keep_end(name.text, MAX_SUBJECT, path)
    name.digest = name.stem = digest_of(path, start, path.length)
    name.type = TEMPORARY
    if find(path, start, ord(":")) < path.length:
        return  # an NTFS alternate data stream, which holds metadata
    dot: cython.Py_ssize_t = find(path, start + 1, ord("."))
    document_end: cython.Py_ssize_t = 0
    while dot < path.length:
        end: cython.Py_ssize_t = find(path, dot + 1, ord("."))
        name.type = type_of(path, dot + 1, end)
        if end == path.length:
            is_added: cython.bint = name.type == UNFAMILIAR and document_end
            name.stem = digest_of(path, start, document_end if is_added else dot)
        elif name.type == DOCUMENT and not document_end:
            document_end = end
        dot = end


def digest_of(line: LineRef, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.ulonglong:
    digest: cython.ulonglong = 1
    for at in range(start, end):
        digest = digest * 0x0100_0193 + letter(line, at)
    return mix(digest, 0) or 1


def slot_of(digest: cython.ulonglong) -> cython.int:
    slot: cython.int = digest % EXTENSION_SLOTS
    while extensions.digests[slot] not in (0, digest):
        slot = (slot + 1) % EXTENSION_SLOTS
    return slot


def type_of(path: LineRef, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
    slot: cython.int = slot_of(digest_of(path, start, end))
    if extensions.digests[slot]:
        return extensions.types[slot]
    if letter(path, end - 1) == ord("~"):
        return TEMPORARY
    for at in range(start, end):
        if digit(letter(path, at), 10) < 0 and letter(path, at) not in b"-_":
            return UNFAMILIAR
    return TEMPORARY  # a number or a date, as a rotated log gets


def written(
    session: SessionRef, name: FileNameRef, share: cython.int, is_executable: cython.bint
) -> cython.void:
    if share == ADMIN_SHARE and (is_executable or name.type == PROGRAM):
        report_file(session, PROGRAM_COPIED, name)
    if name.type == DOCUMENT:
        note_event(session, name.digest, WRITTEN)
    elif name.type == UNFAMILIAR and (
        completes(session, name.digest, WRITTEN, RENAMED)
        or completes(session, name.stem, REPLACED, DELETED)
    ):
        report_file(session, FILE_REWRITTEN, name)


def renamed(
    session: SessionRef, old: FileNameRef, new: FileNameRef, share: cython.int
) -> cython.void:
    if share == ADMIN_SHARE and new.type == PROGRAM and old.type != PROGRAM:
        report_file(session, PROGRAM_COPIED, new)
    if old.type == DOCUMENT and new.type == UNFAMILIAR:
        if note_event(session, old.digest, 0) & WRITTEN:
            report_file(session, FILE_REWRITTEN, new)
        else:
            note_event(session, new.digest, RENAMED)


def deleted(session: SessionRef, name: FileNameRef) -> cython.void:
    if name.type != DOCUMENT:
        return
    # A folder that was copied and then deleted may have held both "a.c" and "a.obj".
    was_written: cython.bint = note_event(session, name.digest, 0) & WRITTEN
    if completes(session, name.digest, DELETED, REPLACED) or (
        not was_written and completes(session, name.stem, DELETED, REPLACED)
    ):
        report_file(session, FILE_REWRITTEN, name)


def note_event(session: SessionRef, digest: cython.ulonglong, event: cython.int) -> cython.int:
    """Returns the name's earlier events. A name stays until another needs its place."""
    key: cython.ulonglong = mix(digest, session.connection)
    recent = session.workspace.recent_files + digest % RECENT_FILES
    tag: cython.uint = key >> 32
    before: cython.int = recent.events if recent.tag == tag else 0
    if event:
        recent.tag, recent.events = tag, before | event
    return before


def completes(
    session: SessionRef, digest: cython.ulonglong, event: cython.int, other: cython.int
) -> cython.bint:
    """Notes an event, and says whether it is the second of a pair that may come in any order."""
    return note_event(session, digest, event) & (event | other) == other


def report_file(session: SessionRef, code: cython.int, name: FileNameRef) -> cython.void:
    memcpy(report(session, code, cython.NULL).subject, name.text, MAX_SUBJECT)


def _compile_extensions() -> None:
    line = cython.declare(Line)
    for file_type, listed in (
        (PROGRAM, windows.PROGRAM_EXTENSIONS),
        (DOCUMENT, windows.DOCUMENT_EXTENSIONS),
        (TEMPORARY, windows.TEMPORARY_EXTENSIONS),
    ):
        for extension in listed.split():
            line.length = 0
            for byte in extension.encode():
                append(cython.address(line), byte)
            digest = digest_of(cython.address(line), 0, line.length)
            slot = slot_of(digest)
            extensions.digests[slot], extensions.types[slot] = digest, file_type


_compile_extensions()
