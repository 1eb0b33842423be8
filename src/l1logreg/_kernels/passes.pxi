# The loops of a pass over the caller's own buffers, for each type of value and index.

from libc.math cimport fabs

include "bundles.pxi"
include "layout.pxi"
include "moments.pxi"
include "selection.pxi"

cdef enum:
    ENTRIES_CHECKED_TOGETHER = 1 << 13
    SHORTEST_BAND = 8
    SUMS_AHEAD = 48     # how many entries before its use a column's sums are asked for

cdef enum Task:
    DOT_LINES
    DOT_LINES_AT
    COMBINE_LINES
    COMBINE_LINES_AT
    SURVEY_COLUMNS
    SURVEY_ROWS
    COLUMN_MOMENTS
    ROW_MOMENTS
    ABSOLUTE_SUM
    ONLY_CHECK

cdef struct Pass:
    Task task
    const Py_ssize_t* chosen    # the lines to visit, or NULL for all
    const double* vectors       # C-ordered, `width` to a row
    Py_ssize_t width
    const double* centres       # for moments by rows: what to subtract from each column
    Py_ssize_t centre_row       # and by columns: where to find that
    double least_weight         # of a row, less rounding
    Selection positions         # for COMBINE_LINES_AT
    const int64_t* support      # for DOT_LINES_AT: the position of each of `vectors`
    Py_ssize_t n_support
    Py_ssize_t band, n_bands    # which share of each sparse line this turn takes; see `Storage.bands_for`
    bint* found_bad_index       # NULL once the indices are known to be in range


cdef inline Pass plain_pass(Task task) noexcept nogil:
    cdef Pass job
    memset(&job, 0, sizeof(job))
    job.task, job.width, job.n_bands = task, 1, 1
    return job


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
        if job.task == DOT_LINES:   # a constant task gives each its own loop
            dot_sparse_lines(all_values, indices, lines, job, DOT_LINES, first, last, out)
        elif job.task == SURVEY_COLUMNS:
            dot_sparse_lines(all_values, indices, lines, job, SURVEY_COLUMNS, first, last, out)
        else:
            dot_sparse_lines(all_values, indices, lines, job, COLUMN_MOMENTS, first, last, out)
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
    cdef Py_ssize_t start = line_start(lines, chosen[6]), i
    prefetch(lines.starts + chosen[16] * (8 if lines.wide_starts else 4))
    for i in range(4):
        prefetch(values + start + 8 * i)
    prefetch(indices + start)
    prefetch(indices + start + 16)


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


cdef int64_t[16] FIRST_LANES = [-1, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, 0, 0]


cdef inline void dot_sparse_lines(
    const real* all_values, const stored_index* indices, Lines lines, Pass job, Task task, Py_ssize_t first,
    Py_ssize_t last, double* out,
) noexcept nogil:
    """Do the dot products of sparse lines with one vector, and with them a survey's norms or the moments.

    Most columns of text are a few entries, and a loop over each would end in a mispredicted branch. So
    entries go eight at a time, and those that belong to the next line are masked.
    """
    cdef Py_ssize_t visit, line, start, count, i, n_entries = line_start(&lines, lines.count)
    cdef const real* values
    cdef const stored_index* at
    cdef real[8] last_values
    cdef stored_index[8] last_at
    cdef Lanes lanes
    cdef Moments sums
    for visit in range(first, last):
        if job.chosen != NULL and visit + 16 < last:
            prefetch_chosen(all_values, indices, &lines, job.chosen + visit)
        line = visit if job.chosen == NULL else job.chosen[visit]
        start, count = line_start(&lines, line), line_count(&lines, line)
        lanes.products = lanes.squares = lanes.sizes = four_doubles(0, 0, 0, 0)
        if job.n_bands > 1 and count >= SHORTEST_BAND * job.n_bands:
            start += share_start(count, job.band, job.n_bands)
            count = share_start(count, job.band + 1, job.n_bands) - share_start(count, job.band, job.n_bands)
        elif job.band > 0:
            continue
        if job.band > 0:
            lanes.products = four_doubles(out[visit], 0, 0, 0)
            lanes.sizes = four_doubles(out[lines.count + visit] if task == SURVEY_COLUMNS else 0, 0, 0, 0)
        values, at = all_values + start, indices + start
        while count > 8:
            prefetch_line(values, at, PREFETCH_ENTRIES)
            add_eight(&lanes, task, load_four(values), load_four(values + 4), at, job.vectors)
            values, at, count = values + 8, at + 8, count - 8
        if at - indices + 8 > n_entries:
            for i in range(8):
                last_values[i], last_at[i] = values[i] if i < count else 0, at[i] if i < count else 0
            values, at = last_values, last_at
        if job.chosen == NULL:
            prefetch_line(values, at, PREFETCH_ENTRIES)
        if lines.length:
            add_eight(
                &lanes, task, mask_four(load_four(values), &FIRST_LANES[8 - count]),
                mask_four(load_four(values + 4), &FIRST_LANES[12 - count]), at, job.vectors,
            )
        out[visit] = sum_of_four(lanes.products)
        if task == SURVEY_COLUMNS:
            out[lines.count + visit] = sum_of_four(lanes.sizes)
        elif task == COLUMN_MOMENTS:
            sums = Moments(out[visit], sum_of_four(lanes.squares), sum_of_four(lanes.sizes), 1)
            out[lines.count + visit] = deviation_of(sums)
            if not 2 * sums.plain * sums.plain <= sums.squares:    # sums about 0 would cancel
                column_moments(
                    all_values + start, indices + start, line_count(&lines, line), job.vectors, job.centre_row,
                    job.least_weight, out + visit, out + lines.count + visit,
                )


cdef struct Lanes:
    FourDoubles products, squares, sizes


cdef inline void add_eight(
    Lanes* lanes, Task task, FourDoubles low, FourDoubles high, const stored_index* at, const double* vector
) noexcept nogil:
    cdef FourDoubles a = low * gather_doubles(vector, four_positions(at))
    cdef FourDoubles b = high * gather_doubles(vector, four_positions(at + 4))
    lanes.products += a + b
    if task == SURVEY_COLUMNS:
        lanes.sizes += four_magnitudes(low) + four_magnitudes(high)
    elif task == COLUMN_MOMENTS:
        lanes.squares += a * low + b * high
        lanes.sizes += four_magnitudes(a) + four_magnitudes(b)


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
