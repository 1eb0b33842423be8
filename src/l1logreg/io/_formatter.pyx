"""Turn arrays into lines of Matrix Market or SVMlight text, without the GIL."""

from libc.math cimport fabs, signbit
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

import numpy as np


cdef extern from "<charconv>" namespace "std" nogil:
    cdef cppclass to_chars_result:
        char* ptr
    to_chars_result format_double "std::to_chars"(char*, char*, double)
    cdef cppclass chars_format:
        pass
    chars_format GENERAL "std::chars_format::general"
    to_chars_result format_rounded "std::to_chars"(char*, char*, double, chars_format, int)
    to_chars_result format_unsigned "std::to_chars"(char*, char*, uint64_t)


# The longest tokens, each with the character that follows it.
cdef enum:
    NUMBER_ROOM = 25
    INDEX_ROOM = 21


cdef inline char* put_index(char* at, uint64_t index, char after) noexcept nogil:
    at = format_unsigned(at, at + INDEX_ROOM, index).ptr
    at[0] = after
    return at + 1


cdef inline char* put_number(char* at, double value, char after) noexcept nogil:
    """Write the shortest decimal that reads back as `value`, but whole numbers such as 100000 in full."""
    if value == 0 and not signbit(value):  # most of a sparse model
        at[0], at[1] = c'0', after
        return at + 2
    if 1 <= value < 1e15 and value == <int64_t>value:
        return put_index(at, <int64_t>value, after)
    at = format_double(at, at + NUMBER_ROOM, value).ptr
    at[0] = after
    return at + 1


cdef inline char* put_decision(char* at, double value, const char* after, Py_ssize_t n_after) noexcept nogil:
    """Write `value` as printf's %.8g does."""
    at = format_rounded(at, at + NUMBER_ROOM, value, GENERAL, 8).ptr
    memcpy(at, after, n_after)
    return at + n_after


cdef class Formatter:
    """The scratch space for one block at a time. A method's text is valid until the next call."""

    cdef object text
    cdef char* start

    cdef char* reserve(self, Py_ssize_t size) except NULL:
        if self.text is None or len(self.text) <= size:
            self.text = np.empty(size + size // 8 + 1, np.uint8)
        cdef unsigned char[::1] memory = self.text
        self.start = <char*>&memory[0]
        return self.start

    cdef written(self, char* end):
        return memoryview(self.text)[:end - self.start]

    def table(self, const double[:, ::1] values):
        """Return a line for each row, with spaces between its values."""
        cdef Py_ssize_t i, j, width = values.shape[1]
        cdef char* at = self.reserve(values.shape[0] * width * NUMBER_ROOM)
        with nogil:
            for i in range(values.shape[0]):
                for j in range(width):
                    at = put_number(at, values[i, j], c' ' if j + 1 < width else c'\n')
        return self.written(at)

    def decisions(self, const double[::1] scores, bint with_labels):
        """Return a line of SVMlight's predictions for each score: `-0.5`, or `0.5:-1 -0.5:+1` with labels."""
        cdef Py_ssize_t i
        cdef char* at = self.reserve(scores.shape[0] * 2 * (NUMBER_ROOM + 4))
        with nogil:
            for i in range(scores.shape[0]):
                if not with_labels:
                    at = put_decision(at, scores[i], b"\n", 1)
                elif scores[i] > 0:
                    at = put_decision(put_decision(at, scores[i], b":+1 ", 4), -scores[i], b":-1\n", 4)
                else:
                    at = put_decision(put_decision(at, fabs(scores[i]), b":-1 ", 4), -fabs(scores[i]), b":+1\n", 4)
        return self.written(at)

    def coordinate(self, const int64_t[::1] rows, const int64_t[::1] columns, const double[::1] values):
        """Return a line for each entry, with its indices counted from 1."""
        cdef Py_ssize_t k, count = values.shape[0]
        if rows.shape[0] != count or columns.shape[0] != count:
            raise ValueError("rows, columns and values differ in length")
        cdef char* at = self.reserve(count * (2 * INDEX_ROOM + NUMBER_ROOM))
        with nogil:
            for k in range(count):
                at = put_index(at, <uint64_t>rows[k] + 1, c' ')
                at = put_index(at, <uint64_t>columns[k] + 1, c' ')
                at = put_number(at, values[k], c'\n')
        return self.written(at)

    def svmlight(
        self, const double[::1] targets, const double[::1] costs, const int64_t[::1] widths,
        const int64_t[::1] columns, const double[::1] values, uint64_t first, bytes ending not None,
    ):
        """Return a line for each row, with indices counted from `first`, closed by `ending`."""
        cdef Py_ssize_t i, _, k = 0, n_rows = targets.shape[0], count = values.shape[0]
        if not (costs.shape[0] == widths.shape[0] == n_rows and columns.shape[0] == count == np.sum(widths)):
            raise ValueError("the rows' arrays differ in length")
        if np.min(widths, initial=0) < 0:
            raise ValueError("a row's length is negative")
        cdef const char* closing = ending
        cdef Py_ssize_t closing_size = len(ending)
        cdef char* at = self.reserve(
            n_rows * (2 * NUMBER_ROOM + 5 + closing_size) + count * (INDEX_ROOM + NUMBER_ROOM)
        )
        with nogil:
            for i in range(n_rows):
                at = put_number(at, targets[i], c' ')
                if costs[i] != 1:
                    memcpy(at, b"cost:", 5)
                    at = put_number(at + 5, costs[i], c' ')
                for _ in range(widths[i]):
                    at = put_index(at, <uint64_t>columns[k] + first, c':')
                    at = put_number(at, values[k], c' ')
                    k += 1
                memcpy(at - 1, closing, closing_size)
                at += closing_size - 1
        return self.written(at)
