"""Every attribute, declared once, in column order. docs/attributes.md is made from this."""

from dataclasses import dataclass
from typing import Literal

PROTOCOLS = ("tcp", "udp", "icmp", "other")
FLAGS = ("OTH", "REJ", "RSTO", "RSTOS0", "RSTR", "S0", "S1", "S2", "S3", "SF", "SH")
SERVICES = (
    *("other", "private", "aol", "auth", "bgp", "courier", "csnet_ns", "ctf", "daytime"),
    *("discard", "domain", "domain_u", "echo", "eco_i", "ecr_i", "efs", "exec", "finger", "ftp"),
    *("ftp_data", "gopher", "harvest", "hostnames", "http", "http_2784", "http_443", "http_8001"),
    *("icmp", "imap4", "IRC", "iso_tsap", "klogin", "kshell", "ldap", "link", "login", "mtp"),
    *("name", "netbios_dgm", "netbios_ns", "netbios_ssn", "netstat", "nnsp", "nntp", "ntp_u"),
    *("pm_dump", "pop_2", "pop_3", "printer", "red_i", "remote_job", "rje", "shell", "smtp"),
    *("sql_net", "ssh", "sunrpc", "supdup", "systat", "telnet", "tftp_u", "tim_i", "time"),
    *("urh_i", "urp_i", "uucp", "uucp_path", "vmnet", "whois", "X11", "Z39_50"),
)

# symbol: a position in `symbols`. bit: 0 or 1. share: 0 to 1. The rest have no upper bound.
Unit = Literal["symbol", "bit", "share", "count", "bytes", "seconds", "per second"]


@dataclass(frozen=True, slots=True)
class Attribute:
    name: str
    unit: Unit
    meaning: str
    symbols: tuple[str, ...] = ()


BASIC = (
    Attribute("duration", "seconds", "length of the connection"),
    Attribute("protocol_type", "symbol", "IP protocol", PROTOCOLS),
    Attribute("service", "symbol", "service at the responder", SERVICES),
    Attribute("flag", "symbol", "state of the connection", FLAGS),
    Attribute("src_bytes", "bytes", "payload from the originator"),
    Attribute("dst_bytes", "bytes", "payload from the responder"),
    Attribute("land", "bit", "both ends have the same address and port"),
    Attribute("wrong_fragment", "count", "overlapping, oversized or misaligned fragments"),
    Attribute("urgent", "count", "packets with the urgent flag"),
)

CONTENT = (
    Attribute("hot", "count", "risky actions, such as entering system folders or compiling"),
    Attribute("num_failed_logins", "count", "logins refused in cleartext"),
    Attribute("logged_in", "bit", "the server accepted the login or the request"),
    Attribute("num_compromised", "count", "signs of a break-in, such as not-found errors"),
    Attribute("root_shell", "bit", "a root shell was obtained"),
    Attribute("su_attempted", "count", "su to root was tried"),
    Attribute("num_root", "count", "operations as root"),
    Attribute("num_file_creations", "count", "commands that create files"),
    Attribute("num_shells", "count", "shells started"),
    Attribute("num_access_files", "count", "operations on access-control files"),
    Attribute("num_outbound_cmds", "count", "FTP commands that aim at a third host"),
    Attribute("is_host_login", "bit", "the account is an administrator's"),
    Attribute("is_guest_login", "bit", "the account is a guest's"),
)

TIME_WINDOW = (
    Attribute("count", "count", "connections to this host in 2 s"),
    Attribute("srv_count", "count", "connections to this service in 2 s"),
    Attribute("serror_rate", "share", "SYN errors among this host's connections in 2 s"),
    Attribute("srv_serror_rate", "share", "SYN errors among this service's connections in 2 s"),
    Attribute("rerror_rate", "share", "resets among this host's connections in 2 s"),
    Attribute("srv_rerror_rate", "share", "resets among this service's connections in 2 s"),
    Attribute("same_srv_rate", "share", "this service among this host's connections in 2 s"),
    Attribute("diff_srv_rate", "share", "distinct services per connection to this host in 2 s"),
    Attribute(
        "srv_diff_host_rate", "share", "distinct hosts per connection to this service in 2 s"
    ),
)

HOST_WINDOW = (
    Attribute("dst_host_count", "count", "recent connections to this host"),
    Attribute("dst_host_srv_count", "count", "recent connections to this service"),
    Attribute("dst_host_same_srv_rate", "share", "this service among this host's recent ones"),
    Attribute("dst_host_diff_srv_rate", "share", "distinct services per recent one to this host"),
    Attribute("dst_host_same_src_port_rate", "share", "this source port among this host's recent"),
    Attribute(
        "dst_host_srv_diff_host_rate", "share", "distinct hosts per recent one to this service"
    ),
    Attribute("dst_host_serror_rate", "share", "SYN errors among this host's recent connections"),
    Attribute("dst_host_srv_serror_rate", "share", "SYN errors among this service's recent ones"),
    Attribute("dst_host_rerror_rate", "share", "resets among this host's recent connections"),
    Attribute("dst_host_srv_rerror_rate", "share", "resets among this service's recent ones"),
)

