"""Turns each look at a connection into a row of the current batch."""

import cython
import numpy as np
from cython.cimports.idsd.common.hashing import mix
from cython.cimports.idsd.common.table import Table
from cython.cimports.idsd.features.columns import Cell, write_context, write_kdd
from cython.cimports.idsd.features.context import Context, Surroundings
from cython.cimports.idsd.features.outcome import Outcome, OutcomeRef, assess
from cython.cimports.idsd.features.recorder import Record, RecordRef
from cython.cimports.idsd.features.windows import NO_ERROR, REJECT_ERROR, SYN_ERROR, Windows
from cython.cimports.idsd.flows.flow import (
    REJ,
    RSTO,
    RSTOS0,
    RSTR,
    S0,
    S1,
    S2,
    S3,
    SENT_ANY_SYN,
    SH,
    FlowRef,
)
from cython.cimports.idsd.flows.lifecycle import Observer
from cython.cimports.idsd.flows.packet import ICMP, TCP, UDP, is_icmp
from cython.cimports.idsd.flows.share import Share, tally
from cython.cimports.idsd.flows.state import connection_state
from cython.cimports.libc.string import memcpy

from idsd.features.attributes import ATTRIBUTES, CONTEXT, KDD_ATTRIBUTES, SERVICES
from idsd.features.records import FLOW, Records
from idsd.features.services import service_tables
from idsd.flows.limits import Limits

KDD_COLUMNS = cython.declare(cython.int, len(KDD_ATTRIBUTES))
BATCH_ROWS = cython.declare(cython.int, 4096)
SPARE_ROWS = 64  # one frame may end several connections after the batch has filled
# An active connection is judged again after this long, or as soon as it has this many packets.
RELOOK_SECONDS = cython.declare(cython.double, 10)
RELOOK_PACKETS = cython.declare(cython.int, 200)
REMEMBERED_CONVERSATIONS = cython.declare(cython.int, 1000)


class Recorder(Observer):  # type: ignore[misc]
    def __init__(self, limits: Limits, final_only: bool) -> None:
        self.windows = Windows(limits.max_hosts)
        self.context = Context(limits.max_context_entries)
        self.services = service_tables()
        self.ftp_data = SERVICES.index("ftp_data")
        self.final_only = final_only
        self.judged = Table(limits.max_flows + 1 if final_only else 1, 4 * len(CONTEXT))
        self.one_sided = Share(0, 0)
        self.mid_stream = Share(0, 0)
        self.one_sided_total = self.mid_stream_total = 0
        self.latest = 0.0
        self.begin_batch()

    def begin_batch(self) -> None:
        rows = BATCH_ROWS + SPARE_ROWS
        self.batch = Records(np.empty(rows, FLOW), np.empty((rows, len(ATTRIBUTES)), np.float32))
        self.flows = self.batch.flows.view(np.uint8)
        self.attributes = self.batch.attributes
        self.rows = 0
        self.full = False

    def take(self) -> Records:
        records = self.batch[: self.rows]
        if self.rows:
            self.begin_batch()
        return records

    def look(self, flow: FlowRef, now: cython.double, final: cython.bint) -> cython.int:
        has_news = deserves_look(flow, now, final)
        if not has_news and not (final and self.final_only):
            return 0
        # Timers of different queues may fire a moment out of turn. 0 is "never" to the context.
        self.latest = now = max(now, self.latest, 1e-9)
        outcome = cython.declare(Outcome)
        around = cython.declare(Surroundings)
        assess(flow, cython.address(outcome))
        if final and not flow.logged:
            outcome.stalled = outcome.dribbling = False  # it holds nothing any more
        if not flow.looked.ever:
            self.windows.add(flow, self.service_of(flow), error_of(flow, cython.address(outcome)))
            if outcome.conversed and flow.protocol == TCP:
                self.watch_feed(flow)
        if has_news:
            self.context.gather(flow, cython.address(outcome), now, cython.address(around))
            write_context(
                self.context_cells(flow), flow, cython.address(outcome), cython.address(around)
            )
        if final or not self.final_only:
            self.write(flow, cython.address(outcome), final)
        remember(flow, cython.address(outcome), now)
        return 0

    def service_of(self, flow: FlowRef) -> cython.int:
        service: cython.int = 0
        if flow.protocol == TCP:
            service = self.ftp_data if flow.orig.port == 20 else self.services[0, flow.resp.port]
        elif flow.protocol == UDP:
            service = self.services[1, flow.resp.port]
        elif is_icmp(flow.protocol):
            message: cython.int = (flow.orig.port & 0xFF) << 8 | flow.resp.port & 0xFF
            service = self.services[2 if flow.protocol == ICMP else 3, message]
        return service

    def watch_feed(self, flow: FlowRef) -> cython.void:
        one_sided: cython.bint = not flow.orig.packets or not flow.resp.packets
        mid_stream: cython.bint = not (flow.orig.history | flow.resp.history) & SENT_ANY_SYN
        self.one_sided_total += one_sided
        self.mid_stream_total += mid_stream
        tally(cython.address(self.one_sided), one_sided, REMEMBERED_CONVERSATIONS)
        tally(cython.address(self.mid_stream), mid_stream, REMEMBERED_CONVERSATIONS)

    def context_cells(self, flow: FlowRef) -> Cell:
        """Counts fade, so an exported row gets the context of its connection's last judgement."""
        if self.final_only:
            return cython.cast(Cell, self.judged.claim(mix(0, flow.id)))
        return cython.address(self.attributes[self.rows, KDD_COLUMNS])

    def write(self, flow: FlowRef, outcome: OutcomeRef, final: cython.bint) -> cython.int:
        cells = write_kdd(
            cython.address(self.attributes[self.rows, 0]), flow, self.service_of(flow)
        )
        if self.final_only:
            memcpy(cells, self.context_cells(flow), self.judged.item_size)
            self.judged.release(self.judged.find(mix(0, flow.id)))

        at: cython.Py_ssize_t = self.rows * cython.sizeof(Record)
        record = cython.cast(RecordRef, cython.address(self.flows[at]))
        record.id = flow.id
        record.clock = self.latest
        record.start = flow.start
        record.last = flow.start + (flow.last_seen - flow.first_seen)
        write_number(record.src, flow.orig.address.high, 8)
        write_number(record.src + 8, flow.orig.address.low, 8)
        write_number(record.dst, flow.resp.address.high, 8)
        write_number(record.dst + 8, flow.resp.address.low, 8)
        write_number(record.src_mac, flow.orig.mac, 6)
        write_number(record.dst_mac, flow.resp.mac, 6)
        record.src_bytes = flow.orig.bytes
        record.dst_bytes = flow.resp.bytes
        record.src_packets = flow.orig.packets
        record.dst_packets = flow.resp.packets
        record.new_packets = flow.orig.packets + flow.resp.packets - flow.looked.packets
        record.src_port = flow.orig.port
        record.dst_port = flow.resp.port
        record.new_failed_logins = flow.findings.refused_logins - flow.looked.refused_logins
        record.interface = flow.interface
        record.protocol = flow.protocol
        record.reversed = outcome.source == cython.address(flow.resp)
        record.first = not flow.looked.ever
        record.final = final
        self.rows += 1
        self.full = self.rows >= BATCH_ROWS
        return 0


