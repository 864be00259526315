# The rows of the tables of names. Each starts with its key, and then the time of its last news.
# Times are seconds since the epoch.

cimport cython

from idsd.common.address cimport Address, load_address
from idsd.common.hashing cimport mix
from idsd.common.lookahead cimport Lookahead
from idsd.common.table cimport HashTable
from idsd.flows.observation cimport NAME_BYTES


cdef struct Text:  # a name that DNS has answered
    unsigned long long name_id
    double last
    unsigned long long peer_key
    unsigned char name[NAME_BYTES]
    unsigned int key_at
    unsigned short popularity, name_traits


cdef struct Answer:  # the latest name for which DNS gave `address`
    Address address
    Address client  # zeros for the latest to any client
    double last, since
    unsigned long long name_id
    unsigned long long earlier_name_id  # for connections that began before `since`


cdef struct Support:  # DNS gave `address` for some name with this key
    Address address
    unsigned long long peer_key
    double last


cdef struct Client:  # a host whose lookups are seen
    Address address
    double last, first
    # One bit for each key that its connections have named today, by what DNS said of it.
    unsigned long long supported, unsupported
    double day_began
    double hidden_until  # it also looks names up where the sensor cannot see


cdef struct Host:
    Address address
    double last, since  # when this device last and first gave a name at the address
    double displaced_at  # when another MAC address claimed the address, or 0
    unsigned char name[NAME_BYTES]
    unsigned char earlier_name[NAME_BYTES]  # of the device that had the address before `since`
    unsigned char mac[6]
    unsigned char name_source
    unsigned char had_earlier

ctypedef Text* TextRef
ctypedef Answer* AnswerRef
ctypedef Support* SupportRef
ctypedef Client* ClientRef
ctypedef Host* HostRef
ctypedef const void* Key
ctypedef const unsigned long long* KeyWords


@cython.final
cdef class KeyedRows:
    cdef HashTable table
    cdef object row_type
    cdef int key_words
    cdef unsigned long long secret

    cdef unsigned long long hash(self, Key key) noexcept nogil
    cdef int prefetch(self, Lookahead lookahead, Key key) except -1 nogil
    cdef void* find(self, Key key) except <void*>1 nogil
    cdef void* claim(self, Key key, double now) except NULL nogil


cdef inline Address home_key(const unsigned char* packed, int tenant) noexcept nogil:
    """A client's or host's address as a key. VLANs that reuse addresses get keys of their own."""
    cdef Address address = load_address(packed)
    address.high ^= mix(0, tenant)
    return address


cdef inline tuple row_arrays():
    cdef Text[1] texts
    cdef Answer[1] answers
    cdef Support[1] supports
    cdef Client[1] clients
    cdef Host[1] hosts
    return (
        (<Text[:1]>texts).copy(),
        (<Answer[:1]>answers).copy(),
        (<Support[:1]>supports).copy(),
        (<Client[:1]>clients).copy(),
        (<Host[:1]>hosts).copy(),
    )
