# The loops of a pass over the caller's own buffers, for each type of value and index.

from libc.math cimport fabs

include "bundles.pxi"
include "layout.pxi"
include "moments.pxi"
include "selection.pxi"
include "tasks.pxi"
include "sparse_dots.pxi"

cdef enum:
    SUMS_AHEAD = 48     # how many entries before its use a column's sums are asked for


cdef void visit_lines(
    const Lines* lines, const Pass* job, Py_ssize_t first, Py_ssize_t last, double* out
) noexcept nogil:
    """Do the pass's work on lines `first` to `last` of those that it visits.

    Indices are checked just before their first use, which spares reading them from memory twice.
    """
    cdef Py_ssize_t end, run = last - first
    if job.found_bad_index != NULL:
        run = 1 + ENTRIES_CHECKED_TOGETHER * lines.count // (line_start(lines, lines.count) + lines.count + 1)
    while first < last:
        end = min(first + run, last)
        if job.found_bad_index != NULL and visits_bad_index(lines, job.chosen, first, end):
            job.found_bad_index[0] = True
            return
        if job.task != ONLY_CHECK:
            visit_run(lines, job, first, end, out)
        first = end


cdef void visit_run(const Lines* lines, const Pass* job, Py_ssize_t first, Py_ssize_t last, double* out) noexcept nogil:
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


cdef void visit_typed(
    const real* all_values, const stored_index* indices, Lines lines, Pass job, Py_ssize_t first,
    Py_ssize_t last, double* out,
) noexcept nogil:
    cdef Py_ssize_t visit, line, start, count, width = job.width
    cdef const real* values
    cdef const stored_index* at
    cdef Sums sums

    start = line_start(&lines, first)
    if job.task == ABSOLUTE_SUM and indices != NULL:
        out[0] += sums_about(all_values + start, line_start(&lines, last) - start, 0.0).absolute
        return
    if indices == NULL and (
        job.task == DOT_LINES or width == 1 and job.task in (SURVEY_COLUMNS, COMBINE_LINES, SURVEY_ROWS)
    ):
        visit_bundles(all_values, lines, job, first, last, out)
        return
    if indices != NULL and width == 1 and job.task in (DOT_LINES, SURVEY_COLUMNS, COLUMN_MOMENTS):
        dot_sparse_lines(all_values, indices, &lines, &job, first, last, out)
        return

    if job.task == COMBINE_LINES and width == 1 and job.chosen == NULL:
        for line in range(first, last):
            start = line_start(&lines, line)
            prefetch_line(all_values, indices, start + PREFETCH_ENTRIES)
            add_line(all_values + start, indices + start, line_start(&lines, line + 1) - start, job.vectors[line], out)
        return

    for visit in range(first, last):
        if job.chosen != NULL and indices != NULL and visit + 16 < last:
            prefetch_chosen(all_values, indices, &lines, job.chosen + visit)
        line = visit if job.chosen == NULL else job.chosen[visit]
        start, count = line_start(&lines, line), line_count(&lines, line)
        values, at = all_values + start, from_entry(indices, start)
        if job.task == DOT_LINES:
            dot_many(values, at, count, job.vectors, width, out + visit * width)
        elif job.task == DOT_LINES_AT:
            out[visit] = dot(job.vectors, job.support, job.n_support, values)
        elif job.task == SURVEY_COLUMNS:
            dot_many(values, at, count, job.vectors, width, out + line * width)
            sums = sums_about(values, count, 0.0)
            out[lines.count * width + line] = sums.squares if at == NULL else sums.absolute
        elif job.task == COMBINE_LINES:
            add_line_many(values, at, count, job.vectors + visit * width, width, out)
        elif job.task == COMBINE_LINES_AT:
            add_selected(values, at, count, job.positions, job.vectors + line * width, width, out)
        elif job.task == SURVEY_ROWS:
            add_line_and_norms(
                values, at, count, line_start(&lines, lines.count) - start, job.vectors + line * width, width, out
            )
        elif job.task == COLUMN_MOMENTS:
            column_moments(
                values, at, count, job.vectors, job.centre_row, job.least_weight, out + line, out + lines.count + line
            )
        elif job.task == ROW_MOMENTS:
            add_to_column_sums(values, at, count, job.vectors[line], job.centres, out)
        else:
            out[0] += sums_about(values, count, 0.0).absolute