def deserves_look(flow: FlowRef, now: cython.double, final: cython.bint) -> cython.bint:
    looked = cython.address(flow.looked)
    if not looked.ever or alarming_findings(flow) != looked.alarming_findings:
        return True
    packets: cython.longlong = flow.orig.packets + flow.resp.packets - looked.packets
    if (looked.stalled or looked.dribbling) and (packets or final):
        return True  # it may have moved on, and must then stop counting as stalled
    is_due: cython.bint = final or now - looked.at >= RELOOK_SECONDS
    return packets >= RELOOK_PACKETS or (packets > 0 and is_due)


def alarming_findings(flow: FlowRef) -> cython.int:
    """A sum that moves whenever something happens that should not wait for the next look."""
    found = cython.address(flow.findings)
    signs: cython.int = found.refused_logins + found.accepted_login + found.escalated
    signs = cython.cast(cython.int, signs + found.root_shell + flow.wrong_fragments)
    return signs & 0xFFFF


def error_of(flow: FlowRef, outcome: OutcomeRef) -> cython.int:
    state = connection_state(flow)
    error: cython.int = NO_ERROR
    if state in (REJ, RSTO, RSTR, RSTOS0):
        error = REJECT_ERROR
    elif state in (S0, S1, S2, S3, SH) and not outcome.conversed:
        error = SYN_ERROR  # KDD saw only ended connections; a healthy open one is no error
    return error


def remember(flow: FlowRef, outcome: OutcomeRef, now: cython.double) -> cython.void:
    looked = cython.address(flow.looked)
    looked.ever = True
    looked.at = now
    looked.packets = flow.orig.packets + flow.resp.packets
    looked.sent = outcome.source.packets
    looked.requests = flow.requests
    looked.repeats = flow.repeats
    looked.copies = flow.copies
    looked.dns_answers = flow.dns_answers
    looked.dns_errors = flow.dns_errors
    looked.refused_logins = flow.findings.refused_logins
    looked.accepted_login = flow.findings.accepted_login
    looked.alarming_findings = alarming_findings(flow)
    looked.stalled = outcome.stalled
    looked.dribbling = outcome.dribbling


def write_number(out: cython.p_uchar, number: cython.ulonglong, size: cython.int) -> cython.void:
    index: cython.int
    for index in range(size):
        out[index] = number >> 8 * (size - 1 - index) & 0xFF
