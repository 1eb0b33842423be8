# Two ways to add a tile of rows to the lower triangle of A'A, stored by rows `stride` apart.

from scipy.linalg.cython_blas cimport dgemm, dsyrk, sgemm, ssyrk

cdef enum:
    TILE_BYTES = 1 << 18    # a tile should stay in the second-level cache
    MOST_TILE_ROWS = 1024

cdef struct Strand:
    # One variable's column as the tiles consume it.
    const Column* column
    const double* roots
    Py_ssize_t variable
    Py_ssize_t next_entry


cdef inline Py_ssize_t scale_strand(
    RowSample sample, Strand* strand, Py_ssize_t roots_offset, Py_ssize_t first_row, Py_ssize_t n_rows, bint advance,
    real* out, int32_t* places_out,
) noexcept nogil:
    """Do `scale_entries` for a tile's rows, which are counted in the sample and follow those of the last tile."""
    cdef const Column* column = strand.column
    cdef Py_ssize_t start = first_row, end = first_row + n_rows, last_row = sample.row(end), reach
    if column.rows != NULL:
        start = strand.next_entry
        reach = min(column.count - start, last_row - (sample.row(first_row) if first_row else 0))
        end = start + first_at_or_after(column.rows + start, reach, last_row)
        strand.next_entry = end if advance else start
    return scale_entries(sample, column, strand.roots + roots_offset, start, end, out, places_out)


cdef void fill_dense_tile(
    RowSample sample, Strand* strands, Py_ssize_t size, Py_ssize_t roots_offset, Py_ssize_t first_row,
    Py_ssize_t n_rows, Py_ssize_t height, bint advance, real* tile_out,
) noexcept nogil:
    """Write out the rows as columns `height` apart, for BLAS."""
    cdef real[MOST_TILE_ROWS] entries
    cdef int32_t[MOST_TILE_ROWS] places
    cdef Py_ssize_t a, i, count
    cdef real* out
    for a in range(size):
        out = tile_out + a * height
        count = scale_strand(
            sample, strands + a, roots_offset, first_row, n_rows, advance,
            out if strands[a].column.rows == NULL else <real*>entries, places,
        )
        if strands[a].column.rows != NULL:
            memset(out, 0, n_rows * sizeof(real))
            for i in range(count):
                out[places[i] - first_row] = entries[i]


cdef inline void add_dense_tile(real* tile, int size, int n_rows, int height, real* sums, int stride) noexcept nogil:
    cdef real one = 1
    if real is float:
        ssyrk(b"U", b"T", &size, &n_rows, &one, tile, &height, &one, sums, &stride)
    else:
        dsyrk(b"U", b"T", &size, &n_rows, &one, tile, &height, &one, sums, &stride)


cdef inline void subtract_cross_products(
    real* tile, int first, int last, int n_rows, int height, real* sums, int stride
) noexcept nogil:
    """Subtract the products of columns `first` to `last` of a dense tile with all before them."""
    cdef real one = 1, minus_one = -1
    cdef int width = last - first
    cdef real* columns = tile + first * height
    cdef real* out = sums + first * stride
    if real is float:
        sgemm(b"T", b"N", &first, &width, &n_rows, &minus_one, tile, &height, columns, &height, &one, out, &stride)
    else:
        dgemm(b"T", b"N", &first, &width, &n_rows, &minus_one, tile, &height, columns, &height, &one, out, &stride)


cdef void add_sparse_tile(
    RowSample sample, Strand* strands, Py_ssize_t size, Py_ssize_t first_row, Py_ssize_t n_rows, float* tile,
    float* sums, Py_ssize_t stride,
) noexcept nogil:
    """Multiply each sparse column by the dense rows of the columns before it, then write it beside them.

    That costs a few vector operations an entry, and the fewest when the longest columns come first.
    """
    cdef float[MOST_TILE_ROWS] entries
    cdef float* row_of[MOST_TILE_ROWS]
    cdef int32_t[MOST_TILE_ROWS] places
    cdef Py_ssize_t a, i, count, lane
    cdef bint is_dense
    cdef Floats s0, s1, s2, s3
    cdef const Floats* row
    cdef Floats* out
    memset(tile, 0, n_rows * stride * sizeof(float))
    for a in range(size):
        count = scale_strand(sample, strands + a, 0, first_row, n_rows, True, <float*>entries, places)
        if count == 0:
            continue
        is_dense = strands[a].column.rows == NULL
        for i in range(count):
            keep_loop_scalar()
            row_of[i] = tile + (i if is_dense else places[i] - first_row) * stride
            row_of[i][a] = entries[i]
        lane = 0
        while lane <= a:
            out = <Floats*>(sums + a * stride + lane)
            s0 = s1 = s2 = s3 = no_floats()
            if lane + 2 * FLOAT_LANES <= a and lane + 4 * FLOAT_LANES <= stride:
                for i in range(count):
                    row = <const Floats*>(row_of[i] + lane)
                    s0 += row[0] * entries[i]
                    s1 += row[1] * entries[i]
                    s2 += row[2] * entries[i]
                    s3 += row[3] * entries[i]
                out[0], out[1], out[2], out[3] = out[0] + s0, out[1] + s1, out[2] + s2, out[3] + s3
                lane += 4 * FLOAT_LANES
                continue
            i = 0
            while i + 4 <= count:
                s0 += (<const Floats*>(row_of[i] + lane))[0] * entries[i]
                s1 += (<const Floats*>(row_of[i + 1] + lane))[0] * entries[i + 1]
                s2 += (<const Floats*>(row_of[i + 2] + lane))[0] * entries[i + 2]
                s3 += (<const Floats*>(row_of[i + 3] + lane))[0] * entries[i + 3]
                i += 4
            while i < count:
                s0 += (<const Floats*>(row_of[i] + lane))[0] * entries[i]
                i += 1
            out[0] += (s0 + s1) + (s2 + s3)
            lane += FLOAT_LANES
