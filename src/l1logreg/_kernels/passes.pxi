# The loops of a pass over the caller's own buffers, for each type of value and index.

from libc.math cimport fabs

include "selection.pxi"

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

cdef enum Task:
    DOT_LINES
    COMBINE_LINES
    COMBINE_LINES_AT
    SURVEY_COLUMNS
    SURVEY_ROWS
    COLUMN_MOMENTS
    ROW_MOMENTS
    ABSOLUTE_SUM
    COUNT_BAD_INDICES

cdef struct Pass:
    Task task
    const Py_ssize_t* chosen    # the lines to visit, or NULL for all
    const double* vectors       # C-ordered, `width` to a row
    Py_ssize_t width
    const double* centres       # for moments: what to subtract from each column
    Selection positions         # for COMBINE_LINES_AT


cdef inline Pass plain_pass(Task task) noexcept nogil:
    cdef Pass job
    job.task, job.chosen, job.vectors, job.width, job.centres = task, NULL, NULL, 1, NULL
    return job


cdef inline Py_ssize_t line_start(const Lines* lines, Py_ssize_t line) noexcept nogil:
    if lines.starts == NULL:
        return line * lines.stride
    return (<const int64_t*>lines.starts)[line] if lines.wide_starts else (<const int32_t*>lines.starts)[line]


cdef inline Py_ssize_t line_count(const Lines* lines, Py_ssize_t line) noexcept nogil:
    return lines.length if lines.starts == NULL else line_start(lines, line + 1) - line_start(lines, line)


cdef inline const index* from_entry(const index* indices, Py_ssize_t start) noexcept nogil:
    return indices if indices == NULL else indices + start


cdef void visit_lines(
    const Lines* lines, const Pass* job, Py_ssize_t first, Py_ssize_t last, double* out
) noexcept nogil:
    """Do the pass's work on lines `first` to `last` of those that it visits."""
    cdef const float* singles = <const float*>lines.values
    cdef const double* doubles = <const double*>lines.values
    if lines.single_precision and lines.wide_indices:
        visit_typed(singles, <const int64_t*>lines.indices, lines[0], job[0], first, last, out)
    elif lines.single_precision:
        visit_typed(singles, <const int32_t*>lines.indices, lines[0], job[0], first, last, out)
    elif lines.wide_indices:
        visit_typed(doubles, <const int64_t*>lines.indices, lines[0], job[0], first, last, out)
    else:
        visit_typed(doubles, <const int32_t*>lines.indices, lines[0], job[0], first, last, out)


ctypedef fused stored_index:
    int32_t
    int64_t


cdef void visit_typed(
    const real* all_values, const stored_index* indices, Lines lines, Pass job, Py_ssize_t first,
    Py_ssize_t last, double* out,
) noexcept nogil:
    cdef Py_ssize_t visit, line, start, count, width = job.width
    cdef const real* values
    cdef const stored_index* at

    if job.task == COUNT_BAD_INDICES or job.task == ABSOLUTE_SUM and indices != NULL:
        start = line_start(&lines, first)
        count = line_start(&lines, last) - start
        if job.task == ABSOLUTE_SUM:
            out[0] += sums_about(all_values + start, count, 0.0).absolute
        else:
            out[0] += any_outside(indices + start, count, lines.length)
        return

    for visit in range(first, last):
        if job.chosen != NULL and indices != NULL and visit + 8 < last:
            prefetch(lines.starts + job.chosen[visit + 8] * (8 if lines.wide_starts else 4))
            start = line_start(&lines, job.chosen[visit + 2])
            prefetch_start(all_values + start, indices + start, line_count(&lines, job.chosen[visit + 2]))
        line = visit if job.chosen == NULL else job.chosen[visit]
        start, count = line_start(&lines, line), line_count(&lines, line)
        values, at = all_values + start, from_entry(indices, start)
        if job.task == DOT_LINES:
            dot_many(values, at, count, job.vectors, width, out + visit * width)
        elif job.task == SURVEY_COLUMNS:
            out[lines.count * width + line] = dot_and_norm(values, at, count, job.vectors, width, out + line * width)
        elif job.task == COMBINE_LINES:
            add_line_many(values, at, count, job.vectors + visit * width, width, out)
        elif job.task == COMBINE_LINES_AT:
            add_selected(values, at, count, job.positions, job.vectors + line * width, width, out)
        elif job.task == SURVEY_ROWS:
            add_line_and_norms(values, at, count, job.vectors + line * width, width, out)
        elif job.task == COLUMN_MOMENTS:
            column_sums(values, at, count, job.vectors, job.centres[line], out + 4 * line)
        elif job.task == ROW_MOMENTS:
            add_to_column_sums(values, at, count, job.vectors[line], job.centres, out)
        else:
            out[0] += sums_about(values, count, 0.0).absolute


