# The loss's Hessian on a list of variables, with the intercepts eliminated.
#
# It is A'A - C'C, where a variable's column of A is its packed column times the square root of its
# score's curvature. C couples the classes of a multinomial model, and is absent for two classes. A
# Hessian only steers the step, so float32 will do; gradient, objective and gap stay in float64.

cdef double SINGLE_ROUNDING = 1e-6, DOUBLE_ROUNDING = 1e-13


cdef class Hessian(Workspace):
    """Products are built up in a `state` of `state_size` doubles, one coordinate at a time."""

    cdef Block block
    cdef Loss loss
    cdef Variable* variables    # by score, then slot; slot 0 is an intercept and may not be used in products
    cdef Py_ssize_t size, state_size
    cdef double* diagonal
    cdef double* rounding       # what must be added to the diagonal to outweigh rounding errors
    cdef double product_cost
    cdef int n_parts            # how many threads a product is worth
    cdef double mean_curvature
    cdef double least_curvature     # as a share of the mean, under full caution
    cdef double* roots          # of curvature / mean_curvature; and after them, those that make C

    def __init__(self, Block block, Loss loss):
        self.block, self.loss, self.n_parts = block, loss, 1

    cdef int compute(self) except -1 nogil:
        """Set up the products, `diagonal` and `rounding`."""

    cdef void add(self, double* state, Py_ssize_t a, double amount) noexcept nogil:
        """Move coordinate `a` of the vector that `state` stands for."""

    cdef double read(self, const double* state, Py_ssize_t a) noexcept nogil:
        """Return entry `a` of the Hessian times the vector that `state` stands for."""

    cdef void expect(self, Py_ssize_t a) noexcept nogil:
        """Prepare to read coordinate `a` soon."""

    cdef void merge(self, double* state, const double* other, double factor) noexcept nogil:
        """Add `factor` times the vector of `other` to that of `state`."""

    cdef double curvature(
        self, const double* state, const Py_ssize_t* members, const double* vector, Py_ssize_t count
    ) noexcept nogil:
        """Return v' H v, without reading a column, given v's entries and its state."""

    cdef inline const Column* column(self, Py_ssize_t a) noexcept nogil:
        return self.block.columns + self.variables[a].slot

    cdef inline void clear(self, double* state) noexcept nogil:
        memset(state, 0, self.state_size * sizeof(double))

    cdef int build(self, const Variable* variables, Py_ssize_t size, double caution) except -1 nogil:
        """Become the Hessian at the point that the loss last evaluated.

        `caution`, from 0 at the optimum to 1 far from it, puts a floor under the rows' curvature. Without
        one, steps swing rows with no curvature from one side of the boundary to the other and back.
        """
        self.size = size
        self.reserve(&self.variables, size * sizeof(Variable))
        memcpy(self.variables, variables, size * sizeof(Variable))
        self.reserve(&self.diagonal, 2 * size * sizeof(double))
        self.rounding = self.diagonal + size
        self.take_roots(caution)
        return self.compute()

    cdef int take_roots(self, double caution) except -1 nogil:
        cdef Py_ssize_t i, count = self.loss.size
        self.reserve(&self.roots, (1 if self.loss.shares == NULL else 2) * count * sizeof(double))
        cdef const double* curvature = self.loss.curvature
        cdef double* roots = self.roots
        self.mean_curvature = total(curvature, count) / count
        cdef const double* dual = self.loss.dual
        cdef double relative, inverse = 1 / self.mean_curvature
        cdef double of_slope = 0.25 * caution * (self.loss.shares == NULL), least = self.least_curvature * caution
        for i in range(count):
            relative = max(max(curvature[i], of_slope * fabs(dual[i])) * inverse, least)
            roots[i] = sqrt(relative if relative > 1e-24 else 0.0)  # subnormal floats would be slow
        for i in range(0 if self.loss.shares == NULL else count):
            roots[count + i] = roots[i] * sqrt(self.loss.shares[i] if self.loss.shares[i] > 1e-12 else 0.0)
        return 0

    cdef inline const double* roots_for(self, Py_ssize_t a, bint coupling) noexcept nogil:
        return self.roots + (self.variables[a].score + coupling * self.loss.n_scores) * self.loss.m


cdef inline void scale_entries(
    const Column* column, const double* roots, Py_ssize_t start, Py_ssize_t end, real* out
) noexcept nogil:
    """Compute entries `start` to `end` of a column of A or C, for a column scaled to norm 1."""
    cdef double unit = 1 / column.norm
    cdef const double* values = column.values
    cdef const int32_t* rows = column.rows
    cdef Py_ssize_t i, lane
    if rows == NULL:
        for i in range(start, end):
            out[i - start] = <real>(values[i] * unit * roots[i])
    else:
        i = start
        while i + 8 <= end:
            prefetch(values + i + PREFETCH_ENTRIES)
            prefetch(rows + i + PREFETCH_ENTRIES)
            for lane in range(8):
                out[i + lane - start] = <real>(values[i + lane] * unit * roots[rows[i + lane]])
            i += 8
        while i < end:
            keep_loop_scalar()
            out[i - start] = <real>(values[i] * unit * roots[rows[i]])
            i += 1
