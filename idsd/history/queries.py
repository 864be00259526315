"""Searches the history of one or several state folders, also while sensors write to them."""

import contextlib
import dataclasses
import glob
import logging
import math
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from ipaddress import IPv4Network, IPv6Network, ip_address
from pathlib import Path
from typing import Any, Literal

import duckdb
from msgspec import Struct

from idsd.common.addresses import pack_address
from idsd.common.community_id import community_id
from idsd.common.errors import IdsdError
from idsd.history.files import DAY_SECONDS, FOLDER_NAME, OPEN_FILE, list_files, replaced
from idsd.history.index import may_hold

log = logging.getLogger(__name__)

ROWS_AT_ONCE = 10_000
ATTEMPTS = 5  # a merge may remove files between their listing and their reading
MEMORY_LIMIT = "1GB"  # a larger sort goes through a temporary folder


@dataclasses.dataclass(frozen=True, kw_only=True)
class Search:
    """A row matches if it fits all that is given. Addresses are spelled as idsd prints them."""

    address: IPv4Network | IPv6Network | None = None  # at either end
    name: str | None = None  # in lower case; its subdomains match too
    port: int | None = None  # the responder's
    since: float | None = None
    until: float | None = None
    kind: Literal["connection", "lookup"] | None = None
    src_ip: str | None = None
    dest_ip: str | None = None
    outcome: str | None = None
    src_home: bool | None = None
    # Either end is one of these addresses, or the name is exactly one of these names.
    any_peer: tuple[Sequence[str], Sequence[str]] | None = None


class Connection(Struct, frozen=True, gc=False):
    """A row. In a flood's summary `count` is above 1, and what varied is None."""

    start: float  # in seconds since the epoch
    last: float
    kind: Literal["connection", "lookup"]
    src_ip: str | None
    src_port: int | None
    dest_ip: str | None  # of a lookup, the resolver
    dest_port: int | None
    protocol: int
    dest_name: str | None
    name_source: str | None
    service: str
    outcome: str
    src_bytes: int
    dest_bytes: int
    src_packets: int
    dest_packets: int
    count: int
    src_home: bool
    dest_home: bool
    forwarded: bool  # a resolver made this lookup for a client
    reply: bool  # it answers or continues something that the sensor did not see
    sensor: str

    @property
    def community_id(self) -> str | None:
        """Derived, since as a column it would double the files."""
        src, dest, ports = self.src_ip, self.dest_ip, (self.src_port, self.dest_port)
        if src is None or dest is None or ports[0] is None or ports[1] is None:
            return None
        return community_id(
            self.protocol, pack_address(src), ports[0], pack_address(dest), ports[1]
        )


class Sum(Struct, frozen=True, gc=False):
    """The rows of one host, peer or client."""

    key: str | None  # an address, or a peer's name; None for the many ends of a flood
    address: str | None  # a named peer's latest, if a connection went there
    first: float
    last: float
    connections: int
    lookups: int
    sent: int  # payload bytes, from the host or the client
    received: int
    others: int  # the distinct peers of a host or client, or the hosts of a peer
    ports: list[int]  # the responder's: the lowest few, as protocol << 16 | port


class Period(Struct, frozen=True, gc=False):
    start: float
    connections: int
    lookups: int
    src_bytes: int
    dest_bytes: int


_TIMES = {"start": "epoch(start)", "last": "epoch(last)"}
_COLUMNS = ", ".join(f"{_TIMES.get(name, name)} AS {name}" for name in Connection.__struct_fields__)
_COUNTS = """coalesce(sum(count) FILTER (kind = 'connection'), 0) AS connections,
    coalesce(sum(count) FILTER (kind = 'lookup'), 0) AS lookups"""
# The host is the home end, or else the originator. The peer is the other end.
_IS_INBOUND = "(dest_home AND NOT src_home)"
_SUMS = f"""
    WITH turned AS (SELECT *, {{turn}} AS is_turned FROM rows WHERE NOT forwarded),
    ends AS (
        SELECT *,
            protocol::INTEGER << 16 | if(protocol IN (1, 58), src_port, dest_port) AS port,
            if(is_turned, dest_ip, src_ip) AS host,
            if(is_turned, src_ip, coalesce(dest_name, dest_ip)) AS peer,
            if(is_turned, src_ip, if(kind = 'connection', dest_ip, NULL)) AS peer_address
        FROM turned)
    SELECT {{key}} AS key, {{address}}, epoch(min(start)), epoch(max(last)), {_COUNTS},
        sum(if(is_turned, dest_bytes, src_bytes)), sum(if(is_turned, src_bytes, dest_bytes)),
        count(DISTINCT {{other}}),
        coalesce(min(DISTINCT port, 8) FILTER (kind = 'connection'), [])
    FROM ends GROUP BY key ORDER BY connections DESC, lookups DESC, key"""
