from idsd.common.views cimport Bytes

ctypedef int[:, :, ::1] Spans  # by column and row: where the cell starts, and where it ends
ctypedef const Py_ssize_t[::1] Positions
