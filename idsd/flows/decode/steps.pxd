# Further layers that a decoder can name as the next step, after those of packet.pxd.

cdef enum:
    ETHERTYPE = 64  # the two bytes before packet.at say what follows
    WIFI
