"""The addresses of outputs, as options and settings spell them."""

from typing import NamedTuple
from urllib.parse import urlsplit

OFF = "off"
SYSLOG_PORT = 514


class SyslogAddress(NamedTuple):
    scheme: str  # udp, tcp or unix
    host: str  # unix: the socket's path
    port: int = 0


def parse_syslog_address(url: str) -> SyslogAddress:
    scheme, _, rest = url.partition("://")
    if scheme == "unix" and rest:
        return SyslogAddress(scheme, rest)
    if scheme in ("udp", "tcp") and (found := _host_and_port(rest, SYSLOG_PORT)):
        return SyslogAddress(scheme, *found)
    raise ValueError(f"{url!r} is not udp://HOST:PORT, tcp://HOST:PORT, unix://PATH or off")


def parse_listen_address(text: str) -> tuple[str, int]:
    if found := _host_and_port(text, None):
        return found
    raise ValueError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:9464 or [::1]:9464, or off")


def _host_and_port(text: str, usual_port: int | None) -> tuple[str, int] | None:
    try:
        parts = urlsplit(f"//{text}")
        port = usual_port if parts.port is None else parts.port
        # The resolver would refuse a malformed name later, and not with an OSError.
        (parts.hostname or "").encode("idna")
    except ValueError:
        return None
    if not parts.hostname or not port or parts.netloc != text.removesuffix("/") or "@" in text:
        return None
    return parts.hostname, port
