"""Servers as operators really set them up, and streams that are not what they were."""

import base64
import json
import os
import shutil
import time

import nkeys
import pytest

from idsd.capture.blocks import FrameBlock
from idsd.common.errors import IdsdError
from idsd.fleet.bus import STREAM, Bus
from idsd.fleet.marks import SharedMarks
from idsd.fleet.publisher import Progress, Publisher
from idsd.fleet.receiver import Position, Receiver
from idsd.fleet.settings import FleetSettings
from tests.fleet.support import (
    alone,
    drain,
    free_ports,
    incidents,
    observed,
    wait_for,
    with_client,
)
from tests.nodes import Run
from tests.packets import START, block, syn_flood

pytestmark = pytest.mark.needs("nats-server")


def bus_at(url, **settings):
    return Bus(FleetSettings(bus=url, **settings))


def publish(url, *contents):
    bus = bus_at(url)
    for content in contents:
        bus.publish("a", content.decode(), content)
    bus.close()


class Reading:
    def __init__(self, url, position=None):
        self._receiver = Receiver(bus_at(url), SharedMarks(None, {}))
        self._receiver.start(position or Position())
        self.close, self.contents = self._receiver.close, []

    def until(self, is_done):
        def has_come():
            received = self._receiver.take(0.1)
            for message in received.messages:
                self.contents.append(message.content)
                self.position = Position(message.sequence + 1, message.stored_at)
            return is_done(received)

        wait_for(has_come)
        return self.contents

    def until_content(self, last):
        return self.until(lambda _: last in self.contents)

    def to_the_end(self):
        self.until(lambda received: received.ends_backlog)
        self.close()
        return self.contents


@pytest.mark.parametrize("new", [[b"x"], [b"x", b"y", b"z", b"last"]])
@pytest.mark.parametrize("is_running", [True, False])
def test_a_stream_that_is_restored_from_a_backup(start_server, tmp_path, caplog, new, is_running):
    server, folder, backup = start_server(), tmp_path / "nats-0", tmp_path / "backup"
    publish(server.url, b"1", b"2")
    server.kill()
    shutil.copytree(folder, backup)
    server.start()
    publish(server.url, b"3", b"4", b"5")
    reading = Reading(server.url)
    assert reading.until_content(b"5") == [b"1", b"2", b"3", b"4", b"5"]
    reading.contents.clear()
    if not is_running:
        reading.close()
    server.kill()
    shutil.rmtree(folder)
    backup.rename(folder)
    server.start()
    publish(server.url, *new)
    reading = reading if is_running else Reading(server.url, reading.position)
    assert reading.until_content(new[-1]) == new
    assert "the stream has been restored" in caplog.text
    reading.close()


def test_a_server_that_takes_only_small_messages(start_server, tmp_path):
    (tmp_path / "nats.conf").write_text("max_payload: 8192")
    url = start_server("-c", tmp_path / "nats.conf").url
    traffic = [block(syn_flood())]
    batches, clock = observed(traffic)
    publisher = Publisher(bus_at(url), "a", 1 << 26, is_live=False)
    publisher.thread.start()
    for rows in batches:
        publisher.add(rows)
    publisher.send(Progress(clock, is_last=True))
    publisher.close()
    contents = Reading(url).to_the_end()
    assert len(contents) > 4
    assert [it.counts for it in incidents(drain(contents))] == [it.counts for it in alone(traffic)]


def test_a_detector_needs_one_consumer_and_leaves_none(start_server):
    url = start_server().url
    with_client(url, lambda js: js.add_stream(name=STREAM, subjects=["idsd.>"], max_consumers=1))
    publish(url, b"1")
    bus = bus_at(url)
    for _ in range(3):
        assert [each.content for each in wait_for(lambda: bus.read(1))] == [b"1"]
        bus.rewind()
    bus.close()
    assert Reading(url).to_the_end() == [b"1"]
    assert with_client(url, lambda js: js.stream_info(STREAM)).state.consumer_count == 0


