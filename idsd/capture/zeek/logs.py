"""The Zeek logs that are read. A new one is a module, and a name in this list."""

from idsd.capture.zeek.conn import CONN
from idsd.capture.zeek.dhcp import DHCP
from idsd.capture.zeek.dns import DNS
from idsd.capture.zeek.http import HTTP
from idsd.capture.zeek.ssl import SSL
from idsd.capture.zeek.windows import WINDOWS_LOGS

ZEEK_LOGS = (CONN, DNS, SSL, HTTP, DHCP, *WINDOWS_LOGS)
