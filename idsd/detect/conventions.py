"""Makes a live record read as KDD 1999 would have written it, for models trained on that data."""

import numpy as np

from idsd.detect.parts import Floats
from idsd.features.attributes import COLUMN, FLAGS, PROTOCOLS, SERVICES

TCP, ICMP = PROTOCOLS.index("tcp"), PROTOCOLS.index("icmp")
STILL_OPEN, COMPLETE = FLAGS.index("S1"), FLAGS.index("SF")
WITHOUT_BYTES = np.array([flag in ("S0", "REJ", "SH", "OTH") for flag in FLAGS])
HTTP, HTTPS = SERVICES.index("http"), SERVICES.index("http_443")
CONVENTION_INPUTS = ("protocol_type", "flag")  # what other columns depend on
WINDOW_CAPS = {"count": 511, "srv_count": 511, "dst_host_count": 255, "dst_host_srv_count": 255}


def kdd_column(attributes: Floats, name: str) -> Floats:
    values = attributes[:, COLUMN[name]]
    protocol = attributes[:, COLUMN["protocol_type"]]
    match name:
        case "duration":
            return np.where(protocol == ICMP, 0, np.floor(values))
        case "flag":
            # The data describes finished connections, and calls all but TCP ones complete.
            return np.where((protocol != TCP) | (values == STILL_OPEN), COMPLETE, values)
        case "service":
            # The data has port 443 only as a target of scans; today it is the web.
            complete = kdd_column(attributes, "flag") == COMPLETE
            return np.where(complete & (values == HTTPS), HTTP, values)
        case "src_bytes" | "dst_bytes":
            flag = attributes[:, COLUMN["flag"]].astype(np.intp)
            uncounted = WITHOUT_BYTES.take(flag, mode="clip") & (protocol == TCP)
            if name == "dst_bytes":
                uncounted |= protocol == ICMP
            return np.where(uncounted, 0, values)
        case _ if name in WINDOW_CAPS:
            return np.minimum(values, np.float32(WINDOW_CAPS[name]))
        case _:
            return values
