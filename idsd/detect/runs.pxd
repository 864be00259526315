ctypedef const float[:, :] Attributes
ctypedef const float[:] Column
ctypedef const float[::1] Caps
ctypedef const Py_ssize_t[::1] Positions
ctypedef unsigned char[::1] Flags


cdef Py_ssize_t mark_changes(Column column, Positions rows, float cap, Flags starts) except -1 nogil
