"""Searches the history for the entries of indicator lists."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np

from idsd.common.addresses import pack_address
from idsd.common.world import describe
from idsd.features.attributes import ATTRIBUTES, COLUMN, SERVICES
from idsd.features.records import Records
from idsd.flows.observation import OBSERVATION, DnsAnswer, NameSource, NameSupport, Outcome, Topic
from idsd.history.queries import Connection, History, Search
from idsd.indicators.matcher import Blame, Matcher

MAX_ROWS = 50_000  # that one search turns into alarms


def narrowed(history: History, search: Search, matcher: Matcher) -> Search:
    """The search, for only the rows that have a listed address or name."""
    ends = history.distinct("dest_ip", search)
    if not search.src_home:
        ends = iter({*ends, *history.distinct("src_ip", search)})
    addresses = [each for each in ends if matcher.listed_prefix(pack_address(each)) >= 0]
    names = history.distinct("dest_name", search)
    listed_names = [each for each in names if matcher.listed_suffix(each.encode()) >= 0]
    return dataclasses.replace(search, any_peer=(addresses, listed_names))


def past_matches(history: History, matcher: Matcher) -> Records:
    """The past rows that these entries would have flagged. The caller sets their `clock`."""
    search = narrowed(history, Search(src_home=True), matcher)
    if not any(search.any_peer or ()):
        return _records([])
    rows = history.earliest_of_each_source(search, MAX_ROWS)
    records, blame = _records([row for row in rows if row.src_ip and row.dest_ip]), Blame(0)
    is_dns = (records.observations["topic"] == Topic.connection) & np.isin(
        records.observations["dst_port"], (53, 853)
    )
    if is_dns.any():
        for address in history.distinct("dest_ip", Search(kind="lookup", outcome="answered")):
            blame.note_resolver(pack_address(address))
    return records[blame.select(matcher, records.observations)]


def _records(rows: Sequence[Connection]) -> Records:
    seen = np.zeros(len(rows), OBSERVATION)
    for name, column in {
        **{name: name for name in ("start", "last", "protocol", "src_port", "reply")},
        **{name: name for name in ("src_bytes", "src_packets")},
        **{"dst_port": "dest_port", "dst_bytes": "dest_bytes", "dst_packets": "dest_packets"},
        **{"new_src_bytes": "src_bytes", "is_forwarded": "forwarded"},
    }.items():
        seen[name] = [getattr(row, column) or 0 for row in rows]
    seen["src"] = _octets((pack_address(row.src_ip or "") for row in rows), 16)
    seen["dst"] = _octets((pack_address(row.dest_ip or "") for row in rows), 16)
    seen["name"] = _octets(((row.dest_name or "").encode() for row in rows), seen["name"].shape[1])
    seen["name_support"] = NameSupport.unchecked
    for at, row in enumerate(rows):
        if row.name_source == "claimed":
            seen["name_source"][at], seen["name_support"][at] = (
                NameSource.tls,
                NameSupport.unsupported,
            )
        elif row.dest_name:  # the key is for the rules that name a domain
            facts = describe(row.dest_name)
            seen["name_source"][at] = NameSource[row.name_source or "dns"]
            seen["peer_key"][at], seen["key_at"][at] = facts.id, len(row.dest_name) - len(facts.key)
    seen["topic"] = [Topic[row.kind] for row in rows]
    seen["outcome"] = [Outcome.__members__.get(row.outcome, Outcome.answered) for row in rows]
    seen["dns_answer"] = (seen["outcome"] == Outcome.unanswered) * DnsAnswer.no_response
    seen["local"] = [row.src_home + 2 * row.dest_home for row in rows]
    seen["duration"] = seen["last"] - seen["start"]
    seen["new_packets"] = seen["src_packets"] + seen["dst_packets"]
    seen["first"] = [row.count > 0 for row in rows]
    seen["final"] = seen["has_news"] = 1
    attributes = np.zeros((len(rows), len(ATTRIBUTES)), np.float32)
    attributes[:, COLUMN["service"]] = [SERVICES.index(row.service) for row in rows]
    attributes[:, COLUMN["failed"]] = [
        row.kind == "connection" and row.outcome in ("refused", "unanswered") for row in rows
    ]
    return Records(seen, attributes)


def _octets(values: Iterable[bytes], width: int) -> np.typing.NDArray[np.uint8]:
    return np.array(list(values), f"S{width}").view(np.uint8).reshape(-1, width)
