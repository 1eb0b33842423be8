# Two ways to add a tile of rows to the lower triangle of A'A, stored by rows `stride` apart.

from scipy.linalg.cython_blas cimport dgemm, dsyrk, sgemm, ssyrk

cdef enum:
    TILE_BYTES = 1 << 19    # a tile should stay in the second-level cache
    MOST_TILE_ROWS = 1024

cdef struct Strand:
    # One variable's column as the tiles consume it.
    const Column* column
    const double* roots
    Py_ssize_t variable
    Py_ssize_t next_entry


cdef inline Py_ssize_t entries_before(const Strand* strand, Py_ssize_t row) noexcept nogil:
    """Return where the strand's entries reach `row`, which is at most a tile beyond its next entry."""
    cdef const Column* column = strand.column
    cdef Py_ssize_t start = strand.next_entry
    if column.rows == NULL:
        return row
    return start + first_at_or_after(column.rows + start, min(column.count - start, MOST_TILE_ROWS), row)


cdef void fill_dense_tile(
    Strand* strands, Py_ssize_t size, Py_ssize_t roots_offset, Py_ssize_t first_row, Py_ssize_t n_rows,
    Py_ssize_t height, bint advance, real* tile_out,
) noexcept nogil:
    """Write out the rows as columns `height` apart, for BLAS."""
    cdef real[MOST_TILE_ROWS] entries
    cdef Py_ssize_t a, i, start, end
    cdef const Column* column
    cdef real* out
    for a in range(size):
        column, out = strands[a].column, tile_out + a * height
        start, end = strands[a].next_entry, entries_before(strands + a, first_row + n_rows)
        if column.rows == NULL:
            scale_entries(column, strands[a].roots + roots_offset, start, end, out)
        else:
            scale_entries(column, strands[a].roots + roots_offset, start, end, <real*>entries)
            memset(out, 0, n_rows * sizeof(real))
            for i in range(start, end):
                out[column.rows[i] - first_row] = entries[i - start]
        if advance:
            strands[a].next_entry = end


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
    Strand* strands, Py_ssize_t size, Py_ssize_t first_row, Py_ssize_t n_rows, float* tile, float* sums,
    Py_ssize_t stride,
) noexcept nogil:
    """Multiply each sparse column by the dense rows of the columns before it, then write it beside them.

    That costs a few vector operations an entry, and the fewest when the longest columns come first.
    """
    cdef float[MOST_TILE_ROWS] entries
    cdef float* row_of[MOST_TILE_ROWS]
    cdef Py_ssize_t a, i, start, count, lane
    cdef const Column* column
    cdef Floats s0, s1, s2, s3
    cdef const Floats* row
    cdef Floats* out
    memset(tile, 0, n_rows * stride * sizeof(float))
    for a in range(size):
        column, start = strands[a].column, strands[a].next_entry
        count = entries_before(strands + a, first_row + n_rows) - start
        if count == 0:
            continue
        strands[a].next_entry += count
        scale_entries(column, strands[a].roots, start, start + count, <float*>entries)
        for i in range(count):
            row_of[i] = tile + (position(column.rows, start + i) - first_row) * stride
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
