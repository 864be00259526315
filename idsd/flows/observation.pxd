# What `flows` hands on: one row for each snapshot of a connection, and for each message that is
# judged by itself. It holds no pointer, so it can cross threads and machines. NumPy's type is
# derived from this struct, in observation.py.

from libc.string cimport memcpy, memset

from idsd.common.address cimport Address, load_address
from idsd.flows.content.findings cimport Findings


# What the row is about. A message has its packet's time, ends and MAC addresses, counts as
# ANSWERED, and has no `has_news`.
cdef enum:
    CONNECTION
    NEIGHBOUR_QUESTION  # ARP or a neighbour solicitation: `src`, at `claimed_mac`, asks for `dst`
    NEIGHBOUR_ANSWER  # `dst` is told that `src` is at `claimed_mac`
    ROUTER_OFFER
    DHCP_OFFER  # in IPv4, `dst` is the address that is offered
    SUBDOMAIN  # `src` asks `dst` for a new name under the domain `name`, which may hold data
    MISSING_DOMAIN  # `src` hears from `dst` that the domain `name` does not exist
    ECHO_DATA  # a ping of `src`, or the reply from `dst`, holds new data
    # `src` asked the resolver `dst` for `name`, of the record type `code`, at `start`. There is one
    # row for each lookup, failed and unanswered ones too. See `dns_answer` and `is_forwarded`.
    LOOKUP
    # DNS told `src` that `name`, as it was asked, has the address `dst`. There is one row for each
    # address, but none for an answer that the same client got a few minutes ago.
    NAMED_ADDRESS
    # The host at `claimed_mac` calls itself `name`, as `name_source` says. `src` is its address, or
    # the one that it asks DHCP for. The name is one label, such as "anna-laptop". It is empty
    # if a DHCP client gives none.
    HOST_NAME
    # `src` answers `dst`, which may be a group, by LLMNR, NetBIOS or mDNS (see `name_source`).
    # It gives an address for `name`, whose last 32 bits are in `transaction`.
    LOCAL_ANSWER
    # `src` made `requests` requests of the sort `code` to `dst`. `name` holds the account in its
    # first ACCOUNT_BYTES, and after them the subject, such as a file or a service.
    WINDOWS_REQUEST
    # Suricata's signature `code`, of `severity`, matched this connection. `name` holds the start
    # of its text.
    SIGNATURE


# How a domain answers.
cdef enum:
    NO_ANSWER  # an error, or no record of that type
    NO_SUCH_NAME
    ADDRESS_ANSWER
    LISTED_ANSWER  # a loopback address, which is how a block list says yes
    DATA_ANSWER
    NO_RESPONSE  # only in a LOOKUP: none was seen


# What a name looks like.
cdef enum:
    PLAIN_NAME
    ENCODED_NAME
    KEY_NAME  # a file's digest or another domain, as is looked up in a list
    SERVICE_NAME  # of a protocol or product that sends data in names to its own server, as TKEY does


# Where `name` came from.
cdef enum:
    NO_NAME  # `name` is empty, or holds other text
    DNS_NAME  # of a connection: the latest answer that gave `dst` to `src`, or else to any client
    TLS_NAME  # the ClientHello's server name
    QUIC_NAME
    HTTP_NAME  # the Host header
    PROXY_NAME  # CONNECT, or a whole URL: the proxy `dst` is asked for `name`, on the port `code`
    DHCP_NAME
    MDNS_NAME
    NETBIOS_NAME
    LLMNR_NAME


# Whether DNS accounts for a connection's `dst`. It is set for connections with no name too.
cdef enum:
    NAMES_UNSEEN  # the feed shows no names at all, as NetFlow or conn.log alone
    UNCHECKED  # the feed shows names, but too few of this client's lookups to expect one
    SUPPORTED  # an answer gave `dst` for this name's key, or a home proxy was asked for the name
    UNSUPPORTED  # the client's lookups are seen, and no answer gave `dst` for this name, or at all


# Bits of `signs`: what the start of a connection showed. A sign that is not set means "no" only
# if its bit is set in `visible_signs`. `findings.application` is the protocol that was seen.
cdef enum:
    UNKNOWN_PROTOCOL = 1  # TCP payload was seen from its start, and is of no known protocol
    WRONG_PROTOCOL = 2  # the port is that of one well-known protocol, and the payload is not
    SELF_SIGNED = 4  # the server's certificate; TLS 1.3 hides it
    NO_SERVER_NAME = 8  # a ClientHello without one
    BARE_ADDRESS = 16  # an HTTP request names an address as its host, or nothing
    NO_AGENT = 32  # an HTTP request without User-Agent
    BROWSER_AGENT = 64  # its User-Agent starts with "Mozilla/"
    NO_LANGUAGE = 128  # a request with a browser's agent has no Accept-Language
    POST_WITHOUT_REFERRER = 256
    MAIL_OR_FTP = 512  # SMTP or FTP