def test_a_cluster_of_two_gets_the_third_replica_with_its_third_server(start_server, caplog):
    ports = free_ports(3)
    routes = [f"nats://127.0.0.1:{port}" for port in ports]

    def start(at):
        known = ",".join(routes[:2])
        return start_server(
            "-n", f"n{at}", "--cluster", routes[at], "--cluster_name", "idsd", "--routes", known
        )

    def replicas():
        try:
            bus_at(url).check()
        except IdsdError:
            return None
        return with_client(url, lambda js: js.stream_info(STREAM)).config.num_replicas

    url, _ = start(0).url, start(1)
    assert wait_for(replicas, 90) == 2
    assert "could place only 2" in caplog.text
    start(2)
    wait_for(lambda: replicas() == 3, 90)


def test_a_creds_file(start_server, tmp_path):
    """The operator signs for the account, and the account for the user."""

    def new_seed(prefix):
        return nkeys.encode_seed(os.urandom(32), prefix)

    def token(signer, subject, **claims):
        def text(content):
            return base64.urlsafe_b64encode(content).rstrip(b"=")

        names = {"iss": signer.public_key.decode(), "sub": subject.public_key.decode()}
        parts = {"typ": "JWT", "alg": "ed25519-nkey"}, names | {"nats": {"version": 2, **claims}}
        signed = b".".join(text(json.dumps(part).encode()) for part in parts)
        return (signed + b"." + text(signer.sign(signed))).decode()

    prefixes = nkeys.PREFIX_BYTE_OPERATOR, nkeys.PREFIX_BYTE_ACCOUNT, nkeys.PREFIX_BYTE_ACCOUNT
    seed = new_seed(nkeys.PREFIX_BYTE_USER)
    operator, account, system, user = (
        nkeys.from_seed(bytearray(each)) for each in (*map(new_seed, prefixes), seed)
    )
    unlimited = dict.fromkeys(("subs", "data", "payload"), -1)
    limits = unlimited | dict.fromkeys(("conn", "mem_storage", "disk_storage"), -1)
    accounts = {
        account.public_key.decode(): token(operator, account, type="account", limits=limits),
        system.public_key.decode(): token(operator, system, type="account"),
    }
    (tmp_path / "operator.jwt").write_text(token(operator, operator, type="operator"))
    (tmp_path / "nats.conf").write_text(
        f'operator: "{tmp_path / "operator.jwt"}"\nsystem_account: {system.public_key.decode()}\n'
        f"resolver: MEMORY\nresolver_preload: {json.dumps(accounts)}\n"
    )
    creds = tmp_path / "idsd.creds"
    creds.write_text(
        f"-----BEGIN NATS USER JWT-----\n{token(account, user, type='user', **unlimited)}\n"
        "------END NATS USER JWT------\n\nKeep the seed secret.\n\n"
        f"-----BEGIN USER NKEY SEED-----\n{seed.decode()}\n------END USER NKEY SEED------\n",
        newline="\r\n",
    )
    url = start_server("-c", tmp_path / "nats.conf").url
    bus_at(url, credentials_file=str(creds)).check()
    with pytest.raises(IdsdError, match="Authorization"):
        bus_at(url).check()
    with pytest.raises(IdsdError, match=r"not a \.creds file"):
        bus_at(url, credentials_file=str(tmp_path / "nats.conf"))


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_spool_outlasts_the_restart_of_its_sensor(start_server, tmp_path, is_killed):
    server, traffic = start_server(), syn_flood(count=3000)
    server.kill()
    options = {"is_live": True, "fleet": FleetSettings(bus=server.url)}
    run = Run(tmp_path / "state", **options).feed(
        [block(traffic), FrameBlock(complete_until=START + 9)]
    )
    if is_killed:
        run.save().kill()
    else:
        run.node.finish()
        run.node.close(time.monotonic())
    server.start()
    Run(tmp_path / "state", **options).stop()
    (flood,) = incidents(drain(Reading(server.url).to_the_end()))
    assert flood.counts.connections == alone([block(traffic)])[0].counts.connections