cdef inline bint any_outside(const stored_index* at, Py_ssize_t count, Py_ssize_t length) noexcept nogil:
    cdef stored_index lowest = 0, highest = -1
    cdef Py_ssize_t i
    for i in range(count):
        lowest = min(lowest, at[i])
        highest = max(highest, at[i])
    return lowest < 0 or highest >= length


cdef inline double dot_and_norm(
    const real* values, const stored_index* at, Py_ssize_t count, const double* vectors, Py_ssize_t width,
    double* products_out,
) noexcept nogil:
    """Do `dot_many`, and return a sparse line's 1-norm or a dense line's squared 2-norm."""
    cdef double product = 0, norm = 0
    cdef Py_ssize_t i
    if at != NULL and width == 1 and count < 32:
        # Most columns of text are this short, and the end of each loop costs a mispredicted branch.
        prefetch_line(values, at, PREFETCH_ENTRIES)
        for i in range(count):
            keep_loop_scalar()
            product += values[i] * vectors[at[i]]
            norm += fabs(values[i])
        products_out[0] = product
        return norm
    dot_many(values, at, count, vectors, width, products_out)
    if at == NULL:
        return sums_about(values, count, 0.0).squares
    return sums_about(values, count, 0.0).absolute


cdef inline void add_selected(
    const real* values, const stored_index* at, Py_ssize_t count, Selection positions, const double* factors,
    Py_ssize_t width, double* out,
) noexcept nogil:
    """Do `add_line_many` for the selected positions of a sparse line, which are the rows of `out`."""
    cdef int[ENTRIES_FILTERED_TOGETHER] kept
    cdef Py_ssize_t i, number
    while count > 0:
        prefetch_filter(values, at)
        for i in range(filter_entries(positions, at, count, kept)):
            number = number_in(positions, at[kept[i]])
            if width == 1:
                out[number] += factors[0] * values[kept[i]]
            else:
                add_line(factors, DENSE, width, <double>values[kept[i]], out + number * width)
        values, at = values + ENTRIES_FILTERED_TOGETHER, at + ENTRIES_FILTERED_TOGETHER
        count -= ENTRIES_FILTERED_TOGETHER


# When rows add to several sums for each column, dense rows keep each sum in a plane of its own, which
# vectorizes. Sparse rows keep a column's sums together, so that an entry misses the cache only once.

cdef inline void add_line_and_norms(
    const real* values, const stored_index* at, Py_ssize_t count, const double* factors, Py_ssize_t width,
    Unaliased out,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double* sums
    if at == NULL:
        add_line_many(values, at, count, factors, width, out)
        for i in range(count):
            out[count * width + i] += <double>values[i] * values[i]
        return
    for i in range(count):
        prefetch_line(values, at, i + PREFETCH_ENTRIES)
        prefetch(<double*>out + at[min(i + 32, count - 1)] * (width + 1))
        sums = <double*>out + at[i] * (width + 1)
        sums[width] += fabs(values[i])
        if width == 1:
            sums[0] += factors[0] * values[i]
        else:
            add_line(factors, DENSE, width, <double>values[i], sums)


# For each column, moments take four weighted sums over its stored entries: of x - centre, of its
# square, of its size (which tells underflow from a constant), and of 1.

cdef inline void column_sums(
    const real* values, const stored_index* at, Py_ssize_t count, const double* weights, double centre,
    double* sums_out,
) noexcept nogil:
    cdef Doubles v, weighted, plain_lanes = no_doubles(), square_lanes = plain_lanes, size_lanes = plain_lanes
    cdef double x, weight, plain = 0, squares = 0, sizes = 0, stored = 0
    cdef Py_ssize_t i = 0
    if at == NULL:
        while i + DOUBLE_LANES <= count:
            v = load(values + i) - centre
            weighted = v * load(weights + i)
            plain_lanes += weighted
            square_lanes += weighted * v
            size_lanes += magnitudes(weighted)
            i += DOUBLE_LANES
        plain, squares, sizes = lane_sum(plain_lanes), lane_sum(square_lanes), lane_sum(size_lanes)
    while i < count:
        x, weight = values[i] - centre, weights[position(at, i)]
        plain += weight * x
        squares += weight * x * x
        sizes += fabs(weight * x)
        stored += weight
        i += 1
    sums_out[0], sums_out[1], sums_out[2], sums_out[3] = plain, squares, sizes, stored


cdef inline void add_to_column_sums(
    const real* values, const stored_index* at, Py_ssize_t count, double weight, const double* centres,
    Unaliased sums,
) noexcept nogil:
    cdef Py_ssize_t i, j, between = 1 if at == NULL else 4, apart = count if at == NULL else 1
    cdef double x
    for i in range(count):
        j = position(at, i)
        x = values[i] - centres[j]
        sums[j * between] += weight * x
        sums[j * between + apart] += weight * x * x
        sums[j * between + 2 * apart] += fabs(weight * x)
        if at != NULL:
            sums[j * between + 3 * apart] += weight
