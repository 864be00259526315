"""Reads the bus's password, credentials and certificates, before root is given up."""

import base64
import re
import ssl
from pathlib import Path
from typing import Any

from idsd.common.errors import IdsdError
from idsd.fleet.settings import FleetSettings


def read_password(path: str | None) -> str | None:
    return _read(path, "password_file").strip("\r\n") if path else None


def read_credentials(path: str | None) -> dict[str, Any]:
    """The client's options for a .creds file, which holds a user's JWT and then its seed."""
    if not path:
        return {}
    try:
        import nkeys  # type: ignore[import-untyped]
    except ImportError as error:
        raise IdsdError("fleet.credentials_file needs nkeys; run: pip install nkeys") from error
    blocks = re.findall(r"^-{3,}BEGIN [^\n]*\n\s*(\S+)", _read(path, "credentials_file"), re.M)
    try:
        jwt, seed = blocks
        key = nkeys.from_seed(bytearray(seed.encode()))
    except (ValueError, nkeys.NkeysError):
        raise IdsdError(
            f"fleet.credentials_file {path} is not a .creds file with a user's JWT and seed"
        ) from None
    return {
        "user_jwt_cb": jwt.encode,
        "signature_cb": lambda nonce: base64.b64encode(key.sign(nonce.encode())),
    }


def tls_context(settings: FleetSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.certificate_file:
            context.load_cert_chain(settings.certificate_file, settings.key_file, password=str)
    except OSError as error:
        raise IdsdError(
            f"cannot load fleet.ca_file, certificate_file or key_file: {error.strerror}"
        ) from None
    return context


def _read(path: str, setting: str) -> str:
    try:
        return Path(path).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", "it is not UTF-8")
        raise IdsdError(f"cannot read fleet.{setting} {path}: {reason}") from None
