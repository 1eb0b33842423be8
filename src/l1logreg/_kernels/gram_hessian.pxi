# The Hessian as an explicit matrix, for few variables. It is dear to form, so it serves several steps.

from libc.stdlib cimport qsort

cdef enum:
    # A Cholesky factorization cannot be interrupted; at this size it takes a fraction of a second.
    MOST_GRAM_VARIABLES = 3000
    TILES_BETWEEN_FLUSHES = 16  # float32 sums are moved into float64 this often


# In these costs, `share` is that of the rows in the sample.

cdef inline double dense_tiles_cost(Block block, Py_ssize_t size, double share) noexcept nogil:
    cdef double an_entry = 0.25 + share * (0.5 + size / (10.0 * FLOAT_LANES + 30))
    return <double>block.m * size * an_entry * (1 if block.n_scores == 1 else 1.5)


cdef inline double sparse_tiles_cost(
    Block block, const Variable* variables, Py_ssize_t size, double share
) noexcept nogil:
    cdef Py_ssize_t a
    cdef double n_entries = 0, n_vectors = <double>size / FLOAT_LANES
    if block.n_scores > 1:
        return INFINITY
    for a in range(size):
        n_entries += block.columns[variables[a].slot].count
    return n_entries * (0.4 + share * (0.6 + 0.13 * n_vectors)) + share * block.m * n_vectors * (0.5 + size / 200.0)


cdef double gram_cost(Block block, const Variable* variables, Py_ssize_t size, double share) noexcept nogil:
    cdef double tiles = min(dense_tiles_cost(block, size, share), sparse_tiles_cost(block, variables, size, share))
    return tiles + 2.0 * size * size


cdef inline double gram_product_cost(Py_ssize_t size) noexcept nogil:
    return size * (10 + size * (0.07 if size < 350 else 0.13))


cdef int longest_first(const void* a, const void* b) noexcept nogil:
    cdef const Strand* left = <const Strand*>a
    cdef const Strand* right = <const Strand*>b
    if left.column.count != right.column.count:
        return 1 if left.column.count < right.column.count else -1
    return 1 if left.variable > right.variable else -1


cdef void add_share_of_rows(void* gram, Share share) noexcept nogil:
    (<GramHessian>gram).add_rows(share)


cdef void update_share_of_rows(void* gram, Share share) noexcept nogil:
    (<GramHessian>gram).update_rows(share)


