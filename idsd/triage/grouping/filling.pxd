from idsd.flows.observation cimport ObservationRef
from idsd.triage.grouping.layout cimport Alarm

ctypedef Alarm[::1] NewAlarms
ctypedef Alarm* NewAlarm
ctypedef const float[:, :] Attributes
ctypedef const float[:] Floats
ctypedef const unsigned char[:] Octets
ctypedef const Py_ssize_t[:] Positions


cdef void copy_observation(NewAlarm alarm, ObservationRef row) noexcept nogil