cdef enum:
    NAME_BYTES = 96
    ACCOUNT_BYTES = 32
    LONG_DATA = 48  # characters in a name: more than a digest or an identifier has


# What became of the attempt.
cdef enum:
    ANSWERED  # the hosts really talked, even if the feed shows one of them only
    REFUSED  # by a reset or an ICMP error
    UNANSWERED
    UNKNOWABLE  # no answer shows, but the feed would not have shown one


# What the feed shows of the connection.
cdef enum:
    SHOWS_ORIGINATOR = 1
    SHOWS_RESPONDER = 2
    SHOWS_HANDSHAKE = 4
    SHOWS_PACKETS = 8  # else the row is a log's or an exporter's summary, without payload


# Which ends the feed itself places in the home networks.
cdef enum:
    LOCAL_ORIGINATOR = 1
    LOCAL_RESPONDER = 2


# `src` is the originator and `dst` the responder. `new_` is since the previous snapshot.
#
# A connection's `name` is that of `dst`, in every snapshot from the first that knows it. `flows`
# fills it in from the connection itself. features/names then gives a name from DNS to connections
# that have none, and sets `name_support`, `peer_key`, `key_at`, `popularity` and `name_traits`,
# before any other stage runs.
cdef struct Observation:
    unsigned long long id  # of the connection; counts from 1, in start order and without gaps if there is one worker
    double clock  # of the snapshot, on the sensor's clock, which never steps back
    double start_clock  # of the first packet, likewise
    double start  # the first packet, in seconds since the epoch
    double last  # the latest packet, likewise
    double duration
    double new_seconds  # from the previous snapshot, or the start, to the latest packet
    unsigned char src[16]  # IPv4 is mapped to ::ffff:a.b.c.d
    unsigned char dst[16]
    unsigned long long src_bytes, dst_bytes  # payload, without retransmissions
    unsigned long long src_packets, dst_packets
    unsigned long long src_payload, dst_payload  # payload as seen, with retransmissions
    unsigned long long new_src_bytes, new_dst_bytes
    unsigned long long new_packets  # in both directions
    unsigned long long new_source_packets  # from the source: see `reversed`
    # The same for all names with one key, in every run: `name[key_at:]`, which is the registered
    # domain or the tenant. 0 if there is no name or it is UNSUPPORTED: the peer is then its address.
    unsigned long long peer_key
    unsigned int first_size  # of the first payload; of a SUBDOMAIN, the name's length
    unsigned int request_digest  # of the latest cleartext request, keyed by the sensor; or 0
    unsigned int requests, new_requests  # these counts are explained in flow.pxd
    unsigned int repeats, new_repeats
    unsigned int new_copies, same_sizes, related_datagrams
    unsigned int dns_errors, new_dns_errors, new_dns_answers
    unsigned int settings  # an offer's routers, prefixes and DNS servers, as a digest
    unsigned int transaction  # the same in all offers for one DHCP request
    unsigned int code  # see the topics, and PROXY_NAME
    unsigned int device  # the profiles' number for the source, if it is a home host; else 0
    Findings findings
    unsigned char src_mac[6]  # zeros where the link has none
    unsigned char dst_mac[6]
    unsigned char claimed_mac[6]  # where a neighbour says that `src` is
    # In lower case, without a final dot, padded with zeros. A longer name keeps its end, after a
    # "*". It is untrusted, and may hold any byte.
    unsigned char name[NAME_BYTES]
    unsigned short signs, visible_signs
    unsigned short data_size  # in a name or a ping
    unsigned short src_port  # ICMP: the type
    unsigned short dst_port  # ICMP: the code, or the type of the reply
    unsigned short new_failed_logins, new_guesses, new_accepted_logins  # see findings.pxd
    unsigned short wrong_fragments, urgent
    unsigned short sensor, interface
    unsigned short vlan  # the outer one, of the first packet
    unsigned short tenant  # `vlan`, if another VLAN has the same addresses; part of a host's key
    unsigned char topic
    unsigned char name_source, name_support
    unsigned char key_at  # where the key starts in `name`, also of a lookup or an UNSUPPORTED name
    unsigned char popularity, name_traits  # see common/world/domains.pxd; 0 without a `peer_key`
    unsigned char name_form
    unsigned char dns_answer  # a LOOKUP's own; of a SUBDOMAIN, the domain's latest
    unsigned char is_forwarded  # a LOOKUP that a resolver makes for another host
    unsigned char severity  # Suricata's, where 1 is the highest
    unsigned char wants_data  # the lookup is of a type such as TXT, not for an address
    unsigned char is_recursive  # it is known to ask for recursion, as a resolver's clients do
    unsigned char preferred  # a router asks to be chosen before others
    unsigned char protocol  # the IP protocol number
    unsigned char state  # Zeek's conn_state, as a position in capture.blocks.STATES
    unsigned char shows
    unsigned char local
    unsigned char outcome
    unsigned char reversed  # the responder is the source: the end that acts, and so is to blame
    unsigned char reply  # it answers or continues something that the sensor never saw
    unsigned char refusal  # that reply is a reset with the numbers of an answer to a SYN
    unsigned char empty  # it was answered but carried at most a greeting, or was a ping
    unsigned char stalled  # the client holds it open and keeps the server waiting
    unsigned char slow  # the client offers no window, or sends HTTPS in pieces without an answer
    unsigned char was_stalled, was_slow  # at the previous snapshot
    unsigned char new_accepted_login  # the connection's first
    unsigned char is_text  # its latest datagram starts with printable ASCII
    unsigned char dns_query  # its latest datagram is a DNS query
    unsigned char first  # this is the connection's first snapshot
    unsigned char final  # this is its last
    unsigned char has_news  # else it is a message or only announces the end, and no counter takes it

