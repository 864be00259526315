ctypedef const float[:, :] Attributes
ctypedef const float[::1] Caps
ctypedef const Py_ssize_t[::1] Positions
ctypedef Py_ssize_t[::1] Numbers
