# The dot products of many sparse lines with one vector, and with them a survey's norms or the moments.
#
# Most columns of text are a few entries, and a loop over each would end in a mispredicted branch. So
# entries go eight at a time, and those that belong to the next line are masked.

cdef enum:
    LINES_TOGETHER = 128
    LINES_AHEAD = 6     # how early a chosen line is asked for
    SHORTEST_BAND = 8

cdef int64_t[16] FIRST_LANES = [-1, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, 0, 0]

cdef struct Spans:
    # Finding the lines' entries first keeps the main loop free of questions about the layout.
    Py_ssize_t starts[LINES_TOGETHER + LINES_AHEAD]
    Py_ssize_t counts[LINES_TOGETHER + LINES_AHEAD]

# What is summed along a line. Each kind gets a loop of its own.
cdef struct Products:
    FourDoubles products

cdef struct ProductsAndSizes:
    FourDoubles products, second

cdef struct ProductsAndSquares:
    FourDoubles products, second

ctypedef fused Lanes:
    Products
    ProductsAndSizes
    ProductsAndSquares


cdef inline void dot_sparse_lines(
    const real* values, const stored_index* indices, const Lines* lines, const Pass* job, Py_ssize_t first,
    Py_ssize_t last, double* out,
) noexcept nogil:
    cdef Spans spans
    cdef Py_ssize_t size
    while first < last:
        size = min(LINES_TOGETHER, last - first)
        find_spans(lines, job, first, min(size + LINES_AHEAD, last - first), &spans)
        if job.task == DOT_LINES:
            dot_spans(<Products*>NULL, values, indices, lines, job, &spans, size, out + first)
        elif job.task == SURVEY_COLUMNS:
            dot_spans(<ProductsAndSizes*>NULL, values, indices, lines, job, &spans, size, out + first)
        else:
            dot_spans(<ProductsAndSquares*>NULL, values, indices, lines, job, &spans, size, out + first)
            finish_spans(values, indices, job, &spans, size, out + first, out + lines.count + first)
        first += size


cdef void find_spans(
    const Lines* all_lines, const Pass* job, Py_ssize_t first, Py_ssize_t size, Spans* spans
) noexcept nogil:
    cdef Lines lines = all_lines[0]
    cdef const Py_ssize_t* chosen = job.chosen
    cdef Py_ssize_t k, count, band = job.band, n_bands = job.n_bands
    for k in range(size if chosen == NULL else 0):
        spans.starts[k], spans.counts[k] = line_start(&lines, first + k), line_count(&lines, first + k)
    for k in range(0 if chosen == NULL else size):
        keep_loop_scalar()
        spans.starts[k], spans.counts[k] = line_start(&lines, chosen[first + k]), line_count(&lines, chosen[first + k])
    for k in range(size, min(size, LINES_TOGETHER) + LINES_AHEAD):
        spans.starts[k] = 0
    for k in range(size if n_bands > 1 else 0):
        count = spans.counts[k]
        if count >= SHORTEST_BAND * n_bands:
            spans.starts[k] += share_start(count, band, n_bands)
            spans.counts[k] = share_start(count, band + 1, n_bands) - share_start(count, band, n_bands)
        elif band > 0:
            spans.counts[k] = -1    # a short line was done whole, in the first band


cdef void dot_spans(
    Lanes* kind, const real* all_values, const stored_index* indices, const Lines* lines, const Pass* job,
    const Spans* spans, Py_ssize_t size, double* out,
) noexcept nogil:
    cdef Py_ssize_t k, i, count, last_safe = line_start(lines, lines.count) - 8
    cdef const real* values
    cdef const stored_index* at
    cdef const double* vector = job.vectors if lines.length else &job.even_weight   # masked lanes read position 0
    cdef double* second_out = out + lines.count
    cdef double even_weight = job.even_weight
    cdef bint jumps = job.chosen != NULL, resumes = job.band > 0
    cdef Py_ssize_t lead = 0 if jumps or job.found_bad_index == NULL else ENTRIES_CHECKED_TOGETHER
    cdef real[8] last_values
    cdef stored_index[8] last_at
    cdef Lanes lanes
    for k in range(size):
        if jumps:
            prefetch_entries(all_values, indices, spans.starts[k + LINES_AHEAD])
        values, at, count = all_values + spans.starts[k], indices + spans.starts[k], spans.counts[k]
        lanes.products = four_doubles(0, 0, 0, 0)
        if Lanes is not Products:
            lanes.second = lanes.products
        if resumes:
            if count < 0:
                continue
            lanes.products = four_doubles(out[k], 0, 0, 0)
            if Lanes is not Products:
                lanes.second = four_doubles(second_out[k], 0, 0, 0)
        while count > 8:
            prefetch_line(values, at + lead, PREFETCH_ENTRIES)
            add_eight(&lanes, load_four(values), load_four(values + 4), at, vector, even_weight)
            values, at, count = values + 8, at + 8, count - 8
        if not jumps:
            prefetch_line(values, at + lead, PREFETCH_ENTRIES)
        if at - indices > last_safe:
            for i in range(8):
                last_values[i], last_at[i] = values[i] if i < count else 0, at[i] if i < count else 0
            values, at = last_values, last_at
        add_eight(
            &lanes, mask_four(load_four(values), &FIRST_LANES[8 - count]),
            mask_four(load_four(values + 4), &FIRST_LANES[12 - count]), at, vector, even_weight,
        )
        out[k] = sum_of_four(lanes.products)
        if Lanes is not Products:
            second_out[k] = sum_of_four(lanes.second)


cdef inline void add_eight(
    Lanes* lanes, FourDoubles low, FourDoubles high, const stored_index* at, const double* vector, double even_weight
) noexcept nogil:
    cdef FourDoubles a = low * even_weight, b = high * even_weight
    if Lanes is not ProductsAndSquares or even_weight == 0:
        a, b = low * gather_doubles(vector, four_positions(at)), high * gather_doubles(vector, four_positions(at + 4))
    lanes.products += a + b
    if Lanes is ProductsAndSizes:
        lanes.second += four_magnitudes(low) + four_magnitudes(high)
    elif Lanes is ProductsAndSquares:
        lanes.second += a * low + b * high


cdef inline void finish_spans(
    const real* values, const stored_index* indices, const Pass* job, const Spans* spans, Py_ssize_t size,
    Unaliased means, Unaliased squares,
) noexcept nogil:
    """Turn mean squares into deviations. Columns where sums about 0 cancel or underflow are summed again."""
    cdef Py_ssize_t k
    cdef double least = 2 * SMALLEST_SPREAD * SMALLEST_SPREAD
    for k in range(size):
        squares[k] = sqrt(squares[k] - means[k] * means[k]) if squares[k] >= 2 * means[k] * means[k] + least else -1
    for k in range(size):
        if (squares[k] < 0) & (spans.counts[k] > 0):
            column_moments(
                values + spans.starts[k], indices + spans.starts[k], spans.counts[k], job.vectors, job.centre_row,
                job.least_weight, <double*>means + k, <double*>squares + k,
            )
        else:
            squares[k] = max(squares[k], 0.0)


cdef inline void prefetch_entries(const real* values, const stored_index* indices, Py_ssize_t start) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(4):
        prefetch(values + start + 8 * i)
    prefetch(indices + start)
    prefetch(indices + start + 16)
