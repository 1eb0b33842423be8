# Scoring a few rows, where wrapping X as a matrix would take many times as long as the product.

from libc.math cimport INFINITY

from scipy.sparse import csr_array, csr_matrix

cdef enum:
    FEW_ENTRIES = 1 << 15

cdef object ARRAY = np.ndarray, EMPTY = np.empty
cdef tuple CSR_TYPES = (csr_array, csr_matrix)
cdef tuple FLOATS = (np.dtype(np.float64), np.dtype(np.float32)), INDICES = (np.dtype(np.int32), np.dtype(np.int64))


cdef bint is_plain(array, int n_dimensions, tuple dtypes) except -1:
    if type(array) is not ARRAY or array.ndim != n_dimensions or array.dtype not in dtypes:
        return False
    flags = array.flags
    return flags.c_contiguous and flags.aligned


cdef Storage plain_rows(X, Py_ssize_t n_features):
    """View a C-ordered array or a CSR matrix that needs no conversion; return None for anything else."""
    if is_plain(X, 2, FLOATS):
        return Storage.dense(X)
    if type(X) not in CSR_TYPES:
        return None
    values, indices, starts = X.data, X.indices, X.indptr
    if not (is_plain(values, 1, FLOATS) and is_plain(indices, 1, INDICES) and is_plain(starts, 1, INDICES)):
        return None
    if not 0 < len(starts) <= FEW_ENTRIES or X.shape != (len(starts) - 1, n_features):
        return None
    return Storage.sparse(values, indices, starts, n_features)


def score_few_rows(X, coefficients, intercept):
    """Return `X @ coefficients + intercept`, without the axis of a single score.

    Return None unless X is small, plain and faultless. The usual way then converts it, or names the fault.
    """
    cdef Pass job = plain_pass(DOT_LINES)
    cdef Py_ssize_t i, n_features = coefficients.n_features
    cdef Storage rows = plain_rows(X, n_features)
    if rows is None or rows.lines.length != n_features or coefficients.is_wide:
        return None
    dense = coefficients.dense
    job.width = dense.shape[1]
    if (rows.n_entries + rows.lines.count) * job.width > FEW_ENTRIES:
        return None
    cdef bint is_faulty = False, is_scalar = job.width == 1 and isinstance(intercept, float)
    cdef double shift = intercept if is_scalar else 0
    job.vectors = <const double*>address_of(dense)
    job.found_bad_index = &is_faulty if rows.is_unchecked else NULL
    scores = EMPTY(rows.lines.count) if is_scalar else EMPTY((rows.lines.count, job.width))
    cdef double* out = <double*>address_of(scores)
    visit_lines(&rows.lines, &job, 0, rows.lines.count, out)
    for i in range(0 if is_faulty else rows.lines.count * job.width):
        is_faulty |= not fabs(out[i]) < INFINITY    # even a coefficient of 0 passes on NaN and infinity
        out[i] += shift
    if is_faulty:
        return None
    if is_scalar:
        return scores
    scores += intercept
    return scores[:, 0] if job.width == 1 else scores
