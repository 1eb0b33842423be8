# What every long-running kernel needs: scratch memory, a share of the threads, and Ctrl-C.

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memcpy
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

import numpy as np

from l1logreg.parallel import raise_if_cancelled

cdef enum:
    CACHE_LINE = 64
    # Handing work to another core costs about as much as reading this many matrix entries.
    ENTRIES_FOR_A_THREAD = 50_000

cdef double POLL_SECONDS = 0.05


cdef char* address_of(object array) except? NULL:
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    PyBuffer_Release(&view)
    return <char*>view.buf


cdef object as_array(const double* values, Py_ssize_t count):
    array = np.empty(count)
    memcpy(address_of(array), values, count * sizeof(double))
    return array


cdef inline int threads_for(double n_entries, int n_threads) noexcept nogil:
    """Return how many threads are worth starting for work on `n_entries` entries."""
    return <int>max(1.0, min(<double>n_threads, n_entries / ENTRIES_FOR_A_THREAD))


cdef inline Py_ssize_t share_start(Py_ssize_t count, Py_ssize_t share, Py_ssize_t n_shares) noexcept nogil:
    """Return where one of `n_shares` equal shares of range(count) begins."""
    return count * share // n_shares


cdef inline double seconds_now() noexcept nogil:
    cdef timespec clock
    clock_gettime(CLOCK_MONOTONIC, &clock)
    return clock.tv_sec + 1e-9 * clock.tv_nsec


cdef inline int poll_interrupt(double* next_poll) except -1 nogil:
    """Raise KeyboardInterrupt after Ctrl-C. Takes the GIL only now and then, so it is cheap to call."""
    cdef double now = seconds_now()
    if now < next_poll[0]:
        return 0
    if next_poll[0] > 0:
        check_signals()
    next_poll[0] = now + POLL_SECONDS
    return 0


cdef int check_signals() except -1 with gil:
    raise_if_cancelled()    # only the main thread sees signals, and passes them on this way
    return PyErr_CheckSignals()


cdef inline Py_ssize_t* capacity_of(char* data) noexcept nogil:
    """A workspace array's size is kept just before its data, where it can be read without the GIL."""
    return <Py_ssize_t*>data - 1


cdef class Workspace:
    """A base for objects whose pointer fields are backed by NumPy arrays that grow on demand."""

    cdef dict arrays
    cdef double next_poll

    def __cinit__(self):
        self.arrays = {}

    cdef int reserve(self, void* field, Py_ssize_t n_bytes, bint keep=False) except -1 nogil:
        """Make the pointer at `field` hold at least `n_bytes`; its contents survive only under `keep`."""
        cdef char* data = (<char**>field)[0]
        if data == NULL or capacity_of(data)[0] < n_bytes:
            self.grow(<char**>field, n_bytes, keep)
        return 0

    cdef int grow(self, char** field, Py_ssize_t n_bytes, bint keep) except -1 with gil:
        cdef char* old = field[0]
        if old != NULL:
            n_bytes += n_bytes // 2  # what has grown once will grow again
        if not keep:
            field[0] = old = NULL
            self.arrays.pop(<size_t>field, None)
        array = np.empty(n_bytes + 2 * CACHE_LINE, np.uint8)
        cdef char* data = <char*>((<size_t>address_of(array) + CACHE_LINE + 8) & ~<size_t>(CACHE_LINE - 1))
        capacity_of(data)[0] = n_bytes
        if old != NULL:
            memcpy(data, old, capacity_of(old)[0])
        field[0] = data
        self.arrays[<size_t>field] = array
        return 0