# "Lately" fades over 5 minutes and "just now" over 5 seconds.
# New ones go last: tables and models rely on the columns before them.
CONTEXT = (
    Attribute("failed", "bit", "the attempt was refused or came to nothing"),
    Attribute("refused", "bit", "the target refused it with a reset or an ICMP error"),
    Attribute("empty", "bit", "it was answered but carried at most a greeting, or was a ping"),
    Attribute("reply", "bit", "it answers or continues something that the sensor never saw"),
    Attribute("stalled", "bit", "the client holds it open and keeps the server waiting"),
    Attribute("to_group", "bit", "it goes to a multicast or broadcast address"),
    Attribute("packet_rate", "per second", "packets from the source in this connection"),
    Attribute("payload_size", "bytes", "mean payload of the source's packets"),
    Attribute("repeat_rate", "share", "datagrams or requests just like the one before"),
    Attribute("same_size_rate", "share", "datagrams as long as the one before; 1 for TCP"),
    Attribute("refused_logins", "count", "logins refused in this connection, SSH included"),
    Attribute("accepted_login", "bit", "a login succeeded in this connection"),
    Attribute("escalated", "bit", "an ordinary user reached a root shell without su or sudo"),
    Attribute("ports_tried", "count", "ports of this target that the source tried lately"),
    Attribute("ports_failed", "count", "ports of this target that failed the source lately"),
    Attribute("hosts_tried", "count", "hosts that the source tried on this port lately"),
    Attribute("hosts_failed", "count", "hosts that failed the source on this port lately"),
    Attribute("hosts_nearby", "count", "hosts tried in vain next to the one before, lately"),
    Attribute("hosts_alike_rate", "share", "hosts tried with the same size of first message"),
    Attribute("source_connections", "count", "the source's connections to this port just now"),
    Attribute("source_requests", "count", "the source's web requests to this port just now"),
    Attribute("source_repeats", "count", "the source's requests as long as its last, just now"),
    Attribute("service_requests", "count", "anyone's web requests to this port just now"),
    Attribute("service_repeats", "count", "anyone's requests as long as the last, just now"),
    Attribute("source_stalled", "count", "connections to this port that the source is stalling"),
    Attribute("service_failures", "count", "failed or half-open attempts on this port just now"),
    Attribute("service_empties", "count", "empty connections to this port just now"),
    Attribute("service_stalled", "count", "connections to this port that are stalled"),
    Attribute(
        "service_alike_rate", "share", "connections here with the same size of first message"
    ),
    Attribute("target_sources", "count", "new sources that failed on this target just now"),
    Attribute("target_packets", "count", "packets that reached this target in vain just now"),
    Attribute("target_bytes", "bytes", "payload that reached this target in vain just now"),
    Attribute("failed_logins", "count", "logins that the source failed on this port lately"),
    Attribute("good_logins", "count", "logins that the source passed on this port lately"),
    Attribute("source_failed_logins", "count", "logins that the source failed on any host lately"),
    Attribute("service_failed_logins", "count", "logins that anyone failed on this port lately"),
    Attribute("admin_hosts_failed", "count", "`hosts_failed`, for pings and administrators' ports"),
    Attribute("hosts_failed_rate", "share", "`hosts_failed` among `hosts_tried`"),
    Attribute("hosts_in_a_row", "count", "hosts tried in vain without leaving one subnet, lately"),
    Attribute("stream_rate", "share", "datagrams that start like the one before, but not the same"),
    Attribute("source_failures", "count", "the source's attempts in vain on this port just now"),
    Attribute("source_copies", "count", "the source's requests that equal its last, just now"),
    Attribute("source_repeat_rate", "share", "`source_repeats` among `source_requests`"),
    Attribute("service_repeat_rate", "share", "`service_repeats` among `service_requests`"),
    Attribute("dns_query", "bit", "it is a DNS query over UDP"),
    Attribute("dns_errors", "count", "DNS answers in this connection that report an error"),
    Attribute("service_dns_errors", "count", "the target's DNS answers with an error, just now"),
    Attribute("service_dns_error_rate", "share", "errors among the target's DNS answers just now"),
)

KDD_ATTRIBUTES = BASIC + CONTENT + TIME_WINDOW + HOST_WINDOW
ATTRIBUTES = KDD_ATTRIBUTES + CONTEXT
COLUMN = {attribute.name: column for column, attribute in enumerate(ATTRIBUTES)}
