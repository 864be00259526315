import subprocess

import pytest

from tests.fleet.support import Server, free_ports


@pytest.fixture
def start_server(tmp_path):
    servers = []

    def start(*options, port=None):
        folder = tmp_path / f"nats-{len(servers)}"
        servers.append(Server(folder, port or free_ports(1)[0], *options))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def start_idsd(idsd_path, tmp_path):
    """Starts a command whose output goes to the files `.out` and `.err`."""
    processes = []

    def start(*arguments):
        out, err = (tmp_path / f"{len(processes)}.{name}" for name in ("out", "err"))
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(
                [idsd_path, *map(str, arguments)], stdout=stdout, stderr=stderr
            )
        process.out, process.err = out, err
        processes.append(process)
        return process

    yield start
    for process in processes:
        process.kill()
        process.wait()
        assert "Traceback" not in process.err.read_text()
