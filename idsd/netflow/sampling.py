"""In sampled flows one missing reply means nothing. Many, at one target, are a flood."""

import cython
from cython.cimports.idsd.common.address import Address
from cython.cimports.idsd.common.hashing import hash_host, mix
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.flows.packet import TCP, TCP_ACK, TCP_SYN
from cython.cimports.idsd.netflow.record import FlowRecordRef
from cython.cimports.idsd.netflow.sampling import Samples, SamplesRef
from cython.cimports.libc.math import exp, fabs

DECAY_SECONDS = cython.declare(cython.double, 10)
# A client sends at least two more packets after its SYN, so chance gives no run like this.
LEAST_SYNS = cython.declare(cython.double, 20)
SYNS_PER_OTHER_PACKET = cython.declare(cython.double, 2)
# A download over UDP may have one acknowledgement in ten packets, so this needs more.
LEAST_DATAGRAMS = cython.declare(cython.double, 100)
DATAGRAMS_PER_ANSWER = cython.declare(cython.double, 50)


class SampledTargets:
    def __init__(self, capacity: int, secret: int) -> None:
        self.table = HashTable(capacity, cython.sizeof(Samples))
        self.secret = secret

    def is_flooded(self, record: FlowRecordRef) -> cython.int:
        """Counts the record, and says if its target lacks more replies than chance explains."""
        packets: cython.double = record.forward.packets
        if record.protocol != TCP:
            self.samples(record.src, record).answers += packets
        target = self.samples(record.dst, record)
        if record.protocol != TCP:
            target.attempts += packets
            target.answers += record.reverse.packets
            return target.attempts >= max(LEAST_DATAGRAMS, DATAGRAMS_PER_ANSWER * target.answers)
        if record.forward.flags & (TCP_SYN | TCP_ACK) != TCP_SYN:
            target.answers += packets
            return False
        target.attempts += packets
        return target.attempts >= max(LEAST_SYNS, SYNS_PER_OTHER_PACKET * target.answers)

    def samples(self, host: Address, record: FlowRecordRef) -> SamplesRef:
        key = mix(hash_host(self.secret, host), record.protocol)
        samples = cython.cast(SamplesRef, self.table.claim(key))
        decay: cython.double = exp(-fabs(record.start - samples.time) / DECAY_SECONDS)
        samples.time = record.start
        samples.attempts *= decay
        samples.answers *= decay
        return samples
