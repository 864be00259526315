from idsd.features.profiles.rows cimport HostRef, ServiceRef

ctypedef float[3] Shape

cdef enum:
    FARTHEST = 8  # the distance where there is no cluster to compare with


cdef void set_shape(float* shape, double sent, double received, double seconds) noexcept nogil
cdef float learn_shape(HostRef host, ServiceRef service, float* shape, unsigned int now) noexcept nogil
cdef float squared_distance(float* one, float* other) noexcept nogil
