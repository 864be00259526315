"""Copies into each alarm what the grouping reads of its record, in one pass. Compiled."""

import cython
from cython.cimports.idsd.features.ahead import prefetch_later_row
from cython.cimports.idsd.flows.observation import (
    ANSWERED,
    LOCAL_ORIGINATOR,
    LOCAL_RESPONDER,
    SHOWS_HANDSHAKE,
    ObservationRef,
    Observations,
    source_port,
    target_port,
)
from cython.cimports.idsd.flows.packet import TCP, is_icmp
from cython.cimports.idsd.triage.grouping.filling import (
    Attributes,
    Floats,
    NewAlarm,
    NewAlarms,
    Octets,
    Positions,
)
from cython.cimports.libc.string import memcpy

from idsd.detect.verdicts import Verdicts
from idsd.features.attributes import COLUMN
from idsd.features.records import Records

PORTS_TRIED = cython.declare(cython.int, COLUMN["ports_tried"])
HOSTS_TRIED = cython.declare(cython.int, COLUMN["hosts_tried"])
FAILED = cython.declare(cython.int, COLUMN["failed"])
FAILED_LOGINS = cython.declare(cython.int, COLUMN["failed_logins"])
DAILY_LOGIN = cython.declare(cython.int, COLUMN["daily_login"])
UNFLAGGED_CONNECTIONS = cython.declare(cython.int, COLUMN["unflagged_connections"])


def fill_alarms(
    alarms: NewAlarms, records: Records, verdicts: Verdicts, families: Octets, decisive: Octets
) -> None:
    rows: Observations = records.observations
    attributes: Attributes = records.distinct
    positions: Positions = records.positions
    classes: Octets = verdicts.classes
    kinds: Octets = verdicts.kinds
    confidence: Floats = verdicts.confidence
    at: cython.Py_ssize_t
    with cython.nogil:
        for at in range(len(alarms)):
            alarm: NewAlarm = cython.address(alarms[at])
            prefetch_later_row(cython.address(rows[at]))
            copy_observation(alarm, cython.address(rows[at]))
            own: cython.Py_ssize_t = positions[at]
            alarm.ports_tried = attributes[own, PORTS_TRIED]
            alarm.hosts_tried = attributes[own, HOSTS_TRIED]
            alarm.failed_logins = attributes[own, FAILED_LOGINS]
            alarm.failed = attributes[own, FAILED] > 0
            alarm.accepted = rows[at].new_accepted_login and not attributes[own, DAILY_LOGIN]
            earlier: cython.float = attributes[own, UNFLAGGED_CONNECTIONS]
            alarm.earlier_connections = cython.cast(cython.uint, earlier)
            alarm.attack_class, alarm.kind_id = classes[at], kinds[at]
            alarm.confidence = confidence[at]
            alarm.family, alarm.decisive = families[at], decisive[at]


def copy_observation(alarm: NewAlarm, row: ObservationRef) -> cython.void:
    """The alarm's source is the end that acts."""
    alarm.clock, alarm.start, alarm.last = row.clock, row.start, row.last
    alarm.id, alarm.first, alarm.subject = row.id, row.first, row.tenant
    alarm.packets, alarm.new_failed_logins = row.new_packets, row.new_failed_logins
    port: cython.int = source_port(row) if is_icmp(row.protocol) else target_port(row)
    alarm.port = row.protocol << 16 | port
    source: cython.p_uchar = row.src
    target: cython.p_uchar = row.dst
    alarm.bytes = row.new_src_bytes
    alarm.source_local = row.local & LOCAL_ORIGINATOR != 0
    alarm.target_local = row.local & LOCAL_RESPONDER != 0
    if row.reversed:
        source, target, alarm.bytes = target, source, row.new_dst_bytes
        alarm.source_local, alarm.target_local = alarm.target_local, alarm.source_local
    elif row.protocol == TCP and row.outcome == ANSWERED and row.shows & SHOWS_HANDSHAKE:
        # A server sends data only to a client that has echoed its number, which a forger cannot do.
        alarm.verified = row.dst_payload > 0
    memcpy(cython.address(alarm.source_high), source, 16)
    memcpy(cython.address(alarm.target_high), target, 16)
