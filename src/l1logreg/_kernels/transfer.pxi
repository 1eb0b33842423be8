# Copying chosen columns out of any layout into float64 columns with int32 rows.

cdef struct Transfer:
    const Py_ssize_t* columns
    Py_ssize_t n_columns
    const Py_ssize_t* rows      # the rows to keep, or NULL for all
    Py_ssize_t n_rows
    Selection within_lines      # for sparse data, the positions to keep
    int64_t* cursors            # for sparse data, where each thread puts each column's next entry
    double* values_out          # NULL while only counting entries into `cursors`
    int32_t* rows_out

cdef enum:
    # So many rows of a C-ordered array are turned together: each column then gets whole cache lines.
    ROWS_TURNED_TOGETHER = 32


cdef void transfer(
    const Lines* lines, Transfer job, int part, bint from_columns, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    """Copy (or count) the job's columns `first` to `last`; from row-major data, its rows."""
    cdef const float* singles = <const float*>lines.values
    cdef const double* doubles = <const double*>lines.values
    cdef const int32_t* narrow = <const int32_t*>lines.indices
    cdef const int64_t* wide = <const int64_t*>lines.indices
    if job.cursors != NULL:
        job.cursors += part * job.n_columns
    if lines.single_precision and lines.wide_indices:
        transfer_typed(singles, wide, lines, job, from_columns, first, last)
    elif lines.single_precision:
        transfer_typed(singles, narrow, lines, job, from_columns, first, last)
    elif lines.wide_indices:
        transfer_typed(doubles, wide, lines, job, from_columns, first, last)
    else:
        transfer_typed(doubles, narrow, lines, job, from_columns, first, last)


cdef void transfer_typed(
    const real* values, const stored_index* indices, const Lines* lines, Transfer job, bint from_columns,
    Py_ssize_t first, Py_ssize_t last,
) noexcept nogil:
    if indices == NULL and from_columns:
        copy_dense(values, 1, lines.stride, &job, 0, job.n_rows, first, last)
    elif indices == NULL:
        while first < last:
            copy_dense(values, lines.stride, 1, &job, first, min(first + ROWS_TURNED_TOGETHER, last), 0, job.n_columns)
            first += ROWS_TURNED_TOGETHER
    else:
        copy_sparse(values, indices, lines, job, from_columns, first, last)


cdef inline void copy_dense(
    const real* values, Py_ssize_t row_stride, Py_ssize_t column_stride, const Transfer* job,
    Py_ssize_t first_row, Py_ssize_t last_row, Py_ssize_t first_column, Py_ssize_t last_column,
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef const real* column
    cdef double* copy
    for j in range(first_column, last_column):
        column, copy = values + job.columns[j] * column_stride, job.values_out + j * job.n_rows
        for i in range(first_row, last_row):
            copy[i] = column[(i if job.rows == NULL else job.rows[i]) * row_stride]


cdef inline void copy_sparse(
    const real* values, const stored_index* indices, const Lines* lines, Transfer job, bint from_columns,
    Py_ssize_t first, Py_ssize_t last,
) noexcept nogil:
    cdef const Py_ssize_t* chosen = job.columns if from_columns else job.rows
    cdef int[ENTRIES_FILTERED_TOGETHER] kept
    cdef Py_ssize_t visit, line, start, end, n_kept, i, to, number
    cdef bint counting = job.values_out == NULL
    cdef bint as_one_row = counting and not from_columns and chosen == NULL     # since rows are short
    for visit in range(first, min(first + 1, last) if as_one_row else last):
        line = visit if chosen == NULL else chosen[visit]
        start, end = line_start(lines, line), line_start(lines, last if as_one_row else line + 1)
        while start < end:
            prefetch_filter(<const real*>NULL if counting else values + start, indices + start)
            n_kept = filter_entries(job.within_lines, indices + start, end - start, kept)
            if from_columns:
                to = job.cursors[visit]
                job.cursors[visit] += n_kept
                for i in range(0 if counting else n_kept):
                    job.values_out[to + i] = values[start + kept[i]]
                    job.rows_out[to + i] = <int32_t>number_in(job.within_lines, indices[start + kept[i]])
            else:
                for i in range(n_kept):
                    number = number_in(job.within_lines, indices[start + kept[i]])
                    to = job.cursors[number]
                    job.cursors[number] += 1
                    if not counting:
                        job.values_out[to], job.rows_out[to] = values[start + kept[i]], <int32_t>visit
            start += ENTRIES_FILTERED_TOGETHER
