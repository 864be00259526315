"""The addresses of outputs, as options and settings spell them."""

from typing import NamedTuple

from idsd.common.addresses import host_and_port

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
    if scheme in ("udp", "tcp") and (found := host_and_port(rest, SYSLOG_PORT)):
        return SyslogAddress(scheme, *found)
    raise ValueError(f"{url!r} is not udp://HOST:PORT, tcp://HOST:PORT, unix://PATH or off")


def parse_listen_address(text: str) -> tuple[str, int]:
    if found := host_and_port(text, None):
        return found
    raise ValueError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:9464 or [::1]:9464, or off")
