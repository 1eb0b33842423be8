# The products B w and B' u with packed columns, a band of rows at a time.

cdef struct Variable:
    # One coefficient: the place of its column in the block, and the score that it adds to.
    int32_t slot
    int32_t score

cdef struct Product:
    const Column* columns
    const Variable* variables   # for B w
    Py_ssize_t count            # of columns or variables
    Py_ssize_t m, width
    const double* vector
    double* out
    double* copies              # of `out`, where each part but the first takes some columns of B w
    const Py_ssize_t* bounds    # and where each part's variables begin

cdef enum:
    BAND_ROWS = 1 << 16     # so many rows' values stay in the second-level cache
    # Rough nanoseconds: to find a band's entries in a column, and of work between two looks for Ctrl-C.
    SEEKING_COST = 200
    COST_BETWEEN_POLLS = 50_000_000


cdef inline Py_ssize_t row_bands(Py_ssize_t m, Py_ssize_t width, double cost, Py_ssize_t n_columns) noexcept nogil:
    cdef double for_cache = min(<double>m * width / BAND_ROWS, cost / (4.0 * SEEKING_COST * (n_columns + 1)))
    return <Py_ssize_t>max(for_cache, 1 + cost / COST_BETWEEN_POLLS)


cdef struct Band:
    # Some rows of a column.
    const double* values
    const int32_t* rows
    Py_ssize_t count


cdef inline Band band_of(const Column* column, Py_ssize_t first_row, Py_ssize_t last_row) noexcept nogil:
    cdef Py_ssize_t start = first_at_or_after(column.rows, column.count, first_row)
    cdef Py_ssize_t count = first_at_or_after(column.rows, column.count, last_row) - start
    return Band(column.values + start, from_entry(column.rows, start), count)


cdef void correlate_share(void* product, Share share) noexcept nogil:
    """A wave is a band, and a part some of the columns."""
    cdef Product job = (<Product*>product)[0]
    cdef Py_ssize_t first = share_start(job.m, share.wave, share.n_waves)
    cdef Py_ssize_t slot, last = share_start(job.m, share.wave + 1, share.n_waves)
    cdef const Column* column
    cdef Band band
    cdef Bundle bundle
    bundle.size = 0
    for slot in range(
        share_start(job.count, share.part, share.n_parts), share_start(job.count, share.part + 1, share.n_parts)
    ):
        band = band_of(job.columns + slot, first, last)
        if band.rows != NULL:
            column = job.columns + min(slot + 1, job.count - 1)
            prefetch_start(column.values, column.rows, column.count if share.n_waves == 1 else 0)
            dot_many(band.values, band.rows, band.count, job.vector, job.width, job.out + slot * job.width)
        elif bundle_up(&bundle, band.values, 0, slot):
            dot_bundle_many(job.vector, &bundle, last - first, job.vector + first * job.width, job.width, job.out)
    if is_part_full(&bundle):
        dot_bundle_many(job.vector, &bundle, last - first, job.vector + first * job.width, job.width, job.out)


cdef void multiply_rows(void* product, Share share) noexcept nogil:
    cdef Product job = (<Product*>product)[0]
    multiply_band(job, piece_start(job.m, share), piece_end(job.m, share))


cdef void multiply_columns(void* product, Share share) noexcept nogil:
    """Short columns are not worth cutting into bands."""
    cdef Product job = (<Product*>product)[0]
    cdef Py_ssize_t first = job.bounds[share.part]
    job.variables, job.vector, job.count = job.variables + first, job.vector + first, job.bounds[share.part + 1] - first
    if share.part > 0:
        job.out = job.copies + (share.part - 1) * job.m * job.width
    multiply_band(job, 0, job.m)


cdef void multiply_band(Product job, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Py_ssize_t a, k
    cdef double* scores
    cdef const Column* column
    cdef Band band
    cdef Bundle bundle
    bundle.size = 0
    for k in range(job.width):
        memset(job.out + k * job.m + first, 0, (last - first) * sizeof(double))
    for a in range(job.count):
        band = band_of(job.columns + job.variables[a].slot, first, last)
        scores = job.out + job.variables[a].score * job.m
        if band.rows != NULL:
            column = job.columns + job.variables[min(a + 1, job.count - 1)].slot
            prefetch_start(column.values, column.rows, column.count if first == 0 else 0)
            add_tidy_line(band.values, band.rows, band.count, job.vector[a], scores)
        elif bundle_up(&bundle, band.values, job.vector[a], a):
            add_bundle(job.vector, &bundle, last - first, scores + first, NULL)
        if is_part_full(&bundle) and (a + 1 == job.count or job.variables[a + 1].score != job.variables[a].score):
            add_bundle(job.vector, &bundle, last - first, scores + first, NULL)
            bundle.size = 0