cdef class GramHessian(Hessian):
    """A state is the product itself."""

    cdef bint precise           # float64 throughout, for problems too ill-conditioned for float32
    cdef double cost            # of forming it
    cdef double* matrix
    cdef Py_ssize_t stride, height
    cdef bint sparse_tiles
    cdef Strand* strands        # a list for each thread
    cdef double* scratch
    cdef const double* vector   # of the update that the threads are making
    cdef double factor
    cdef char* tiles
    cdef char* sums
    cdef Py_ssize_t tile_bytes, sums_bytes  # for each thread

    cdef int compute(self) except -1 nogil:
        cdef Py_ssize_t a, size = self.size
        self.product_cost = gram_product_cost(size)
        self.n_adders = self.block.threads_for_cost(self.product_cost)
        self.stride = self.state_size = (size + FLOAT_LANES - 1) // FLOAT_LANES * FLOAT_LANES
        self.reserve(&self.matrix, size * self.stride * sizeof(double))
        self.reserve(&self.scratch, self.stride * sizeof(double))
        memset(self.matrix, 0, size * self.stride * sizeof(double))
        self.sample.leave_out_own_class()
        if self.block.remote is None:
            self.sum_tiles()
        elif size > 0:
            self.cost = self.block.cost
            sum_gram_remotely(self)
        for a in range(size):
            self.diagonal[a] = max(self.matrix[a * self.stride + a], 0.0)
            self.rounding[a] = (DOUBLE_ROUNDING if self.precise else SINGLE_ROUNDING) * self.diagonal[a]
        return self.eliminate_intercepts()

    cdef int sum_tiles(self) except -1 nogil:
        cdef Py_ssize_t part, wave, size = self.size, m = self.sample.n_rows
        cdef double share = <double>m / self.loss.m
        cdef Py_ssize_t item = sizeof(double) if self.precise else sizeof(float)
        if size == 0:
            return 0
        self.cost = gram_cost(self.block, self.variables, size, share)
        self.sparse_tiles = not self.precise and (
            sparse_tiles_cost(self.block, self.variables, size, share) < dense_tiles_cost(self.block, size, share)
        )
        self.height = min(max(TILE_BYTES // (item * self.stride), 192), MOST_TILE_ROWS - 32, m) // 32 * 32 + 16
        cdef int n_parts = self.block.threads_for_cost(self.cost / 2)
        self.tile_bytes, self.sums_bytes = self.height * self.stride * item, size * self.stride * item
        self.reserve(&self.tiles, n_parts * self.tile_bytes)
        self.reserve(&self.sums, n_parts * self.sums_bytes)
        self.lay_out_strands(n_parts)
        cdef Py_ssize_t n_waves = 1 + <Py_ssize_t>max(
            <double>m / (n_parts * self.height * TILES_BETWEEN_FLUSHES), self.cost / (2.0 * ENTRIES_BETWEEN_POLLS)
        )
        for wave in range(n_waves):
            poll_interrupt(&self.next_poll)
            run_wave(add_share_of_rows, <void*>self, wave, n_waves, n_parts, n_parts)
            for part in range(n_parts):
                if self.precise:
                    flush_sums(<double*>(self.sums + part * self.sums_bytes), size, self.stride, self.matrix)
                else:
                    flush_sums(<float*>(self.sums + part * self.sums_bytes), size, self.stride, self.matrix)
        return self.unfold()

    cdef int lay_out_strands(self, int n_parts) except -1 nogil:
        cdef Py_ssize_t a, part, first_row, size = self.size
        cdef Strand* strand
        self.reserve(&self.strands, n_parts * size * sizeof(Strand))
        for a in range(size):
            strand = self.strands + a
            strand.column, strand.roots = self.column(a), self.roots_for(a, False)
            strand.variable, strand.next_entry = a, 0
        if self.sparse_tiles:
            qsort(self.strands, size, sizeof(Strand), longest_first)
        for part in range(1, n_parts):
            first_row = self.sample.row(share_start(self.sample.n_rows, part, n_parts))
            for a in range(size):
                strand = self.strands + part * size + a
                strand[0] = self.strands[a]
                strand.next_entry = first_at_or_after(strand.column.rows, strand.column.count, first_row)
        return 0

    cdef void add_rows(self, Share share) noexcept nogil:
        cdef Strand* strands = self.strands + share.part * self.size
        cdef char* tile = self.tiles + share.part * self.tile_bytes
        cdef char* sums = self.sums + share.part * self.sums_bytes
        cdef Py_ssize_t n_rows, row = piece_start(self.sample.n_rows, share), end = piece_end(self.sample.n_rows, share)
        memset(sums, 0, self.sums_bytes)
        while row < end:
            n_rows = min(self.height, end - row)
            if self.sparse_tiles:
                add_sparse_tile(self.sample, strands, self.size, row, n_rows, <float*>tile, <float*>sums, self.stride)
            elif self.precise:
                add_dense_rows(self, strands, row, n_rows, <double*>tile, <double*>sums)
            else:
                add_dense_rows(self, strands, row, n_rows, <float*>tile, <float*>sums)
            row += n_rows

    cdef int unfold(self) except -1 nogil:
        """Turn the strands' lower triangle into the whole matrix, in the variables' order and units."""
        cdef Py_ssize_t a, b, size = self.size, stride = self.stride
        cdef double* norms = self.diagonal
        cdef double* row
        cdef double scale
        self.reserve(&self.sums, size * stride * sizeof(double))
        cdef double* triangle = <double*>self.sums
        memcpy(triangle, self.matrix, size * stride * sizeof(double))
        for a in range(size):
            norms[a] = self.strands[a].column.norm
        for a in range(size):
            row, scale = self.matrix + self.strands[a].variable * stride, self.sample.mean_curvature * norms[a]
            for b in range(a):
                row[self.strands[b].variable] = scale * norms[b] * triangle[a * stride + b]
            for b in range(a, size):
                row[self.strands[b].variable] = scale * norms[b] * triangle[b * stride + a]
        return 0

    cdef void add(self, double* state, Py_ssize_t a, double amount) noexcept nogil:
        add_line(self.matrix + a * self.stride, DENSE, self.stride, amount, state)

    cdef double read(self, const double* state, Py_ssize_t a) noexcept nogil:
        return state[a]

    cdef void merge(self, double* state, const double* other, double factor) noexcept nogil:
        add_line(other, DENSE, self.stride, factor, state)

    cdef double curvature(
        self, const double* state, const Py_ssize_t* members, const double* vector, Py_ssize_t count
    ) noexcept nogil:
        return dot(vector, <const int64_t*>members, count, state)

    cdef void update(self, const double* vector, double factor) noexcept nogil:
        """Add `factor` times the outer product of `vector`."""
        self.vector, self.factor = vector, factor
        run_wave(update_share_of_rows, <void*>self, 0, 1, self.n_adders, self.n_adders)

    cdef void update_rows(self, Share share) noexcept nogil:
        cdef Py_ssize_t a
        for a in range(piece_start(self.size, share), piece_end(self.size, share)):
            add_line(self.vector, DENSE, self.size, self.factor * self.vector[a], self.matrix + a * self.stride)
            self.diagonal[a] = max(self.matrix[a * self.stride + a], 0.0)

    cdef int eliminate_intercepts(self) except -1 nogil:
        """Take the Schur complement, so that the intercepts follow every move at their best values."""
        cdef Py_ssize_t a
        for a in range(self.size):
            if self.variables[a].slot == 0 and self.diagonal[a] > self.rounding[a]:
                poll_interrupt(&self.next_poll)
                memcpy(self.scratch, self.matrix + a * self.stride, self.size * sizeof(double))
                self.update(self.scratch, -1 / self.diagonal[a])
        return 0

    cdef void learn_secant(self, const double* moves, const double* gradient_changes) noexcept nogil:
        """Apply the BFGS update, which makes the matrix right along the step just taken."""
        cdef double* predicted = self.scratch
        cdef Py_ssize_t a
        self.clear(predicted)
        for a in range(self.size):
            if moves[a] != 0:
                self.add(predicted, a, moves[a])
        cdef double expected = dense_dot(predicted, moves, self.size)
        cdef double observed = dense_dot(gradient_changes, moves, self.size), noise = 0
        for a in range(self.size):
            noise += self.rounding[a] * moves[a] * moves[a]
        if expected > 10 * noise and 0.1 * expected < observed < 10 * expected:
            self.update(gradient_changes, 1 / observed)
            self.update(predicted, -1 / expected)


cdef void add_dense_rows(
    GramHessian gram, Strand* strands, Py_ssize_t row, Py_ssize_t n_rows, real* tile, real* sums
) noexcept nogil:
    """Add a block within each score, and with many classes subtract the blocks between them."""
    cdef Py_ssize_t first, last, size = gram.size, height = gram.height, stride = gram.stride
    cdef int between
    for between in range(gram.loss.shares != NULL, -1, -1):
        fill_dense_tile(
            gram.sample, strands, size, between * gram.sample.n_rows * gram.loss.n_scores, row, n_rows, height,
            not between, tile,
        )
        first = 0
        for last in range(1, size + 1):
            if last < size and gram.variables[last].score == gram.variables[first].score:
                continue
            if not between:
                add_dense_tile(tile + first * height, last - first, n_rows, height, sums + first * (stride + 1), stride)
            elif first > 0:
                subtract_cross_products(tile, first, last, n_rows, height, sums, stride)
            first = last


cdef inline void flush_sums(const real* sums, Py_ssize_t size, Py_ssize_t stride, double* triangle) noexcept nogil:
    cdef Py_ssize_t a
    for a in range(size):
        add_line(sums + a * stride, DENSE, a + 1, <double>1, triangle + a * stride)
