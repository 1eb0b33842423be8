# Copying chosen columns out of any layout into float64 columns with int32 rows.

cdef struct Transfer:
    const Lines* lines
    bint from_columns
    Py_ssize_t n_visits         # to be shared out: lines, or words of `marks`
    const Py_ssize_t* columns
    Py_ssize_t n_columns
    const Py_ssize_t* rows      # the rows to keep, or NULL for all
    Py_ssize_t n_rows
    Selection within_lines      # for sparse data, the positions to keep
    uint64_t* marks             # for sparse rows, a bit for each entry that is at one of those
    int64_t* cursors            # for sparse data, where each thread puts each column's next entry
    double* values_out          # NULL while only counting entries into `cursors`
    int32_t* rows_out

cdef enum:
    # So many rows of a C-ordered array are turned together: each column then gets a cache line's worth.
    ROWS_TURNED_TOGETHER = 8
    ENTRIES_TURNED_TOGETHER = 256


cdef Storage copy_columns(Storage source, columns, rows, bint column_major, int n_threads):
    cdef const Py_ssize_t[::1] column_numbers = columns, row_numbers = rows
    cdef Py_ssize_t m = source.lines.length if column_major else source.lines.count
    cdef Transfer job
    source.check_indices()
    memset(&job, 0, sizeof(job))
    job.lines, job.from_columns = &source.lines, column_major
    job.columns, job.n_columns = first_or_null(column_numbers), len(columns)
    job.rows, job.n_rows = first_or_null(row_numbers), m if rows is None else len(rows)
    cdef Py_ssize_t n_visits = job.n_columns if column_major else job.n_rows
    cdef double work = <double>source.n_entries * n_visits / max(source.lines.count, 1)
    cdef int n_parts = source.parts_for(work, n_threads)
    if source.lines.indices == NULL:
        values = np.empty((job.n_columns, job.n_rows))
        job.values_out = <double*>address_of(values)
        run_transfer(transfer_share, job, n_visits, work, n_parts)
        return Storage.dense(values)

    within_lines = rows if column_major else columns
    if within_lines is not None and len(within_lines) < source.lines.length:
        _owner = select_positions(within_lines, source.lines.length, &job.within_lines)
    if not column_major:
        marks = np.empty((source.n_entries + 63) // 64, np.uint64)
        job.marks = <uint64_t*>address_of(marks)
        run_transfer(mark_share, job, len(marks), source.n_entries, n_parts)
    # Each thread gets its own run of every column, so that rows stay in order.
    cursors = np.zeros((n_parts, job.n_columns), np.int64)
    job.cursors = <int64_t*>address_of(cursors)
    run_transfer(transfer_share, job, n_visits, work, n_parts)
    starts = np.zeros(job.n_columns + 1, np.int64)
    np.cumsum(cursors.sum(axis=0), out=starts[1:])
    cursors[:] = starts[:job.n_columns] + cursors.cumsum(axis=0) - cursors
    values, indices = np.empty(starts[job.n_columns]), np.empty(starts[job.n_columns], np.int32)
    job.values_out, job.rows_out = <double*>address_of(values), <int32_t*>address_of(indices)
    run_transfer(transfer_share, job, n_visits, work, n_parts)
    return Storage.view_sparse(values, indices, starts, job.n_rows)


cdef int run_transfer(Work step, Transfer job, Py_ssize_t n_visits, double work, int n_parts) except -1:
    cdef double next_poll = 0
    job.n_visits = n_visits
    with nogil:
        run_waves(step, &job, waves_for(work), n_parts, n_parts, &next_poll)
    return 0


cdef void transfer_share(void* transfer, Share share) noexcept nogil:
    """Copy (or count) a share of the columns; from row-major data, of the rows."""
    cdef Transfer job = (<Transfer*>transfer)[0]
    cdef const Lines* lines = job.lines
    cdef Py_ssize_t first = piece_start(job.n_visits, share), last = piece_end(job.n_visits, share)
    cdef const float* singles = <const float*>lines.values
    cdef const double* doubles = <const double*>lines.values
    cdef const int32_t* narrow = <const int32_t*>lines.indices
    cdef const int64_t* wide = <const int64_t*>lines.indices
    if job.cursors != NULL:
        job.cursors += share.part * job.n_columns
    if lines.single_precision and lines.wide_indices:
        transfer_typed(singles, wide, lines, job, first, last)
    elif lines.single_precision:
        transfer_typed(singles, narrow, lines, job, first, last)
    elif lines.wide_indices:
        transfer_typed(doubles, wide, lines, job, first, last)
    else:
        transfer_typed(doubles, narrow, lines, job, first, last)


cdef void transfer_typed(
    const real* values, const stored_index* indices, const Lines* lines, Transfer job, Py_ssize_t first,
    Py_ssize_t last,
) noexcept nogil:
    if indices == NULL and job.from_columns:
        copy_dense(values, 1, lines.stride, &job, 0, job.n_rows, first, last)
    elif indices == NULL:
        while first < last:
            copy_dense(values, lines.stride, 1, &job, first, min(first + ROWS_TURNED_TOGETHER, last), 0, job.n_columns)
            first += ROWS_TURNED_TOGETHER
    elif job.from_columns:
        copy_sparse_columns(values, indices, lines, job, first, last)
    else:
        turn_sparse_rows(values, indices, lines, job, first, last)


cdef inline void copy_dense(
    const real* values, Py_ssize_t row_stride, Py_ssize_t column_stride, const Transfer* job,
    Py_ssize_t first_row, Py_ssize_t last_row, Py_ssize_t first_column, Py_ssize_t last_column,
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef const real* column
    cdef double* copy
    cdef const Py_ssize_t* rows = job.rows
    cdef Positions at
    for j in range(first_column, last_column):
        column, copy = values + job.columns[j] * column_stride, job.values_out + j * job.n_rows
        prefetch(copy + last_row)
        i = first_row
        while i + 4 <= last_row:
            at = Positions(i, i + 1, i + 2, i + 3) if rows == NULL else four_positions(<const int64_t*>rows + i)
            (<FourDoubles*>(copy + i))[0] = gather_doubles(
                column, Positions(at.a * row_stride, at.b * row_stride, at.c * row_stride, at.d * row_stride)
            )
            i += 4
        for i in range(i, last_row):
            keep_loop_scalar()
            copy[i] = column[(i if rows == NULL else rows[i]) * row_stride]


cdef inline void copy_sparse_columns(
    const real* values, const stored_index* indices, const Lines* lines, Transfer job, Py_ssize_t first,
    Py_ssize_t last,
) noexcept nogil:
    cdef int[ENTRIES_FILTERED_TOGETHER] kept
    cdef Py_ssize_t visit, start, end, n_kept, i, to
    cdef bint counting = job.values_out == NULL
    for visit in range(first, last):
        start, end = line_start(lines, job.columns[visit]), line_start(lines, job.columns[visit] + 1)
        while start < end:
            prefetch_filter(<const real*>NULL if counting else values + start, indices + start)
            n_kept = filter_entries(job.within_lines, indices + start, end - start, kept)
            to = job.cursors[visit]
            job.cursors[visit] += n_kept
            for i in range(0 if counting else n_kept):
                job.values_out[to + i] = values[start + kept[i]]
                job.rows_out[to + i] = <int32_t>number_in(job.within_lines, indices[start + kept[i]])
            start += ENTRIES_FILTERED_TOGETHER


cdef void mark_share(void* transfer, Share share) noexcept nogil:
    """Filter sparse rows once, for both the count and the copy."""
    cdef const Transfer* job = <const Transfer*>transfer
    cdef const Lines* lines = job.lines
    cdef Py_ssize_t word, k, start, n_entries = line_start(lines, lines.count)
    cdef Py_ssize_t index_bytes = 8 if lines.wide_indices else 4
    cdef Selection columns = job.within_lines
    for word in range(piece_start(job.n_visits, share), piece_end(job.n_visits, share)):
        start = 64 * word
        for k in range(64 * index_bytes // CACHE_LINE):
            prefetch(lines.indices + (start + 512) * index_bytes + k * CACHE_LINE)
        if columns.words == NULL:
            job.marks[word] = ~<uint64_t>0
        elif lines.wide_indices:
            job.marks[word] = selected_bits(columns, <const int64_t*>lines.indices + start, n_entries - start)
        else:
            job.marks[word] = selected_bits(columns, <const int32_t*>lines.indices + start, n_entries - start)


cdef struct Batch:
    # Marked entries on their way. Short loops, each with one kind of scattered access, overlap their waits.
    Py_ssize_t entries[ENTRIES_TURNED_TOGETHER + 64]
    int32_t rows[ENTRIES_TURNED_TOGETHER + 64]


cdef inline void turn_sparse_rows(
    const real* values, const stored_index* indices, const Lines* lines, Transfer job, Py_ssize_t first,
    Py_ssize_t last,
) noexcept nogil:
    cdef Py_ssize_t visit, line, start, end, run, entry, size = 0
    cdef uint64_t bits
    cdef Batch batch
    cdef bint counting = job.values_out == NULL
    cdef bint as_one_row = counting and job.rows == NULL    # since rows may be short
    for visit in range(first, min(first + 1, last) if as_one_row else last):
        line = visit if job.rows == NULL else job.rows[visit]
        start, end = line_start(lines, line), line_start(lines, last if as_one_row else line + 1)
        while start < end:
            run = min(64 - (start & 63), end - start)
            bits = (job.marks[start >> 6] >> (start & 63)) & (~<uint64_t>0 >> (64 - run))
            while bits:
                entry, bits = start + lowest_bit(bits), bits & (bits - 1)
                prefetch(indices + entry)
                if not counting:
                    prefetch(values + entry)
                batch.entries[size], batch.rows[size] = entry, <int32_t>visit
                size += 1
            if size >= ENTRIES_TURNED_TOGETHER:
                deliver(values, indices, job, &batch, size)
                size = 0
            start += run
    deliver(values, indices, job, &batch, size)


cdef inline void deliver(
    const real* values, const stored_index* indices, Transfer job, const Batch* batch, Py_ssize_t size
) noexcept nogil:
    cdef int32_t[ENTRIES_TURNED_TOGETHER + 64] numbers
    cdef Py_ssize_t[ENTRIES_TURNED_TOGETHER + 64] places
    cdef Py_ssize_t i, lane
    cdef Py_ssize_t[4] to
    cdef double[4] moved
    cdef int32_t[4] rows
    for i in range(size):
        keep_loop_scalar()
        numbers[i] = <int32_t>number_in(job.within_lines, indices[batch.entries[i]])
    i = 0
    while i + 4 <= size:
        for lane in range(4):
            to[lane] = numbers[i + lane]
        for lane in range(4):
            places[i + lane] = job.cursors[to[lane]]
            job.cursors[to[lane]] += 1
        i += 4
    for i in range(i, size):
        places[i] = job.cursors[numbers[i]]
        job.cursors[numbers[i]] += 1
    if job.values_out == NULL:
        return
    i = 0
    while i + 4 <= size:
        keep_loop_scalar()
        for lane in range(4):
            to[lane], moved[lane], rows[lane] = places[i + lane], values[batch.entries[i + lane]], batch.rows[i + lane]
        for lane in range(4):
            prefetch(job.values_out + to[lane] + 16)
            prefetch(job.rows_out + to[lane] + 16)
            job.values_out[to[lane]], job.rows_out[to[lane]] = moved[lane], rows[lane]
        i += 4
    for i in range(i, size):
        job.values_out[places[i]], job.rows_out[places[i]] = values[batch.entries[i]], batch.rows[i]