cdef inline void prefetch_chosen(
    const real* values, const stored_index* indices, const Lines* lines, const Py_ssize_t* chosen
) noexcept nogil:
    prefetch(lines.starts + chosen[16] * (8 if lines.wide_starts else 4))
    prefetch_entries(values, indices, line_start(lines, chosen[LINES_AHEAD]))


cdef void visit_bundles(
    const real* values, Lines lines, Pass job, Py_ssize_t first, Py_ssize_t last, double* out
) noexcept nogil:
    """A bundle has a line from each quarter of the range, so that its streams from memory are long."""
    cdef Py_ssize_t turn, visit, line, n_turns = (last - first + BUNDLE - 1) // BUNDLE
    cdef bint combines = job.task in (COMBINE_LINES, SURVEY_ROWS)
    cdef Bundle bundle
    for turn in range(n_turns):
        bundle.size, visit = 0, first + turn
        while visit < last:
            line = visit if job.chosen == NULL else job.chosen[visit]
            bundle_up(&bundle, values + line * lines.stride, job.vectors[visit] if combines else 0, visit)
            visit += n_turns
        if job.task == DOT_LINES:
            dot_bundle_many(values, &bundle, lines.length, job.vectors, job.width, out)
        elif job.task == SURVEY_COLUMNS:
            dot_bundle(values, &bundle, lines.length, job.vectors, out, out + lines.count)
        elif job.task == COMBINE_LINES:
            add_bundle(values, &bundle, lines.length, out, NULL)
        else:
            add_bundle(values, &bundle, lines.length, out, out + lines.length)


cdef inline void add_selected(
    const real* values, const stored_index* at, Py_ssize_t count, Selection positions, const double* factors,
    Py_ssize_t width, double* out,
) noexcept nogil:
    """Do `add_line_many` for the selected positions of a sparse line, which are the rows of `out`."""
    cdef Py_ssize_t i, number
    cdef uint64_t bits
    while count > 0:
        for i in range(0, min(count, 64), 8):
            prefetch_line(values, at, i + PREFETCH_ENTRIES)
        bits = selected_bits(positions, at, count)
        while bits:
            i, bits = lowest_bit(bits), bits & (bits - 1)
            number = number_in(positions, at[i])
            if width == 1:
                out[number] += factors[0] * values[i]
            else:
                add_line(factors, DENSE, width, <double>values[i], out + number * width)
        values, at, count = values + 64, at + 64, count - 64


# When rows add to several sums for each column, dense rows keep each sum in a plane of its own, which
# vectorizes. Sparse rows keep a column's sums together, so that an entry misses the cache only once.

cdef inline void add_line_and_norms(
    const real* values, const stored_index* at, Py_ssize_t count, Py_ssize_t n_readable, const double* factors,
    Py_ssize_t width, Unaliased out,
) noexcept nogil:
    cdef Py_ssize_t lane, i = 0
    cdef Py_ssize_t[8] columns
    cdef double factor = factors[0], x
    cdef double* sums = <double*>out
    if at == NULL:
        add_line_many(values, at, count, factors, width, out)
        for i in range(count):
            out[count * width + i] += <double>values[i] * values[i]
        return
    cdef const stored_index* ahead = at + min(SUMS_AHEAD, n_readable - count)
    while width == 1 and i + 8 <= count:
        prefetch_line(values, at, i + PREFETCH_ENTRIES)
        for lane in range(8):
            prefetch(sums + 2 * <Py_ssize_t>ahead[i + lane])
            columns[lane] = at[i + lane]
        for lane in range(8):
            x = values[i + lane]
            (<TwoDoubles*>sums)[columns[lane]] += two_doubles(factor * x, fabs(x))
        i += 8
    for i in range(i, count if width == 1 else 0):
        keep_loop_scalar()
        prefetch(sums + 2 * <Py_ssize_t>ahead[i])
        (<TwoDoubles*>sums)[at[i]] += two_doubles(factor * values[i], fabs(values[i]))
    for i in range(0 if width == 1 else count):
        prefetch(sums + ahead[i] * (width + 1))
        sums[at[i] * (width + 1) + width] += fabs(values[i])
        add_line(factors, DENSE, width, <double>values[i], sums + at[i] * (width + 1))
