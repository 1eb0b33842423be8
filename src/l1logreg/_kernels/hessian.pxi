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
    cdef RowSample sample
    cdef Variable* variables    # by score, then slot; slot 0 is an intercept and may not be used in products
    cdef Py_ssize_t size, state_size
    cdef double* diagonal
    cdef double* rounding       # what must be added to the diagonal to outweigh rounding errors
    cdef double product_cost
    cdef int n_adders, n_readers    # how many threads the two halves of a product are worth
    cdef double least_curvature     # as a share of the mean, under full caution

    def __init__(self, Block block, RowSample sample):
        self.block, self.sample, self.loss, self.n_readers = block, sample, sample.loss, 1

    cdef int compute(self) except -1 nogil:
        """Set up the products, `diagonal` and `rounding`."""

    cdef void add(self, double* state, Py_ssize_t a, double amount) noexcept nogil:
        """Move coordinate `a` of the vector that `state` stands for."""

    cdef double read(self, const double* state, Py_ssize_t a) noexcept nogil:
        """Return entry `a` of the Hessian times the vector that `state` stands for."""

    cdef void expect(self, Py_ssize_t a) noexcept nogil:
        """Prepare to read coordinate `a` soon."""

    cdef double cost_of(self, Py_ssize_t a) noexcept nogil:
        """Return the relative cost of moving or reading coordinate `a`."""
        return 1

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
        """Become the Hessian at the point that the loss last evaluated, on the rows that `sample` has planned."""
        self.size = size
        self.reserve(&self.variables, size * sizeof(Variable))
        memcpy(self.variables, variables, size * sizeof(Variable))
        self.reserve(&self.diagonal, 2 * size * sizeof(double))
        self.rounding = self.diagonal + size
        self.sample.draw(caution, self.least_curvature)
        return self.compute()

    cdef void share_out(
        self, const Py_ssize_t* members, Py_ssize_t count, int n_parts, Py_ssize_t* bounds_out
    ) noexcept nogil:
        """Cut a list of coordinates into runs of equal cost. Threads that keep to theirs keep them in cache."""
        cdef Py_ssize_t i, part
        cdef double total = 0, so_far = 0
        for i in range(count if n_parts > 1 else 0):
            total += self.cost_of(members[i])
        i = 0
        for part in range(n_parts):
            while i < count and so_far * n_parts < total * part:
                so_far += self.cost_of(members[i])
                i += 1
            bounds_out[part] = i
        bounds_out[n_parts] = count

    cdef bint covers(self, const Variable* variables, Py_ssize_t size) noexcept nogil:
        """Whether every one of the variables, in the usual order, is among this Hessian's."""
        cdef Py_ssize_t a, found = 0
        for a in range(self.size):
            if found < size and memcmp(self.variables + a, variables + found, sizeof(Variable)) == 0:
                found += 1
        return found == size

    cdef inline const double* roots_for(self, Py_ssize_t a, bint coupling) noexcept nogil:
        return self.sample.roots + (self.variables[a].score + coupling * self.loss.n_scores) * self.sample.n_rows
