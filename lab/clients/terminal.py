"""A person at a terminal, typing into a real telnet or SSH client."""

import os
import re
import select
import shlex
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from lab.clients.sockets import Endpoint
from lab.sandbox import PASSWORD, LabError
from lab.scene import Dice

PROMPT = r"[$#] $"
ASKS_PASSWORD = r"[Pp]assword: ?$"
WAIT_SECONDS = 90


class Terminal:
    def __init__(self, command: str, dice: Dice, keystroke: float = 0) -> None:
        """With no `keystroke` time, whole lines are sent at once, as by a script."""
        self.dice = dice
        self.keystroke = keystroke
        self._screen, line = os.openpty()
        self._program = subprocess.Popen(
            ["setsid", "--ctty", *shlex.split(command)], stdin=line, stdout=line, stderr=line
        )
        os.close(line)
        self._poll = select.poll()
        self._poll.register(self._screen, select.POLLIN)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._program.wait(0.5)
        self._program.terminate()
        self._program.wait()
        os.close(self._screen)

    def expect(self, pattern: str) -> str:
        seen = ""
        while not re.search(pattern, seen):
            try:
                more = os.read(self._screen, 65536) if self._poll.poll(WAIT_SECONDS * 1000) else b""
            except OSError:
                more = b""
            if not more:
                raise LabError(f"expected {pattern!r}, but the terminal shows {seen[-300:]!r}")
            seen += more.decode(errors="replace")
        return seen

    def type(self, text: str) -> None:
        # A program that asks for a password throws away what was typed ahead.
        time.sleep(0.05 + self.keystroke * self.dice.uniform(2, 10))
        for keys in [*text, "\r"] if self.keystroke else [text + "\r"]:
            os.write(self._screen, keys.encode())
            time.sleep(self.keystroke * self.dice.uniform(0.4, 1.6))

    def command(self, text: str) -> str:
        self.type(text)
        return self.expect(r"\n[^\n]*" + PROMPT)

    def telnet_login(self, user: str, passwords: Sequence[str]) -> None:
        for password in passwords:
            self.expect(r"login: $")
            self.type(user)
            self.give_passwords([password])
        if passwords[-1] != PASSWORD:
            self.expect("incorrect|exceeded|closed")

    def give_passwords(self, passwords: Sequence[str]) -> None:
        for password in passwords:
            self.expect(ASKS_PASSWORD)
            self.type(password)
        if passwords[-1] == PASSWORD:
            self.expect(PROMPT)


def telnet(target: Endpoint, holdout: bool) -> str:
    return f"{'busybox telnet' if holdout else 'inetutils-telnet'} {target[0]} {target[1]}"


def ssh_options(dice: Dice) -> str:
    """OpenSSH options that change the sizes of its messages."""
    cipher = dice.choice(["chacha20-poly1305@openssh.com", "aes128-gcm@openssh.com", "aes128-ctr"])
    mac = dice.choice(["hmac-sha2-256", "hmac-sha2-512-etm@openssh.com", "umac-64-etm@openssh.com"])
    exchange = dice.choice(["curve25519-sha256", "ecdh-sha2-nistp256"])
    return (
        "-F none -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR"
        f" -o Ciphers=^{cipher} -o MACs=^{mac} -o KexAlgorithms=^{exchange}"
    )