ctypedef Observation* ObservationRef
ctypedef Observation[::1] Observations


cdef inline object observation_array():
    cdef Observation[1] rows
    return (<Observation[:1]>rows).copy()


cdef inline void turn_round(ObservationRef row) noexcept nogil:
    """Gives a response's row the ends of its request."""
    cdef int index
    for index in range(16):
        row.src[index], row.dst[index] = row.dst[index], row.src[index]
    for index in range(6):
        row.src_mac[index], row.dst_mac[index] = row.dst_mac[index], row.src_mac[index]
    row.src_port, row.dst_port = row.dst_port, row.src_port


cdef inline void write_name(unsigned char* name, const unsigned char* text, int length) noexcept nogil:
    """Fills a row's `name`. `text` is a buffer of the sensor's own, never a packet."""
    cdef int skipped = max(length - NAME_BYTES, 0)
    memset(name, 0, NAME_BYTES)
    memcpy(name, text + skipped, max(length - skipped, 0))
    if skipped:
        name[0] = c"*"


cdef inline int name_length(ObservationRef row) noexcept nogil:
    cdef int length = 0
    while length < NAME_BYTES and row.name[length]:
        length += 1
    return length


cdef inline bint is_proxied(ObservationRef row) noexcept nogil:
    """Whether `dst` is a home proxy, so that the peer is the outside host `name`."""
    return row.name_source == PROXY_NAME and row.local & LOCAL_RESPONDER


cdef inline unsigned long long secret_for(unsigned long long secret, ObservationRef row) noexcept nogil:
    """For hashing the row's addresses, so that each tenant's hosts have keys of their own."""
    return secret ^ <unsigned long long>row.tenant << 48


cdef inline bint has_failed(ObservationRef row) noexcept nogil:
    return row.outcome == REFUSED or row.outcome == UNANSWERED


cdef inline Address source_of(ObservationRef row) noexcept nogil:
    return load_address(&row.dst[0] if row.reversed else &row.src[0])


cdef inline Address target_of(ObservationRef row) noexcept nogil:
    return load_address(&row.src[0] if row.reversed else &row.dst[0])


cdef inline int source_port(ObservationRef row) noexcept nogil:
    return row.dst_port if row.reversed else row.src_port


cdef inline int target_port(ObservationRef row) noexcept nogil:
    return row.src_port if row.reversed else row.dst_port


cdef inline unsigned long long source_packets(ObservationRef row) noexcept nogil:
    return row.dst_packets if row.reversed else row.src_packets


cdef inline unsigned long long target_packets(ObservationRef row) noexcept nogil:
    return row.src_packets if row.reversed else row.dst_packets


cdef inline unsigned long long source_payload(ObservationRef row) noexcept nogil:
    return row.dst_payload if row.reversed else row.src_payload
