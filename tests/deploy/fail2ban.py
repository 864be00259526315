"""Debian's fail2ban with the shipped filter and jail, in a host's network namespace."""

import shutil
import subprocess
import sys

from tests.deploy.debian import unpacked
from tests.deploy.support import CONFIG, eventually


class Fail2ban:
    def __init__(self, cache, folder, log):
        self._root, self._folder = unpacked(cache, "fail2ban"), folder
        self.settings = shutil.copytree(self._root / "etc/fail2ban", folder / "etc")
        (self.settings / "jail.d/defaults-debian.conf").unlink()  # its jail for sshd
        shutil.copytree(CONFIG / "fail2ban", self.settings, dirs_exist_ok=True)
        (self.settings / "jail.local").write_text(f"[idsd]\nlogpath = {log}\n")
        (self.settings / "fail2ban.local").write_text(
            f"[DEFAULT]\nsocket = {folder}/socket\npidfile = {folder}/pid\n"
            f"logtarget = {folder}/log\ndbfile = None\nallowipv6 = auto\n"
        )

    def command(self, program, *arguments):
        modules = f"PYTHONPATH={self._root}/usr/lib/python3/dist-packages"
        program = self._root / f"usr/bin/fail2ban-{program}"
        return ["env", modules, sys.executable, program, "-c", self.settings, *arguments]

    def start(self, host):
        host.start(*self.command("server", "-f", "start"), stdout=subprocess.DEVNULL)
        eventually(lambda: "Jail 'idsd' started" in self.log())

    def log(self):
        return (self._folder / "log").read_text()
