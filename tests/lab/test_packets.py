import pytest
from scapy.layers.inet import IP, TCP, UDP, defragment
from scapy.layers.inet6 import IPv6

from lab.clients import packets
from lab.clients.packets import Flag
from lab.scene import Dice


@pytest.mark.parametrize(
    ("layer", "source", "target"),
    [(IP, "10.0.0.1", "10.0.0.2"), (IPv6, "2001:db8::1", "2001:db8::2")],
)
def test_checksums_agree_with_scapy(layer, source, target):
    """A victim ignores a packet with a wrong checksum, so the recording would lack replies."""
    ends, dice = ((source, 1234), (target, 80)), Dice(1)
    for raw, transport in [
        (packets.tcp(*ends, Flag.PSH | Flag.ACK, dice, b"odd"), TCP),
        (next(packets.udp(*ends, b"odd", dice)), UDP),
    ]:
        packet = layer(raw)
        ours = packet[transport].chksum
        del packet[transport].chksum
        assert layer(bytes(packet))[transport].chksum == ours


def test_a_large_datagram_is_sent_as_fragments_that_fit_together():
    data = Dice(1).randbytes(4000)
    pieces = [IP(p) for p in packets.udp(("10.0.0.1", 5000), ("10.0.0.2", 5001), data, Dice(1))]
    assert len(pieces) == 3
    assert bytes(defragment(pieces)[0][UDP].payload) == data