_SUMS_BY = {
    "host": _SUMS.format(turn=_IS_INBOUND, key="host", address="key", other="peer"),
    "client": _SUMS.format(turn="false", key="host", address="key", other="peer"),
    "peer": _SUMS.format(
        turn=_IS_INBOUND, key="peer", address="arg_max(peer_address, start)", other="host"
    ),
}


class History:
    """Get one from `open_history`. It is for one thread."""

    def __init__(self, folders: Sequence[Path], db: duckdb.DuckDBPyConnection) -> None:
        self._folders, self._db = folders, db
        self.damaged: set[str] = set()  # files that were left out

    def span(self) -> tuple[float, float] | None:
        """The times of the earliest and the latest row, or None if there is no history."""
        files = [file for folder in self._folders for file in list_files(folder)]
        if files:
            return min(file.start for file in files), max(file.last for file in files)
        found = list(self._select("SELECT epoch(min(start)), epoch(max(last)) FROM rows", Search()))
        return found[0] if found and found[0][0] is not None else None

    def connections(self, search: Search, limit: int | None = None) -> Iterator[Connection]:
        """Oldest first. With a limit, the latest ones."""
        latest = f"(FROM rows ORDER BY start DESC LIMIT {limit:d})" if limit else "rows"
        query = f"SELECT {_COLUMNS} FROM {latest} ORDER BY start, kind, src_ip, src_port"
        # The last day alone may have enough rows, and is much quicker to search.
        if limit and limit <= ROWS_AT_ONCE and (span := self.span()):
            since = max(min(span[1], search.until or math.inf) - DAY_SECONDS, search.since or 0)
            rows = list(self._select(query, dataclasses.replace(search, since=since)))
            if len(rows) == limit and rows[0][0] >= since:
                return (Connection(*row) for row in rows)
        return (Connection(*row) for row in self._select(query, search))

    def sums(
        self, search: Search, by: Literal["host", "peer", "client"], limit: int | None = None
    ) -> list[Sum]:
        """Busiest first. A client is the originator, wherever it is."""
        query = _SUMS_BY[by] + (f" LIMIT {limit:d}" if limit else "")
        return [Sum(*row) for row in self._select(query, search)]

    def timeline(self, search: Search, step: float) -> list[Period]:
        """Sums for each `step` seconds in which anything began, oldest first."""
        query = f"""
            SELECT floor(epoch(start) / {step:f}) * {step:f} AS period, {_COUNTS},
                sum(src_bytes), sum(dest_bytes)
            FROM rows GROUP BY period ORDER BY period"""
        return [Period(*row) for row in self._select(query, search)]

    def distinct(
        self, column: Literal["src_ip", "dest_ip", "dest_name"], search: Search
    ) -> Iterator[str]:
        """Yields each value of a column once."""
        query = f"SELECT DISTINCT {column} FROM rows WHERE {column} IS NOT NULL"
        return (value for (value,) in self._select(query, search))

    def earliest_of_each_source(self, search: Search, limit: int) -> Iterator[Connection]:
        """Oldest first. Beyond the limit, the busiest sources lose their later rows."""
        query = f"""
            SELECT {_COLUMNS} FROM (
                FROM rows ORDER BY row_number() OVER (
                    PARTITION BY src_ip, dest_ip, dest_name, kind ORDER BY start) LIMIT {limit:d})
            ORDER BY start"""
        return (Connection(*row) for row in self._select(query, search))

    def unseen(self, table: object, start: float, last: float) -> list[int]:
        """The `position` of each row of an Arrow table that the finished files do not hold."""
        self._db.register("fresh", table)
        key = ("start", "kind", "protocol", "src_ip", "src_port", "dest_ip", "dest_port")
        same = " AND ".join(f"fresh.{name} IS NOT DISTINCT FROM rows.{name}" for name in key)
        query = f"SELECT position FROM fresh SEMI JOIN rows ON {same}"
        search = Search(since=start, until=last)
        seen = {position for (position,) in self._select(query, search, with_open=False)}
        count = self._db.execute("SELECT count(*) FROM fresh").fetchall()[0][0]
        return [position for position in range(count) if position not in seen]

    def _select(self, query: str, search: Search, with_open: bool = True) -> Iterator[Any]:
        """Runs a query on `rows`, which are those that match the search."""
        condition, values = _condition(search, self._ipv6_addresses)
        text = f"WITH rows AS (FROM read_parquet($files) WHERE {condition}) FROM ({query})"

        def run(paths: list[str]) -> duckdb.DuckDBPyConnection:
            return self._db.execute(text, values | {"files": [*map(glob.escape, paths)]})

        for attempts_left in reversed(range(ATTEMPTS)):
            if not (paths := self._paths(search, with_open)):
                return
            try:
                rows = (result := run(paths)).fetchmany(ROWS_AT_ONCE)
                break
            except (duckdb.Error, UnicodeDecodeError) as error:
                has_changed = paths != self._paths(search, with_open)
                if not attempts_left or not (has_changed or self._find_damaged(paths, run)):
                    raise IdsdError(f"cannot search the history: {error}") from error
        while rows:
            yield from rows
            rows = result.fetchmany(ROWS_AT_ONCE)

    def _find_damaged(self, paths: list[str], run: Callable[[list[str]], Any]) -> bool:
        before = len(self.damaged)
        for path in paths:
            try:
                run([path]).fetchall()
            except (duckdb.Error, UnicodeDecodeError):
                if Path(path).exists():
                    log.warning("%s is damaged or unreadable, so its rows are left out", path)
                    self.damaged.add(path)
        return len(self.damaged) > before or not all(map(os.path.exists, paths))

    def _paths(self, search: Search, with_open: bool) -> list[str]:
        times = search.since or 0, math.inf if search.until is None else search.until
        paths, addresses = [], [*filter(None, (search.src_ip, search.dest_ip))]
        if search.address and search.address.num_addresses == 1:
            addresses.append(str(search.address.network_address))
        for folder in self._folders:
            try:
                files = list_files(folder)
            except OSError as error:
                raise IdsdError(
                    f"cannot read {folder}: {error.strerror}; run this as its owner"
                ) from error
            left_out = replaced(files) | {file for file in files if file.is_damaged}
            files = [it for it in files if it.overlaps(*times) and it not in left_out]
            paths += [it.path for it in files if may_hold(it.index_path, addresses, search.name)]
            if with_open and (folder / OPEN_FILE).exists():
                paths.append(str(folder / OPEN_FILE))
        return [path for path in paths if path not in self.damaged]

    def _ipv6_addresses(self, network: IPv6Network) -> list[str]:
        query = """SELECT src_ip FROM rows WHERE contains(src_ip, ':')
            UNION SELECT dest_ip FROM rows WHERE contains(dest_ip, ':')"""
        return [text for (text,) in self._select(query, Search()) if ip_address(text) in network]


