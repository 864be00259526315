"""NATS JetStream as blocking calls, for one thread at a time."""

import asyncio
import concurrent.futures.thread  # noqa: F401 - asyncio would import it after root is given up
import contextlib
import logging
import math
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from urllib.parse import quote

from idsd.common.errors import IdsdError
from idsd.fleet.credentials import read_credentials, read_password, tls_context
from idsd.fleet.merger import Message
from idsd.fleet.settings import FleetSettings, Server, parse_servers

try:
    import nats.errors
    from nats.aio.client import Client
    from nats.js import JetStreamContext, api
    from nats.js import errors as js_errors
except ImportError as error:
    raise IdsdError("the bus needs idsd's extra `fleet`; run: pip install nats-py") from error

log = logging.getLogger(__name__)

T = TypeVar("T")

STREAM, SUBJECT, MARKS_BUCKET = "idsd-observations", "idsd.observations", "idsd-marks"
SENT_HEADER = "Idsd-Sent"
TIMEOUT_SECONDS = 2.0
CALL_SECONDS = 15.0  # for a call with all its requests
POLL_SECONDS = 0.2
FETCHED_MESSAGES = 32
DUPLICATE_SECONDS = 120.0
CONSUMER_IDLE_SECONDS = 10.0  # the server then deletes a killed detector's consumer
HEADER_BYTES = 256
REPLICAS = 3
PLACING_SECONDS = 4.0  # how long to wait for all servers of a cluster that is starting
# JetStream's error codes.
NAME_IN_USE, NOT_CLUSTERED, TOO_FEW_SERVERS = 10058, 10074, (10005, 10023)
DESCRIPTION = "idsd's observations"
AWAITS_REPLICAS = f"{DESCRIPTION}; idsd adds replicas when the cluster has three servers"
MAX_MARK_BYTES, MAX_MARKS_BYTES = 1 << 16, 16 << 20


class BusError(IdsdError):
    """A failure that may be temporary, so the caller can try again."""


