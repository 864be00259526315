from idsd.flows.content.conversation cimport ConversationRef, SideRef
from idsd.flows.content.message cimport MessageRef
from idsd.flows.content.service cimport ServiceRef

cdef struct State:
    unsigned long long name_digest  # of the account in the cookie
    bint began_with_ntlm
    bint is_on_screen  # the server did not choose NLA

ctypedef State* StateRef

cdef void declare(ServiceRef service) noexcept nogil
cdef bint has_port(int port) noexcept nogil
cdef bint recognises(MessageRef opening, bint from_client, int port) noexcept nogil
cdef long long message_size(ConversationRef conversation, SideRef side,
                            MessageRef head) noexcept nogil
cdef void read_message(ConversationRef conversation, SideRef side,
                       MessageRef message) noexcept nogil
cdef void end_turn(ConversationRef conversation) noexcept nogil
cdef void finish(ConversationRef conversation) noexcept nogil
cdef int judge_sizes(long long client_bytes, long long server_bytes) noexcept nogil
