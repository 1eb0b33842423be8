# A working set whose columns stay where the data is, since they are too large for this process.
#
# The block then keeps all that it knows of its columns but their entries. Its gradient, its products and
# its Gram matrix each become a pass, made by `logistic/remote_columns.py`. Everything else is unchanged.

cdef int copy_into(double* out, values) except -1:
    contiguous = np.ascontiguousarray(values, np.float64)
    memcpy(out, address_of(contiguous), <size_t>contiguous.nbytes)
    return 0


cdef int let_columns_go(Block block, make_remote, double pass_cost) except -1:
    """Drop the packed entries, and turn to `make_remote(feature of each slot, shift of each slot)`."""
    cdef Py_ssize_t slot
    features, shifts = np.full(block.size, -1, np.intp), np.empty(block.size)
    features[block.slots] = block.features
    for slot in range(block.size):
        shifts[slot] = block.columns[slot].shift
    block.remote, block.cost = make_remote(features, shifts), pass_cost
    block.packer, block.sources = None, None
    return 0


cdef int add_remotely(Block block, features) except -1:
    cdef const Py_ssize_t[::1] numbers = features
    cdef const double[::1] shifts, norms
    cdef Py_ssize_t i, first_new = block.size
    cdef double cost = block.cost
    cdef Column* column
    shifts, norms = block.remote.add(features)
    block.make_room(numbers.shape[0])
    for i in range(numbers.shape[0]):
        column = block.columns + block.size
        column.values, column.rows, column.count = NULL, NULL, block.m if norms[i] > 0 else 0
        column.shift, column.norm, column.copies = shifts[i], norms[i], 1
        column.unit_term = block.penalty.term(numbers[i])
        block.settle(block.size)
        block.size += 1
    block.cost = cost   # a pass is a pass, however many columns it serves
    return block.register(features, np.arange(first_new, block.size))


cdef int correlate_remotely(Block block, const double* dual, Py_ssize_t first_slot) except -1 with gil:
    if first_slot < block.size:
        by_row = np.ascontiguousarray(as_array(dual, block.n_scores * block.m).reshape(-1, block.m).T)
        copy_into(block.gradient + first_slot * block.n_scores, block.remote.correlate(by_row, first_slot))
    return 0


cdef int multiply_remotely(
    Block block, const Variable* variables, const double* factors, Py_ssize_t count, double* scores_out
) except -1 with gil:
    cdef double[:, ::1] table = np.zeros((block.size, block.n_scores))
    cdef Py_ssize_t a
    for a in range(count):
        table[variables[a].slot, variables[a].score] = factors[a]
    return copy_into(scores_out, block.remote.multiply(np.asarray(table)).T)


cdef int sum_gram_remotely(GramHessian gram) except -1 with gil:
    """Fill the matrix, before any elimination."""
    cdef Py_ssize_t a, n_factors = 1 if gram.loss.shares == NULL else 2
    slots, scores = np.empty((2, gram.size), np.intp)
    for a in range(gram.size):
        slots[a], scores[a] = gram.variables[a].slot, gram.variables[a].score
    roots = as_array(gram.sample.roots, n_factors * gram.loss.size).reshape(n_factors, -1, gram.loss.m)
    summed = gram.sample.mean_curvature * gram.block.remote.gram(slots, scores, roots.transpose(2, 0, 1))
    for a in range(gram.size):
        copy_into(gram.matrix + a * gram.stride, summed[a])
    return 0
