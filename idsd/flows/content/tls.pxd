from idsd.flows.content.conversation cimport ConversationRef, SideRef
from idsd.flows.content.message cimport MessageRef
from idsd.flows.content.service cimport ServiceRef

cdef bint may_start_handshake(MessageRef message) noexcept nogil
cdef long long record_size(MessageRef message) noexcept nogil
cdef void read_record(ConversationRef conversation, SideRef side, ServiceRef service,
                      MessageRef record) noexcept nogil
cdef void skip_tls13_handshake(ConversationRef conversation, SideRef side, int size) noexcept nogil
cdef void add_to_turn(ConversationRef conversation, SideRef side, ServiceRef service,
                      int size) noexcept nogil
cdef bint last_reply_is(ConversationRef conversation, int low, int high) noexcept nogil
