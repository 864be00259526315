# All that is remembered about a connection while its payload is of interest. It starts zeroed.

from idsd.flows.content.findings cimport FindingsRef
from idsd.flows.content.line cimport Line

cdef enum:
    MAX_HELD_SEGMENTS = 6
    MAX_HELD_BYTES = 3072
    MAX_REPLY_SIZES = 8

cdef enum Account:
    ORDINARY = 0
    GUEST
    ADMINISTRATOR
    ROOT

# Where one direction stands in an HTTP message.
cdef struct Message:
    long long remaining  # of the body, or of its current chunk
    unsigned long long recent  # the last eight bytes that a search of the body has passed
    int search_left  # how much more of the body is worth searching
    unsigned char phase, chunked, sized

# One direction of the connection.
cdef struct Side:
    long long next  # the first byte not yet read; a parser skips bytes by raising it
    long long seen  # the end of the furthest segment, so 0 for a direction that is not visible
    bint is_client
    unsigned char option_state, escape_state, after_return  # of a terminal
    unsigned char ssh_phase, ssh_type
    int ssh_segments  # since encryption began
    Message message
    Line line

# A segment that came early and waits for those before it.
cdef struct Held:
    long long offset
    Py_ssize_t start, captured, length

cdef struct Terminal:
    unsigned int name_hash
    int typed_lines, lines_since_password
    int prompt_end  # in the server's current line; 0 until a prompt there has been read
    unsigned char asked  # the Prompt that the client's current line answers
    unsigned char fields  # of an r-service's request, read so far
    unsigned char typed_ahead, was_ordinary, root_explained, asked_identity, has_error_port

# FTP, SMTP, POP3 and IMAP.
cdef struct Dialogue:
    int unanswered, open_logins, unknown_lines
    int replies_to_login  # how many are due until the one to the latest login
    unsigned int tag_hash, data_host
    unsigned char greeted, asked_tls, in_sasl

cdef struct Web:
    unsigned long long pending  # a byte of Request flags for each unanswered request, newest lowest
    int pending_count
    int status, unclaimed_status  # the latter from a response that overtook its request
    unsigned char request, answered  # Request flags: of the one being sent, and being answered
    unsigned char response  # Response flags

cdef struct Ssh:
    int service_size  # the size of a service request or its acceptance; 0 until known
    int last_size, request_size, first_request_size
    int bulk, requests, lost_segments
    int reply_sizes[MAX_REPLY_SIZES]
    int reply_counts[MAX_REPLY_SIZES]
    bint last_from_client, service_accepted, small_pending

cdef struct Conversation:
    unsigned long long flow_id
    int older, newer  # handles, in the order of last use; `older` also links the free ones
    FindingsRef findings  # valid during one call
    int server_port
    unsigned char protocol  # an Application; the findings get it once it is certain
    unsigned char account
    bint in_use, done
    bint resumed  # after an eviction: each side starts at whatever comes next
    bint password_pending  # the server has not yet accepted or refused it
    int held_count, held_bytes
    bint held_from_client
    Held held[MAX_HELD_SEGMENTS]  # by rising offset
    Terminal terminal
    Dialogue dialogue
    Web web
    Ssh ssh
    Side client, server

ctypedef Conversation* ConversationRef
ctypedef Side* SideRef

# What an HTTP request carried.
cdef enum Request:
    CREDENTIALS = 1
    PROXY_CREDENTIALS = 2
    PASSWORD_FIELD = 4
    MAY_BE_FORM = 8
    HEAD = 16
    CONNECT = 32
    NAMES_ACCESS_FILE = 64

# What a response to a login showed.
cdef enum Response:
    STALE_NONCE = 1
    SETS_COOKIE = 2
    UNREADABLE = 4
    BACK_TO_FORM = 8
    SHORT = 16


cdef inline void skip_rest(SideRef side) noexcept nogil:
    """Skips all the rest of this direction."""
    side.next = 1LL << 60
