"""Cleartext logins to FTP and mail servers, line by line."""

import base64
import re
import time
from collections.abc import Sequence
from typing import Self

from lab.clients.sockets import Endpoint, connect
from lab.sandbox import PASSWORD, LabError

# The line that ends a reply, and one that says yes to a password.
LAST_LINE = {"ftp": r"\d{3} ", "smtp": r"\d{3} ", "pop3": r"\+OK|-ERR", "imap": r"a |\* OK \[CAP"}
ACCEPTED = {"ftp": "230", "smtp": "235", "pop3": "+OK", "imap": "a OK"}


class Dialogue:
    def __init__(self, protocol: str, source: str, target: Endpoint) -> None:
        self.protocol = protocol
        self._socket = connect(source, target)
        self._reader = self._socket.makefile("r", errors="replace")
        self._reply()
        if protocol == "smtp":
            self.say("EHLO client.lab.test")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()
        self._socket.close()

    def say(self, line: str) -> str:
        self._socket.sendall(f"{'a ' if self.protocol == 'imap' else ''}{line}\r\n".encode())
        return self._reply()

    def _reply(self) -> str:
        for line in self._reader:
            if re.match(LAST_LINE[self.protocol], line):
                return line
        raise LabError(f"the {self.protocol} server hung up")

    def log_in(self, user: str, passwords: Sequence[str], pause: float = 0) -> None:
        """Tries each password. The server must take the right one and no other."""
        for number, password in enumerate(passwords):
            time.sleep(pause if number else 0)
            if self._try(user, password).startswith(ACCEPTED[self.protocol]) != (
                password == PASSWORD
            ):
                raise LabError(f"the {self.protocol} server misjudged a password for {user}")

    def _try(self, user: str, password: str) -> str:
        if self.protocol == "imap":
            return self.say(f"LOGIN {user} {password}")
        if self.protocol != "smtp":
            self.say(f"USER {user}")
            return self.say(f"PASS {password}")
        if len(user) % 2:
            return self.say("AUTH PLAIN " + _base64(f"\0{user}\0{password}"))
        self.say("AUTH LOGIN")
        self.say(_base64(user))
        return self.say(_base64(password))

    def leave(self) -> None:
        self.say("LOGOUT" if self.protocol == "imap" else "QUIT")


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
