"""A model on disk: model.json, and the file of arrays that is named after its checksum."""

import os
from pathlib import Path

import msgspec

from idsd.common.errors import IdsdError
from idsd.detect.packing import P, pack, read_manifest, unpack
from idsd.detect.parts import Part, require

MANIFEST = "model.json"
ARRAYS = "arrays-" + "[0-9a-f]" * 12 + ".bin"
UNFINISHED = ".idsd-unfinished-*"
MAX_MANIFEST_BYTES = 16 << 20
MAX_ARRAY_BYTES = 256 << 20


def read_folder(folder: Path, *kinds: type[P]) -> P:
    """Reads it as the first of `kinds` that has its format."""
    subject = f"the model in {folder}"
    try:
        if not (folder / MANIFEST).is_file():
            raise IdsdError(
                f"{folder} is not a model, since it has no {MANIFEST}: "
                "name default, kdd99 or a folder that `idsd train` or `idsd learn` wrote"
            )
        manifest = read_manifest(_read(folder / MANIFEST, MAX_MANIFEST_BYTES), subject)
        arrays = _read(folder / _arrays_name(manifest.sha256), MAX_ARRAY_BYTES)
        kind = next((it for it in kinds if it.folder_format == manifest.idsd_format), kinds[0])
        return unpack(manifest, arrays, kind)
    except (ValueError, msgspec.DecodeError, RecursionError) as fault:
        raise IdsdError(f"{subject} is damaged ({fault}): copy or train it again") from fault
    except OSError as fault:
        raise IdsdError(
            f"cannot read {subject}: {fault.strerror}; check the path and its permissions"
        ) from fault


def write_folder(folder: Path, part: Part) -> None:
    """The arrays go first, under a new name, so one rename of the manifest swaps the model."""
    packed = pack(part)
    manifest = msgspec.json.format(packed.manifest, indent=1) + b"\n"
    if len(packed.arrays) > MAX_ARRAY_BYTES or len(manifest) > MAX_MANIFEST_BYTES:
        raise IdsdError(
            f"the model is over the limit of {MAX_ARRAY_BYTES >> 20} MiB: train it on fewer rows"
        )
    check_destination(folder)
    arrays = folder / _arrays_name(packed.digest)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _replace(arrays, packed.arrays)
        _replace(folder / MANIFEST, manifest)
        for stale in {*folder.glob(ARRAYS)} - {arrays}:
            stale.unlink()
    except OSError as fault:
        raise _unwritable(folder, fault.strerror) from fault


def check_destination(folder: Path) -> None:
    """Refuses a place that cannot be written, or that holds something other than a model."""
    try:
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not existing.is_dir():
            raise _unwritable(folder, f"{existing} is a file")
        if not os.access(existing, os.W_OK):
            raise _unwritable(folder, "Permission denied")
        if existing == folder and not _is_replaceable(folder):
            raise IdsdError(f"{folder} holds files and is not a model: name a new or empty folder")
    except OSError as fault:
        raise _unwritable(folder, fault.strerror) from fault


def _is_replaceable(folder: Path) -> bool:
    if (folder / MANIFEST).is_file():
        with (folder / MANIFEST).open("rb") as file:
            return b'"idsd_format"' in file.read(MAX_MANIFEST_BYTES) or any(folder.glob(ARRAYS))
    return all(path.match(ARRAYS) or path.match(UNFINISHED) for path in folder.iterdir())


def _unwritable(folder: Path, cause: str | None) -> IdsdError:
    return IdsdError(f"cannot write the model to {folder}: {cause}; name another folder")


def _arrays_name(digest: str) -> str:
    return f"arrays-{digest[:12]}.bin"


def _read(path: Path, limit: int) -> bytes:
    require(path.is_file(), f"{path.name} is missing or belongs to another model")
    require(path.stat().st_size <= limit, f"{path.name} is over the limit of {limit >> 20} MiB")
    return path.read_bytes()


def _replace(path: Path, content: bytes) -> None:
    unfinished = path.with_name(UNFINISHED.replace("*", os.urandom(8).hex()))
    try:
        with unfinished.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
