# Where the lines lie in the caller's buffers, and checks of their indices.

cdef struct Lines:
    # The columns of CSC and F-ordered data, or the rows of CSR and C-ordered data.
    const char* values
    const char* indices     # NULL if dense
    const char* starts      # NULL if dense
    Py_ssize_t stride       # values between the starts of dense lines
    Py_ssize_t count
    Py_ssize_t length
    bint single_precision
    bint wide_indices
    bint wide_starts

ctypedef fused stored_index:
    int32_t
    int64_t


cdef inline Py_ssize_t line_start(const Lines* lines, Py_ssize_t line) noexcept nogil:
    if lines.starts == NULL:
        return line * lines.stride
    return (<const int64_t*>lines.starts)[line] if lines.wide_starts else (<const int32_t*>lines.starts)[line]


cdef inline Py_ssize_t line_count(const Lines* lines, Py_ssize_t line) noexcept nogil:
    return lines.length if lines.starts == NULL else line_start(lines, line + 1) - line_start(lines, line)


cdef inline const index* from_entry(const index* indices, Py_ssize_t start) noexcept nogil:
    return indices if indices == NULL else indices + start


cdef bint visits_bad_index(
    const Lines* lines, const Py_ssize_t* chosen, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    cdef Py_ssize_t visit, lowest = lines.count, highest = 0
    if chosen == NULL:
        return has_bad_index(lines, first, last)
    for visit in range(first, last):
        lowest, highest = min(lowest, chosen[visit]), max(highest, chosen[visit])
    if highest - lowest < 2 * (last - first):
        return has_bad_index(lines, lowest, highest + 1)
    for visit in range(first, last):
        if has_bad_index(lines, chosen[visit], chosen[visit] + 1):
            return True
    return False


cdef inline bint has_bad_index(const Lines* lines, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    """Check some lines, and the entries after them that `dot_sparse_lines` reads."""
    cdef Py_ssize_t start = line_start(lines, first)
    cdef Py_ssize_t count = min(line_start(lines, last) + 8, line_start(lines, lines.count)) - start
    if lines.wide_indices:
        return any_outside(<const int64_t*>lines.indices + start, count, lines.length)
    return any_outside(<const int32_t*>lines.indices + start, count, lines.length)


cdef inline bint any_outside(const stored_index* at, Py_ssize_t count, Py_ssize_t length) noexcept nogil:
    cdef stored_index lowest = 0, highest = -1
    cdef Py_ssize_t i
    for i in range(count):
        lowest = min(lowest, at[i])
        highest = max(highest, at[i])
    return lowest < 0 or highest >= length


cdef inline Py_ssize_t count_falls(
    const char* numbers, bint are_wide, Py_ssize_t first, Py_ssize_t last, bint with_ties
) noexcept nogil:
    if are_wide:
        return falls_in(<const int64_t*>numbers, first, last, with_ties)
    return falls_in(<const int32_t*>numbers, first, last, with_ties)


cdef bint all_ascend(const Lines* lines) noexcept nogil:
    """Whether indices fall only where a line begins. That takes no loop over each short line."""
    if lines.wide_indices:
        return falls_within_lines(<const int64_t*>lines.indices, lines[0]) == 0
    return falls_within_lines(<const int32_t*>lines.indices, lines[0]) == 0


cdef inline Py_ssize_t falls_within_lines(const stored_index* at, Lines lines) noexcept nogil:
    cdef Py_ssize_t first, last, line, start, end, falls = 0
    for first in range(0, lines.count, 512):
        last = min(first + 512, lines.count)    # few enough to stay in cache
        start = line_start(&lines, first)
        falls += falls_in(at, max(start - 1, 0), line_start(&lines, last), True)
        for line in range(first, last):
            end = line_start(&lines, line + 1)
            if 0 < start < end:
                falls -= at[start] <= at[start - 1]
            start = end
    return falls


cdef inline Py_ssize_t falls_in(
    const stored_index* numbers, Py_ssize_t first, Py_ssize_t last, bint with_ties
) noexcept nogil:
    cdef Py_ssize_t i, falls = 0
    cdef stored_index run
    while first + 1 < last:
        run = 0     # a narrow count vectorizes twice as well
        for i in range(first + 1, min(first + 1 + (1 << 30), last)):
            run += (numbers[i] < numbers[i - 1]) | (with_ties & (numbers[i] == numbers[i - 1]))
        falls, first = falls + run, first + (1 << 30)
    return falls
