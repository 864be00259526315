"""The settings of the bus, and the rules for its addresses and for sensors' names."""

from ipaddress import ip_address
from typing import Annotated, NamedTuple
from urllib.parse import unquote, urlsplit

from msgspec import Meta, Struct

from idsd.outputs.addresses import OFF

DEFAULT_PORT = 4222
MAX_NAME_CHARACTERS = 100
FILE_KEYS = ("password_file", "credentials_file", "ca_file", "certificate_file", "key_file")


class Server(NamedTuple):
    scheme: str
    host: str
    port: int
    user: str | None = None  # without a password it is a token
    password: str | None = None

    def __repr__(self) -> str:
        """Without the credentials."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def parse_servers(urls: str) -> list[Server]:
    """The error never repeats the text, which may hold a password."""
    refusal = ValueError(
        "the bus is nats://HOST:PORT or tls://HOST:PORT, with commas between several"
    )
    servers = []
    for text in urls.split(","):
        try:
            url = urlsplit(text.strip())
            port = url.port or DEFAULT_PORT
        except ValueError:
            raise refusal from None
        has_more = url.path.strip("/") or url.query or url.fragment
        if url.scheme not in ("nats", "tls") or not url.hostname or has_more:
            raise refusal
        user, password = (unquote(each) if each else None for each in (url.username, url.password))
        servers.append(Server(url.scheme, url.hostname, port, user, password))
    return servers


def is_sensor_name(name: str) -> bool:
    return 0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable()


class FleetSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    bus: Annotated[
        str, Meta(description="The NATS servers, with commas between them, or off.", min_length=1)
    ] = OFF
    user: Annotated[str | None, Meta(description="The user on the bus.")] = None
    password_file: Annotated[
        str | None, Meta(description="A file with the password. Without `user`, a token.")
    ] = None
    credentials_file: Annotated[
        str | None, Meta(description="A NATS .creds file, in place of a user and password.")
    ] = None
    ca_file: Annotated[
        str | None, Meta(description="The CA of the servers' certificates. Unset: the system's.")
    ] = None
    certificate_file: Annotated[str | None, Meta(description="A client certificate.")] = None
    key_file: Annotated[str | None, Meta(description="Its key, if in a file of its own.")] = None
    allow_insecure: Annotated[
        bool, Meta(description="Use a bus off loopback without TLS or credentials.")
    ] = False
    max_age_hours: Annotated[
        float, Meta(description="How long a new stream keeps observations.", ge=0.1, le=10_000)
    ] = 24
    max_megabytes: Annotated[
        int, Meta(description="How much a new stream keeps.", ge=1, le=100_000_000)
    ] = 1024
    spool_megabytes: Annotated[
        int, Meta(description="A sensor's memory for what the bus has not taken.", ge=1, le=100_000)
    ] = 64
    wait_seconds: Annotated[
        float, Meta(description="The longest that a detector waits for a sensor.", ge=1, le=3600)
    ] = 10

    def __post_init__(self) -> None:
        if self.is_on:
            parse_servers(self.bus)

    @property
    def is_on(self) -> bool:
        return self.bus != OFF
