"""Builds the image with buildah, and runs it with runc as Docker would from the compose file."""

import json
import ssl
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

from tests.deploy import debian
from tests.deploy.support import ROOT, compose_service, run


@dataclass
class Image:
    root: Path
    settings: dict
    runc: list


def build(cache, checkout, storage):
    def buildah(*arguments):
        places = ("--storage-driver=vfs", f"--root={storage}/root", f"--runroot={storage}/run")
        return run(*debian.tool(cache, "buildah"), *places, *arguments).strip()

    policy = (
        f"--signature-policy={debian.unpacked(cache, *debian.TOOLS)}/etc/containers/policy.json"
    )
    buildah("from", policy, "--name=base", "scratch")
    buildah("add", "base", debian.minimal_tree(cache), "/")
    # pip in the build trusts what the host trusts.
    buildah("add", "base", Path(ssl.get_default_verify_paths().cafile).resolve(), "/host.pem")
    buildah("config", "--env=PIP_CERT=/host.pem", "base")
    buildah("commit", policy, "--rm", "base", "localhost/base")

    base = "--build-arg=BASE=localhost/base"
    options = ("--isolation=chroot", "--format=docker", "--pull-never", "--tag=localhost/idsd")
    buildah("bud", policy, base, *options, checkout)
    buildah("from", policy, "--name=idsd", "--pull-never", "localhost/idsd")
    settings = json.loads(buildah("inspect", "--type=image", "localhost/idsd"))["Docker"]["config"]
    runc = [*debian.tool(cache, "runc"), f"--root={storage}/runc"]
    return Image(Path(buildah("mount", "idsd")), settings, runc)


class Container:
    def __init__(self, image, bundle, host, arguments, *, capabilities=None):
        self.image, self.name = image, f"idsd-{uuid.uuid4().hex[:8]}"
        self.log = bundle / "log"
        specification = _specification(image, bundle, host, arguments, capabilities)
        (bundle / "config.json").write_text(json.dumps(specification))
        with self.log.open("w") as log:
            command = [*image.runc, "run", f"--bundle={bundle}", self.name]
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def exec(self, *command, status=0):
        return run(*self.image.runc, "exec", self.name, *command, status=status)

    def signal(self, name):
        run(*self.image.runc, "kill", self.name, name)

    def finish(self, status=0):
        assert self.process.wait(timeout=120) == status, self.log.read_text()
        return self.log.read_text()

    def remove(self):
        run(*self.image.runc, "delete", "--force", self.name, status=None)
        self.process.wait(timeout=30)


def _specification(image, bundle, host, arguments, capabilities):
    service = compose_service("idsd")
    uid, gid = map(int, image.settings["User"].split(":"))
    granted = [f"CAP_{c}" for c in (service["cap_add"] if capabilities is None else capabilities)]

    mounts = [{"destination": "/proc", "type": "proc", "source": "proc"}]
    mounts += [{"destination": "/sys", "type": "sysfs", "source": "sysfs", "options": ["ro"]}]
    for path in ("/dev", *service["tmpfs"]):
        mounts.append({"destination": path, "type": "tmpfs", "source": "tmpfs"})
    for volume in service["volumes"]:
        source, path, *options = volume.split(":")
        folder = ROOT / source
        if not source.startswith("."):  # a named volume starts as a copy of the image's folder
            folder = bundle / source
            run("cp", "-a", f"{image.root}{path}", folder)
        mounts.append({"destination": path, "source": str(folder), "options": ["bind", *options]})

    network = {"type": "network", "path": f"/run/netns/{host.namespace}"}
    return {
        "ociVersion": "1.0.2",
        "root": {"path": str(image.root), "readonly": service["read_only"]},
        "mounts": mounts,
        "process": {
            "args": [*image.settings["Entrypoint"], *arguments],
            "env": ["PATH=/usr/local/bin:/usr/bin:/bin", *image.settings["Env"]],
            "cwd": "/",
            "user": {"uid": uid, "gid": gid},
            # As Debian 12's Docker does for a user other than root: only the bounding set.
            "capabilities": {"bounding": granted},
            "noNewPrivileges": "no-new-privileges:true" in service["security_opt"],
        },
        "linux": {"namespaces": [network, *({"type": kind} for kind in ("pid", "mount", "ipc"))]},
    }
