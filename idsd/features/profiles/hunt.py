"""Ranks the channels that deserve a look, such as a beacon that is older than the sensor."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from idsd.common.addresses import address_text
from idsd.common.units import rough_bytes, rough_duration
from idsd.features.profiles.inventory import look_up, peer_keys
from idsd.features.profiles.rows import (
    MOST_HOSTS_OF_LEAD,
    MOST_HOSTS_OF_RARE_PEER,
    TIMER_JITTER,
    Rows,
    Scope,
    Tables,
)

HOUR, DAY = 3600, 86_400
LEAST_SECONDS = 600
SURE_CALLS = 64  # a person's few visits may be regular by chance
LEAST_UPLOAD, LARGE_UPLOAD = 20e6, 2e9
LARGE_ANSWER = 10_000  # bytes; a beacon's are mostly smaller
CHECK_SECONDS = 1500  # programs check for updates each half hour, or less often
MANY_HOSTS = 4
WEB_PORTS, TIME_PORT = (80, 443, 8080, 8443), 123


class Lead(Struct, frozen=True, kw_only=True):
    score: float  # 0 to 1
    src_ip: str
    dest_ip: str
    dest_port: int
    protocol: int
    kind: Literal["beacon", "exfiltration"]
    first_seen: int
    last_seen: int
    summary: str
    reasons: list[str]


@dataclass(frozen=True)
class Sign:
    """Where it holds, it multiplies the score. Its reason, if any, is shown."""

    holds: NDArray[np.bool_]
    factor: float
    reason: str = ""


def may_be_lead(table: str, rows: Rows) -> NDArray[np.bool_] | slice:
    """The rows that `find_leads` needs."""
    if table == "rhythms":
        return np.ravel((rows["is_established"] > 0) & (rows["seconds"] >= LEAST_SECONDS))
    if table == "channels":
        is_upload = (rows["sent"] >= LEAST_UPLOAD) & (rows["sent"] > 20 * rows["received"])
        return np.ravel(is_upload & (rows["entry"]["scope"] == Scope.outside))
    if table == "services":
        return np.ravel((rows["entry"]["scope"] == Scope.outside) & (rows["was_answered"] > 0))
    return np.ravel(rows["hosts"] > 1) if table == "peers" else slice(None)


def find_leads(tables: Tables, limit: int) -> list[Lead]:
    if not len(tables["hosts"]):
        return []
    return [*_beacons(tables, limit), *_uploads(tables, limit)]


def _beacons(tables: Tables, limit: int) -> Iterator[Lead]:
    rows = tables["rhythms"].copy()
    among_many = rows["entry"]["scope"] == Scope.many_peers
    rows["entry"]["address"][among_many] = rows["latest_peer"][among_many]
    # A log's row is entered at its start, and a long connection's heartbeats go on after that.
    rows["entry"]["last"] = np.maximum(rows["entry"]["last"], rows["latest"])
    facts = _Facts(tables, rows)
    is_held, is_time = rows["entry"]["scope"] == Scope.held, rows["entry"]["port"] == TIME_PORT
    shares_services = np.isin(
        rows["entry"]["host"], rows["entry"]["host"][~facts.is_rare & ~is_time]
    )
    coverage = np.minimum(rows["seconds"] / (facts.of_host("entry", "hours") * HOUR), 1)
    strength = rows["regularity"] * np.minimum(rows["seconds"] / DAY, 1) ** 0.25 * (0.2 + coverage)
    strength *= np.minimum(rows["calls"] / SURE_CALLS, 1) ** 0.25
    has_jitter = (rows["jitter"] > TIMER_JITTER) & ~is_held
    signs = [
        Sign(coverage > 0.8, 1, "it goes on whenever the host is on"),
        Sign(rows["failed"] > 0.9, 1.5, "it never gets an answer"),
        Sign(has_jitter, 1.4, "its timing varies as if on purpose"),
        Sign(~has_jitter & (rows["period"] > CHECK_SECONDS), 0.6),
        Sign(shares_services, 1.4, "the host's other services are shared, and this one is not"),
        Sign(np.expm1(rows["log_received"]) > LARGE_ANSWER, 0.6),
        Sign(is_held, 0.7),
        Sign(among_many, 0.7),
        Sign(is_time, 0.1),
        Sign(_hosts_alike(rows) > MOST_HOSTS_OF_RARE_PEER, 0.3),
    ]

    def summary(row: np.void) -> str:
        every, span = rough_duration(row["period"]), rough_duration(row["seconds"])
        if row["entry"]["scope"] == Scope.held:
            return f"long connections with a packet about every {every}, for {span}"
        deed = (
            "calls to this and other peers"
            if row["entry"]["scope"] == Scope.many_peers
            else "calls"
        )
        sizes = (rough_bytes(np.expm1(row[name])) for name in ("log_sent", "log_received"))
        each = ", each {} out and {} in".format(*sizes) * bool(row["log_sent"])
        return f"{row['calls'] + 1:,} {deed}, every {every} for {span}{each}"

    return facts.leads("beacon", strength, signs, summary, limit)


def _uploads(tables: Tables, limit: int) -> Iterator[Lead]:
    rows = tables["channels"]
    facts = _Facts(tables, rows)
    strength = 0.5 * np.minimum(rows["sent"] / LARGE_UPLOAD, 1) ** 0.2
    signs = [Sign(facts.of_host("is_browsing") > 0, 1.4, "the host is a person's, not a server")]

    def summary(row: np.void) -> str:
        return f"{rough_bytes(row['sent'])} sent, and only {rough_bytes(row['received'])} received"

    return facts.leads("exfiltration", strength, signs, summary, limit)


def _hosts_alike(rhythms: Rows) -> NDArray[np.intp]:
    """How many hosts have such a rhythm. A popular service may give each an address of its own."""
    steps = (np.log(rhythms["period"]) * 5, rhythms["log_sent"] * 2, rhythms["log_received"] * 2)
    keys = rhythms["entry"]["port"].astype(np.int64)
    for step in steps:
        keys = keys << 7 | np.round(step).astype(np.int64) & 127
    pairs = np.unique(keys << 24 | rhythms["entry"]["host"] & 0xFFFFFF)
    return look_up(keys, *np.unique(pairs >> 24, return_counts=True), 1)


class _Facts:
    """What bears on any kind of lead: its host, and how rare its peer and its port are."""

    def __init__(self, tables: Tables, rows: Rows) -> None:
        self._rows, self._hosts, peers = rows, tables["hosts"], tables["peers"]
        numbers = self._hosts["entry"]["host"]
        self._host_at = look_up(rows["entry"]["host"], numbers, np.arange(len(numbers)), -1)
        self._users = look_up(peer_keys(rows), peer_keys(peers), peers["hosts"], 1)
        port_users = np.bincount(tables["services"]["entry"]["port"], minlength=1 << 16)
        self._port_users = port_users[rows["entry"]["port"]]
        self.is_rare = self._users <= MOST_HOSTS_OF_RARE_PEER

    def of_host(self, *path: str) -> np.ndarray:
        column = self._hosts
        for name in path:
            column = column[name]
        return column[self._host_at]

    def leads(
        self,
        kind: Literal["beacon", "exfiltration"],
        strength: np.ndarray,
        signs: list[Sign],
        summary: Callable[[np.void], str],
        limit: int,
    ) -> Iterator[Lead]:
        entries, learned = self._rows["entry"], self.of_host("learned_at")
        is_old = (learned == 0) | (entries["first"] < learned)
        is_web = np.isin(entries["port"], WEB_PORTS)
        signs = [
            Sign(~self.is_rare, 0.6, "a few hosts began it, which passes for a roll-out"),
            Sign(self._users == 1, 1.5, "no other host uses this peer"),
            Sign(~is_web & (self._port_users <= 1), 1.3, "no other host uses this port"),
            Sign(~is_web & (self._port_users >= MANY_HOSTS), 0.7),
            *signs,
            Sign(is_old, 1.3, "it was there before the host was learned, so it raises no alert"),
        ]
        for sign in signs:
            strength = strength * np.where(sign.holds, sign.factor, 1)
        has_incident = ~is_old & (entries["first"] <= self.of_host("disputed_until"))
        has_incident &= entries["last"] >= self.of_host("disputed_from")
        is_few = self.is_rare | (~is_old & (self._users <= MOST_HOSTS_OF_LEAD))
        wanted = np.flatnonzero(is_few & ~has_incident & (self._host_at >= 0))
        sources = self.of_host("address")
        seen: set[tuple[int, int]] = set()
        for at in wanted[np.argsort(-strength[wanted], kind="stable")]:
            entry = entries[at]
            if len(seen) == limit:
                return
            if (key := (int(entry["host"]), int(entry["port"]))) in seen:
                continue  # a host's rhythms on one port are mostly one thing
            seen.add(key)
            yield Lead(
                score=round(float(strength[at] / (strength[at] + 2)), 3),
                src_ip=address_text(sources[at].tobytes()),
                dest_ip=address_text(entry["address"].tobytes()),
                dest_port=int(entry["port"]),
                protocol=int(entry["protocol"]),
                kind=kind,
                first_seen=int(entry["first"]),
                last_seen=int(entry["last"]),
                summary=summary(self._rows[at]),
                reasons=[sign.reason for sign in signs if sign.reason and sign.holds[at]],
            )