class Bus:
    """Each call connects if need be, to the next server after a failure, or raises BusError.

    The constructor reads the credentials, so it runs before root is given up.
    """

    def __init__(self, settings: FleetSettings) -> None:
        self._settings = settings
        if not settings.is_on:
            raise IdsdError("no bus to use; name one with --bus nats://HOST:PORT")
        self._servers = parse_servers(settings.bus)
        self.name = ", ".join(map(repr, self._servers))
        self._password = read_password(settings.password_file)
        self._account = read_credentials(settings.credentials_file)
        self._has_tls_files = bool(settings.ca_file or settings.certificate_file)
        self._tls = tls_context(settings) if any(map(self._needs_tls, self._servers)) else None
        self._first = self._servers[0]
        for server in self._servers:
            has_credentials = self._credentials(server) or settings.certificate_file
            if not (has_credentials or server.is_loopback or settings.allow_insecure):
                raise IdsdError(
                    f"{server!r} is not on loopback, so it needs TLS and credentials; set "
                    "fleet.password_file, credentials_file or certificate_file, or else "
                    "fleet.allow_insecure"
                )
        self._loop = asyncio.new_event_loop()
        self._client: Client | None = None
        self._consumer: JetStreamContext.PullSubscription | None = None
        self._consumer_name = ""  # it exists on the server until it is deleted
        self._delivered = 0  # by that consumer
        self._fault: Exception | None = None

    def check(self) -> None:
        """Raises unless one of the servers can be used."""
        with contextlib.closing(self):
            for _ in self._servers[1:]:
                with contextlib.suppress(BusError):
                    self.extent()
                    return
            self.extent()

    def largest_message(self) -> int:
        """The bytes that the server takes in a message, beside its headers."""
        if not self._client:
            self.extent()
        assert self._client
        return self._client.max_payload - HEADER_BYTES

    def publish(self, sensor: str, identity: str, content: bytes) -> None:
        """The stream keeps one message of those that have the same identity."""
        subject = f"{SUBJECT}.{quote(sensor, safe='').replace('.', '%2E')}"

        async def work(js: JetStreamContext) -> None:
            headers = {"Nats-Msg-Id": identity, SENT_HEADER: repr(time.time())}
            await js.publish(subject, content, stream=STREAM, headers=headers)

        self._call(work)

    def extent(self) -> tuple[int, int]:
        """The stream's first and last sequence numbers."""
        state = self._call(lambda js: js.stream_info(STREAM)).state
        return state.first_seq, state.last_seq

    def read(self, sequence: int) -> list[Message]:
        """The next messages, or none after a short wait. Only a new consumer uses `sequence`."""
        return self._call(lambda js: self._read(js, sequence))

    def rewind(self) -> None:
        """The next `read` starts a new consumer, at whatever sequence number it is given."""
        self._consumer = None

    def message(self, sequence: int) -> bytes | None:
        async def work(js: JetStreamContext) -> bytes | None:
            with contextlib.suppress(js_errors.NotFoundError):
                return (await js.get_msg(STREAM, sequence)).data
            return None

        return self._call(work)

    def marks_revision(self) -> int:
        async def work(js: JetStreamContext) -> int:
            with contextlib.suppress(js_errors.NotFoundError):
                return (await js.stream_info(f"KV_{MARKS_BUCKET}")).state.last_seq
            return 0

        return self._call(work)

    def marks(self) -> dict[str, bytes]:
        async def work(js: JetStreamContext) -> dict[str, bytes]:
            found = {}
            with contextlib.suppress(js_errors.BucketNotFoundError):
                bucket = await js.key_value(MARKS_BUCKET)
                watcher = await bucket.watchall(inactive_threshold=TIMEOUT_SECONDS)
                while entry := await watcher.updates(TIMEOUT_SECONDS):  # type: ignore[no-untyped-call]
                    found[entry.key] = entry.value or b""
                await watcher.stop()  # type: ignore[no-untyped-call]
            return found

        return self._call(work)

    def put_mark(self, key: str, content: bytes) -> None:
        async def work(js: JetStreamContext) -> None:
            try:
                bucket = await js.key_value(MARKS_BUCKET)
            except js_errors.BucketNotFoundError:
                bucket = await js.create_key_value(
                    bucket=MARKS_BUCKET,
                    max_value_size=MAX_MARK_BYTES,
                    max_bytes=MAX_MARKS_BYTES,
                    replicas=(await js.stream_info(STREAM)).config.num_replicas,
                )
            await bucket.put(key, content)

        self._call(work)

    def close(self) -> None:
        if self._client and self._consumer_name:
            with contextlib.suppress(BusError):
                self._call(self._delete_consumer)
        self._loop.run_until_complete(self._disconnect())

    def _call(self, work: Callable[[JetStreamContext], Awaitable[T]]) -> T:
        async def connected() -> T:
            client = self._client or await self._connect()
            return await work(client.jetstream(timeout=TIMEOUT_SECONDS))

        self._fault = None
        try:
            return self._loop.run_until_complete(asyncio.wait_for(connected(), CALL_SECONDS))
        except (nats.errors.Error, OSError, ValueError) as error:
            server, fault = self._servers[0], self._fault or error
            self._loop.run_until_complete(self._disconnect())
            self._servers.append(self._servers.pop(0))
            reason = str(fault).removeprefix("nats: ") or "no answer in time"
            raise BusError(f"cannot use the bus at {server!r}: {reason}") from None

    async def _connect(self) -> Client:
        async def note_fault(error: Exception) -> None:
            self._fault = error  # the library would log it, and raise a vaguer one

        server = self._servers[0]
        self._client = client = Client()
        is_secure = self._needs_tls(server)
        await client.connect(
            repr(server._replace(scheme="tls" if is_secure else "nats")),
            name="idsd",
            tls=self._tls if is_secure else None,
            error_cb=note_fault,
            allow_reconnect=False,
            max_reconnect_attempts=1,
            reconnect_time_wait=0,
            connect_timeout=int(TIMEOUT_SECONDS),
            **self._credentials(server),
        )
        self._add_discovered(client, server)
        js = client.jetstream(timeout=TIMEOUT_SECONDS)
        try:
            config = (await js.stream_info(STREAM)).config
        except js_errors.NotFoundError:
            await self._create_stream(js)
        else:
            if config.description == AWAITS_REPLICAS:
                with contextlib.suppress(js_errors.APIError):
                    await js.update_stream(config, description=DESCRIPTION, num_replicas=REPLICAS)
        return client

    def _add_discovered(self, client: Client, via: Server) -> None:
        """Adds the cluster's other servers, except any that would get credentials unencrypted."""
        known = {(each.host, each.port) for each in self._servers}
        for url in client.discovered_servers:
            found = via._replace(host=url.hostname or "", port=url.port or via.port)
            is_as_safe = self._needs_tls(found) == self._needs_tls(via)
            if is_as_safe and (found.host, found.port) not in known:
                self._servers.append(found)

    async def _create_stream(self, js: JetStreamContext) -> None:
        """With three replicas in a cluster, or as many as it can place just now."""
        replicas, description = REPLICAS, DESCRIPTION
        patience_ends = time.monotonic() + PLACING_SECONDS
        while True:
            try:
                await js.add_stream(
                    name=STREAM,
                    description=description,
                    subjects=[f"{SUBJECT}.*"],
                    max_age=self._settings.max_age_hours * 3600,
                    max_bytes=self._settings.max_megabytes << 20,
                    duplicate_window=DUPLICATE_SECONDS,
                    num_replicas=replicas,
                )
            except js_errors.APIError as error:
                if error.err_code == NAME_IN_USE:  # another process has just made it
                    return
                if replicas == 1 or error.err_code not in (NOT_CLUSTERED, *TOO_FEW_SERVERS):
                    raise
                if error.err_code == NOT_CLUSTERED:
                    replicas = 1
                elif time.monotonic() < patience_ends:
                    await asyncio.sleep(POLL_SECONDS)
                else:
                    replicas, description = replicas - 1, AWAITS_REPLICAS
            else:
                if description == AWAITS_REPLICAS:
                    log.warning(
                        "the cluster could place only %d of the stream's replicas", replicas
                    )
                return

    async def _delete_consumer(self, js: JetStreamContext) -> None:
        if self._consumer_name:
            with contextlib.suppress(js_errors.APIError, TimeoutError):  # then it expires
                await js.delete_consumer(STREAM, self._consumer_name)
            self._consumer_name = ""

    async def _read(self, js: JetStreamContext, sequence: int) -> list[Message]:
        if self._consumer is None:
            await self._delete_consumer(js)
            config = api.ConsumerConfig(
                deliver_policy=api.DeliverPolicy.BY_START_SEQUENCE,
                opt_start_seq=sequence,
                ack_policy=api.AckPolicy.NONE,  # the position is kept with the incidents
                inactive_threshold=CONSUMER_IDLE_SECONDS,
                mem_storage=True,
            )
            self._consumer_name = name = (await js.add_consumer(STREAM, config)).name
            self._consumer, self._delivered = await js.pull_subscribe_bind(name, STREAM), 0
        try:
            fetched = await self._consumer.fetch(FETCHED_MESSAGES, POLL_SECONDS)
        except TimeoutError:
            return []
        messages = []
        for each in fetched:
            facts, self._delivered = each.metadata, self._delivered + 1
            if facts.sequence.consumer != self._delivered:  # one was lost on the way
                self.rewind()
                break
            sent_at = _time((each.headers or {}).get(SENT_HEADER, ""))
            stored_at = facts.timestamp.timestamp()
            messages.append(Message(facts.sequence.stream, stored_at, each.data, sent_at))
        return messages

    async def _disconnect(self) -> None:
        client, self._client, self._consumer = self._client, None, None
        if client:
            with contextlib.suppress(Exception):  # it may have failed halfway through connecting
                await asyncio.wait_for(client.close(), TIMEOUT_SECONDS)

    def _needs_tls(self, server: Server) -> bool:
        is_exempt = server.is_loopback or self._settings.allow_insecure
        return server.scheme == "tls" or self._has_tls_files or not is_exempt

    def _credentials(self, server: Server) -> dict[str, Any]:
        if self._account:
            return self._account
        user = server.user or self._first.user or self._settings.user
        password = server.password or self._first.password or self._password
        if user and password:
            return {"user": user, "password": password}
        token = server.user or self._first.user or password
        return {"token": token} if token else {}


def _time(text: str) -> float | None:
    with contextlib.suppress(ValueError):
        return float(text) if math.isfinite(float(text)) else None
    return None
