"""An HTTP/1.1 client that leaves pace, headers and the end of the connection to its caller."""

import base64
import ssl
from types import TracebackType
from typing import Self

from lab.clients.packets import dns_query
from lab.clients.sockets import Endpoint, ask, connect, reset_on_close
from lab.sandbox import LabError
from lab.scene import Dice
from lab.servers.web import FILES

AGENTS = (
    "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/126.0 Safari/537.36",
    "Go-http-client/1.1",
    "okhttp/4.12.0",
)
FORM = "Content-Type: application/x-www-form-urlencoded\r\n"

_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_TLS.check_hostname = False
_TLS.verify_mode = ssl.CERT_NONE  # The certificate was made moments ago, inside the sandbox.


class Http:
    def __init__(
        self, source: str, target: Endpoint, dice: Dice, tls: bool = False, window: int = 0
    ) -> None:
        self.dice = dice
        self.socket = connect(source, target, window=window)
        if tls:
            self.socket = _TLS.wrap_socket(self.socket, server_hostname="www.lab.test")
        self.headers = f"Host: www.lab.test\r\nUser-Agent: {dice.choice(AGENTS)}\r\n"
        self._reader = self.socket.makefile("rb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, fault: object, trace: TracebackType | None) -> None:
        self._reader.close()
        self.socket.close()

    def head(self, path: str, length: int = 0, headers: str = "") -> bytes:
        start = f"POST {path}" if length else f"GET {path}"
        sized = f"Content-Length: {length}\r\n" if length else ""
        return f"{start} HTTP/1.1\r\n{self.headers}{headers}{sized}\r\n".encode()

    def request(self, path: str, body: bytes = b"", headers: str = "") -> int:
        self.socket.sendall(self.head(path, len(body), headers) + body)
        return self.response()

    def response(self) -> int:
        if not (status := self._reader.readline()):
            raise ConnectionError("the web server closed the connection")
        length = 0
        while line := self._reader.readline().strip():
            if line.lower().startswith(b"content-length:"):
                length = int(line.split(b":")[1])
        self._reader.read(length)
        if (code := int(status.split()[1])) >= 500:
            raise LabError(f"the web server answered {status!r}")
        return code

    def browse(self, largest: int = FILES, last: bool = False) -> None:
        """One request of the kinds that a site's visitors make."""
        dice = self.dice
        headers = f"Cookie: id={'c' * dice.size(8, 900)}\r\n" if dice.chance(0.6) else ""
        headers += "Connection: close\r\n" if last else ""
        if dice.chance(0.08):
            self.request("/app/api", b"d" * dice.size(20, 3000), headers)
        else:
            name = dice.word() if dice.chance(0.04) else min(dice.choices(range(largest), k=2))
            self.request(f"/{name}?{dice.word(0, 30)}", headers=headers)


def visit(
    source: str, target: Endpoint, dice: Dice, tls: bool, requests: int = 1, largest: int = FILES
) -> None:
    """A connection with some requests, ended by the server, by the client or by a reset."""
    with Http(source, target, dice, tls) as http:
        ending = dice.random()
        for left in reversed(range(requests)):
            http.browse(largest, last=not left and ending < 0.4)
        if ending > 0.9:
            reset_on_close(http.socket)


def look_up(source: str, server: str, dice: Dice) -> bool:
    zone = dice.choices(["lab.test", "cdn.test", "gone.test"], [6, 3, 1])[0]
    kind = dice.choices(["A", "AAAA", "MX", "TXT"], [10, 6, 1, 1])[0]
    return ask(source, (server, 53), dns_query(dice, f"{dice.word(3, 24)}.{zone}", kind), 2, 2)


def basic(user: str, password: str) -> str:
    return f"Authorization: Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}\r\n"


def form(user: str, password: str) -> bytes:
    return f"user={user}&password={password}".encode()
