from idsd.features.context cimport SurroundingsRef
from idsd.features.outcome cimport OutcomeRef
from idsd.flows.flow cimport FlowRef

ctypedef float* Cell

cdef Cell put(Cell cell, double value) noexcept nogil
cdef double share(double part, double whole) noexcept nogil
cdef double excess(double mishaps, double successes) noexcept nogil
cdef Cell write_kdd(Cell cell, FlowRef flow, int service) noexcept nogil
cdef Cell write_content(Cell cell, FlowRef flow) noexcept nogil
cdef Cell write_context(Cell cell, FlowRef flow, OutcomeRef outcome, SurroundingsRef around) noexcept nogil
