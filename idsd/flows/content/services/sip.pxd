from idsd.flows.content.conversation cimport ConversationRef, SideRef
from idsd.flows.content.line cimport LineRef
from idsd.flows.content.message cimport MessageRef
from idsd.flows.content.service cimport ServiceRef

cdef enum:
    MAX_REQUESTS = 8

cdef enum Challenge:
    FROM_SERVER = 1
    FROM_PROXY = 2

# What the head of the message being read has shown so far.
cdef struct Head:
    unsigned long long attempt  # a digest that only a retransmission repeats
    unsigned long long name_digest
    long long body_size
    unsigned int call, sequence  # hashes of Call-ID and CSeq
    int status  # 0 in a request
    unsigned char challenge_answered  # Challenge flags
    unsigned char is_open, is_register, is_stale

ctypedef Head* HeadRef

# A recent request with credentials.
cdef struct Transaction:
    unsigned long long attempt, name_digest
    unsigned int transaction
    unsigned char challenge_answered  # cleared by its final response

cdef struct State:
    Head heads[2]  # the server's and the client's
    Transaction requests[MAX_REQUESTS]
    int next_request
    unsigned int challenged_call  # that of the latest challenge, until it has another response
    bint is_doubtful  # a refusal waits to be counted

ctypedef State* StateRef

cdef void declare(ServiceRef service) noexcept nogil
cdef bint has_port(int port) noexcept nogil
cdef bint recognises(MessageRef opening, bint from_client, int port) noexcept nogil
cdef void read_line(ConversationRef conversation, SideRef side, LineRef line) noexcept nogil
cdef void read_header(HeadRef head, LineRef line) noexcept nogil
cdef void remember(StateRef state, HeadRef request) noexcept nogil
cdef unsigned int transaction(HeadRef head) noexcept nogil
cdef int take_request(ConversationRef conversation, HeadRef response) noexcept nogil
cdef void read_response(ConversationRef conversation, SideRef side, HeadRef head) noexcept nogil
cdef bint is_the_server(ConversationRef conversation, SideRef side) noexcept nogil
cdef void count_doubtful(ConversationRef conversation) noexcept nogil
