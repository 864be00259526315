"""Writes a row's cells, in the order of attributes.ATTRIBUTES."""

import cython
from cython.cimports.idsd.common.address import is_group, same_address
from cython.cimports.idsd.features.columns import Cell
from cython.cimports.idsd.features.context import SurroundingsRef
from cython.cimports.idsd.features.outcome import OutcomeRef, is_for_admins
from cython.cimports.idsd.flows.flow import OTH, SENT_RST, SH, WINDOW_ATTRIBUTES, FlowRef
from cython.cimports.idsd.flows.packet import TCP, UDP, is_icmp
from cython.cimports.idsd.flows.state import connection_state
from cython.cimports.libc.math import floor

USUAL_MISHAPS = cython.declare(cython.double, 0.1)  # for each success
SHORTEST_RATE_SECONDS = cython.declare(cython.double, 2)


def put(cell: Cell, value: cython.double) -> Cell:
    cell[0] = value
    return cell + 1


def share(part: cython.double, whole: cython.double) -> cython.double:
    return min(part / whole, 1.0) if whole > 1e-3 else 0.0


def excess(mishaps: cython.double, successes: cython.double) -> cython.double:
    """A busy service has some of every mishap. Only those beyond its usual share are news."""
    return max(mishaps - USUAL_MISHAPS * max(successes, 0), 0)


def write_kdd(cell: Cell, flow: FlowRef, service: cython.int) -> Cell:
    protocol: cython.int = 2 if is_icmp(flow.protocol) else 3
    if flow.protocol in (TCP, UDP):
        protocol = flow.protocol == UDP
    state = connection_state(flow)
    same_ends: cython.bint = same_address(flow.orig.address, flow.resp.address)
    cell = put(cell, floor(flow.last_seen - flow.first_seen))
    cell = put(cell, protocol)
    cell = put(cell, service)
    cell = put(cell, state if state <= SH else OTH)  # KDD has no SHR or RSTRH
    cell = put(cell, flow.orig.bytes)
    cell = put(cell, flow.resp.bytes)
    cell = put(cell, same_ends and flow.orig.port == flow.resp.port and protocol < 2)
    cell = put(cell, flow.wrong_fragments)
    cell = put(cell, flow.urgent)
    cell = write_content(cell, flow)
    index: cython.int
    for index in range(WINDOW_ATTRIBUTES):
        is_count: cython.bint = index in (0, 1, 9, 10)
        cell = put(cell, flow.looked.windows[index] * (1.0 if is_count else 0.01))
    return cell


def write_content(cell: Cell, flow: FlowRef) -> Cell:
    found = cython.address(flow.findings)
    cell = put(cell, found.hot)
    cell = put(cell, found.num_failed_logins)
    cell = put(cell, found.logged_in)
    cell = put(cell, found.num_compromised)
    cell = put(cell, found.root_shell)
    cell = put(cell, found.su_attempted)
    cell = put(cell, found.num_root)
    cell = put(cell, found.num_file_creations)
    cell = put(cell, found.num_shells)
    cell = put(cell, found.num_access_files)
    cell = put(cell, found.num_outbound_cmds)
    cell = put(cell, found.is_host_login)
    return put(cell, found.is_guest_login)


def write_context(cell: Cell, flow: FlowRef, outcome: OutcomeRef, around: SurroundingsRef) -> Cell:
    source = outcome.source
    was_reset: cython.bint = outcome.target.history & SENT_RST != 0
    since: cython.double = flow.looked.at if flow.looked.ever else flow.first_seen
    seconds: cython.double = max(flow.last_seen - since, SHORTEST_RATE_SECONDS)
    cell = put(cell, outcome.failed)
    cell = put(cell, outcome.failed and (was_reset or flow.unreachable))
    cell = put(cell, outcome.empty)
    cell = put(cell, outcome.reply)
    cell = put(cell, outcome.stalled | outcome.dribbling)
    cell = put(cell, is_group(outcome.target.address))
    cell = put(cell, max(source.packets - flow.looked.sent, 0) / seconds)
    cell = put(cell, source.payload / cython.cast(cython.double, max(source.packets, 1)))
    cell = put(cell, share(flow.repeats, flow.requests if flow.protocol == TCP else source.packets))
    cell = put(cell, 1 if flow.protocol == TCP else share(flow.same_sizes + 1, source.packets))
    cell = put(cell, flow.findings.refused_logins)
    cell = put(cell, flow.findings.accepted_login)
    cell = put(cell, flow.findings.escalated)

    hosts_failed: cython.double = max(around.sweep.failed - around.unheard, 0)
    cell = put(cell, around.pair.tried)
    cell = put(cell, around.pair.failed)
    cell = put(cell, around.sweep.tried)
    cell = put(cell, hosts_failed)
    cell = put(cell, around.sweep.nearby)
    cell = put(cell, share(around.sweep.alike, around.sweep.tried))

    service = around.service
    served: cython.double = service.connections - service.failures - service.empties
    cell = put(cell, around.contact.connections)
    cell = put(cell, around.contact.requests)
    cell = put(cell, around.contact.repeats)
    cell = put(cell, service.requests)
    cell = put(cell, service.repeats)
    cell = put(cell, around.contact.stalled)
    cell = put(cell, excess(service.failures, served))
    cell = put(cell, excess(service.empties, served))
    cell = put(cell, excess(service.stalled, served))
    cell = put(cell, share(service.same_size, service.connections))
    cell = put(cell, excess(around.target.failures, around.target.connections))
    cell = put(cell, around.target.packets)
    cell = put(cell, around.target.bytes)

    cell = put(cell, around.contact.refused_logins)
    cell = put(cell, around.contact.accepted_logins)
    cell = put(cell, around.sweep.refused_logins)
    cell = put(cell, excess(service.refused_logins, service.accepted_logins))

    cell = put(cell, hosts_failed if is_for_admins(flow, outcome) else 0)
    cell = put(cell, share(hosts_failed, around.sweep.tried))
    cell = put(cell, around.sweep.in_a_row)
    cell = put(cell, share(flow.sequels, source.packets))
    cell = put(cell, around.contact.failures + around.contact.empties)
    cell = put(cell, around.contact.copies)
    cell = put(cell, share(around.contact.repeats, around.contact.requests))
    cell = put(cell, share(service.repeats, service.requests))
    cell = put(cell, flow.is_lookup)
    cell = put(cell, flow.dns_errors)
    cell = put(cell, service.dns_errors)
    return put(cell, share(service.dns_errors, service.dns_answers))
