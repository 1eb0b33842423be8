"""Turn whole lines of Matrix Market or SVMlight text into arrays, without the GIL."""

from libc.math cimport floor, isfinite
from libc.stdint cimport int32_t, int64_t, uint32_t
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair

import numpy as np

from .faults import Fault

include "_tokens.pxi"
include "_matrix_market_lines.pxi"
include "_svmlight_lines.pxi"


cdef class Tokenizer:
    """The scratch space for one chunk at a time. A method's arrays are valid until the next call.

    Each method takes text that ends in a line end, and raises `Fault` at its first bad token. Scratch
    is sized for the shortest tokens possible; pages that are never touched cost nothing.
    """

    cdef readonly Py_ssize_t n_lines
    cdef dict scratch

    def __cinit__(self):
        self.scratch = {}

    cdef void* reserve(self, str name, dtype, Py_ssize_t size) except NULL:
        if name not in self.scratch or len(self.scratch[name]) < size:
            self.scratch[name] = np.empty(size + size // 16, dtype)
        cdef unsigned char[::1] memory = self.scratch[name].view(np.uint8)
        return &memory[0]

    cdef tuple filled(self, Py_ssize_t count, tuple names):
        return tuple([self.scratch[name][:count] for name in names])

    cdef finish(self, Cursor* cursor, const unsigned char[::1] text):
        if cursor.fault != NULL:
            offset = cursor.at - <const char*>&text[0]
            raise Fault(cursor.fault.decode(), cursor.line, bytes(text), offset, cursor.detail)
        self.n_lines = cursor.line

    def array(self, const unsigned char[::1] text):
        """Return the values, and how many of them each data line holds."""
        cdef Cursor cursor = start(text)
        cdef Py_ssize_t most = text.shape[0] // 2 + 1
        cdef Values out
        out.n_values = out.n_data_lines = 0
        out.values = <double*>self.reserve("values", np.float64, most)
        out.widths = <int32_t*>self.reserve("widths", np.int32, most)
        with nogil:
            read_values(&cursor, &out)
        self.finish(&cursor, text)
        return self.filled(out.n_values, ("values",)) + self.filled(out.n_data_lines, ("widths",))

    def coordinate(self, const unsigned char[::1] text, int32_t n_rows, int32_t n_columns, bint pattern):
        """Return each entry's row, column, value and line within the text, all counted from 0."""
        cdef Cursor cursor = start(text)
        cdef Py_ssize_t most = text.shape[0] // 4 + 1
        cdef Entries out
        out.count = 0
        out.rows = <int32_t*>self.reserve("rows", np.int32, most)
        out.columns = <int32_t*>self.reserve("columns", np.int32, most)
        out.values = <double*>self.reserve("values", np.float64, most)
        out.lines = <int32_t*>self.reserve("lines", np.int32, most)
        with nogil:
            read_entries(&cursor, n_rows, n_columns, pattern, &out)
        self.finish(&cursor, text)
        return self.filled(out.count, ("rows", "columns", "values", "lines"))

    def svmlight(self, const unsigned char[::1] text, bint zero_based, int32_t n_columns):
        """Return each row's target, cost, length and line, then all rows' ascending columns and values."""
        cdef Cursor cursor = start(text)
        cdef Py_ssize_t most_rows = text.shape[0] // 2 + 1, most_entries = text.shape[0] // 4 + 1
        cdef Examples out
        out.n_rows = out.n_entries = 0
        out.targets = <double*>self.reserve("targets", np.float64, most_rows)
        out.costs = <double*>self.reserve("costs", np.float64, most_rows)
        out.widths = <int32_t*>self.reserve("widths", np.int32, most_rows)
        out.lines = <int32_t*>self.reserve("lines", np.int32, most_rows)
        out.columns = <int32_t*>self.reserve("columns", np.int32, most_entries)
        out.values = <double*>self.reserve("values", np.float64, most_entries)
        out.sorting = <Feature*>self.reserve("sorting", np.dtype((np.void, sizeof(Feature))), most_entries)
        with nogil:
            read_examples(&cursor, not zero_based, n_columns, &out)
        self.finish(&cursor, text)
        rows = self.filled(out.n_rows, ("targets", "costs", "widths", "lines"))
        return rows + self.filled(out.n_entries, ("columns", "values"))


cdef Cursor start(const unsigned char[::1] text) except *:
    cdef Py_ssize_t size = text.shape[0]
    if not 0 < size < 2147483647 or not is_line_end(text[size - 1]):
        raise ValueError("the tokenizer takes under 2 GiB of text that ends in a line end")
    return Cursor(<const char*>&text[0], <const char*>&text[0] + size, 0, NULL, 0)


def run_starts(const int32_t[::1] ascending, Py_ssize_t count):
    """Return where each of 0..count first fits into the ascending indices: a compressed matrix's indptr."""
    starts = np.empty(count + 1, np.int64)
    cdef int64_t[::1] starts_out = starts
    cdef Py_ssize_t index, position = 0
    with nogil:
        for index in range(count + 1):
            while position < ascending.shape[0] and ascending[position] < index:
                position += 1
            starts_out[index] = position
    return starts
