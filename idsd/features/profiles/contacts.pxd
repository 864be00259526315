from idsd.features.profiles.rows cimport EntryRef, HostRef, ServiceRef
from idsd.features.profiles.tables cimport RowTable
from idsd.features.profiles.visit cimport VisitRef

cdef void set_contact_key(EntryRef key, unsigned int host, const unsigned char* peer) noexcept nogil
cdef int count_peer(RowTable contacts, VisitRef visit, bint is_client) except -1 nogil
cdef void count_served(HostRef host, ServiceRef service, VisitRef visit) noexcept nogil