@contextlib.contextmanager
def open_history(states: Iterable[Path]) -> Iterator[History]:
    """A state folder without a history is read as an empty one."""
    folders = sorted({state.resolve() / FOLDER_NAME for state in states})
    with tempfile.TemporaryDirectory(prefix="idsd-") as scratch, _connect(scratch) as db:
        yield History(folders, db)


@contextlib.contextmanager
def open_folder(folder: Path) -> Iterator[History]:
    """For the sensor that writes it, which spares one core and may have no temporary folder."""
    with _connect("", threads=1) as db:
        yield History([folder], db)


def _connect(scratch: str, **options: Any) -> duckdb.DuckDBPyConnection:
    config: dict[str, Any] = {
        "temp_directory": scratch,
        "memory_limit": MEMORY_LIMIT,
        "autoinstall_known_extensions": False,  # idsd downloads nothing
        "autoload_known_extensions": False,
        "enable_external_file_cache": False,
    }
    return duckdb.connect(config=config | options).execute("SET enable_progress_bar = false")


def _condition(
    search: Search, ipv6_addresses: Callable[[IPv6Network], list[str]]
) -> tuple[str, dict[str, Any]]:
    """SQL, and its parameters. No text of the search becomes part of the SQL."""
    values = {name: value for name, value in vars(search).items() if value is not None}
    terms = {
        "name": "dest_name = $name OR ends_with(dest_name, '.' || $name)",
        "port": "dest_port = $port",
        "since": "last >= to_timestamp($since)",
        "until": "start <= to_timestamp($until)",
        **{
            name: f"{name} = ${name}"
            for name in ("kind", "src_ip", "dest_ip", "outcome", "src_home")
        },
    }
    if (network := search.address) is not None:
        if network.num_addresses == 1:
            values["address"], test = str(network.network_address), "{} = $address"
        elif isinstance(network, IPv4Network):
            values["address"], test = _pattern(network), "regexp_matches({}, $address)"
        else:
            values["address"] = ipv6_addresses(network)
            test = "{} IN (SELECT unnest($address::VARCHAR[]))"
        terms["address"] = f"{test.format('src_ip')} OR {test.format('dest_ip')}"
    if search.any_peer:
        values["any_peer"] = [list(each) for each in search.any_peer]
        terms["any_peer"] = " OR ".join(
            f"{column} IN (SELECT unnest(($any_peer::VARCHAR[][])[{at}]))"
            for column, at in (("src_ip", 1), ("dest_ip", 1), ("dest_name", 2))
        )
    return " AND ".join(f"({terms[name]})" for name in values) or "true", values


def _pattern(network: IPv4Network) -> str:
    """Matches the network's addresses as text: 10.0.2.0/23 is ^10\\.0\\.(2|3)(\\.|$)."""
    at = network.prefixlen // 8
    first, last = network.network_address.packed, network.broadcast_address.packed
    choices = "|".join(map(str, range(first[at], last[at] + 1)))
    fixed = re.escape("".join(f"{octet}." for octet in first[:at]))
    return rf"^{fixed}({choices})(\.|$)"
