# The dual points that a pass is to check, and how far they are from the last one checked.

cdef double distance_in_norm(const double* a, const double* b, Py_ssize_t count, bint largest_entry) noexcept nogil:
    cdef double[ROW_RUN] changes
    cdef Py_ssize_t i, run, first = 0
    cdef double distance = 0
    while first < count:
        run = min(ROW_RUN, count - first)
        for i in range(run):
            changes[i] = a[first + i] - b[first + i]
        if largest_entry:
            distance = max(distance, largest_size(changes, run))
        else:
            distance += dense_dot(<double*>changes, <double*>changes, run)
        first += run
    if largest_entry:
        return distance
    # Tiny squares underflow.
    return sqrt(distance) if distance > 1e-280 else sqrt(count) * distance_in_norm(a, b, count, True)


cdef class Trail(Workspace):
    cdef Py_ssize_t m, n_scores
    cdef bint one_norms         # whether the columns' norms are, so that distances are largest entries
    cdef list noted             # each point is an array of m values for one score after another
    cdef object checked
    cdef double farthest
    cdef const double** columns

    def __init__(self, dual, bint one_norms):
        (self.m, self.n_scores), self.one_norms = dual.shape, one_norms
        self.noted, self.checked = [], np.ascontiguousarray(dual.T)

    cdef int note(self, const double* dual) except -1:
        cdef Py_ssize_t k, m = self.m
        cdef const double* checked = <const double*>address_of(self.checked)
        for k in range(self.n_scores):
            self.farthest = max(self.farthest, distance_in_norm(dual + k * m, checked + k * m, m, self.one_norms))
        self.noted.append(as_array(dual, m * self.n_scores))
        return 0

    cdef object take(self):
        """Return the noted points side by side, in C order. The last now counts as checked."""
        cdef Py_ssize_t i, k, width = len(self.noted) * self.n_scores
        noted, self.noted, self.farthest = self.noted, [], 0
        self.checked = noted[len(noted) - 1]
        if width == 1:
            return self.checked[:, None]
        self.reserve(&self.columns, width * sizeof(double*))
        for k in range(width):
            self.columns[k] = <const double*>address_of(noted[k // self.n_scores]) + k % self.n_scores * self.m
        duals = np.empty((self.m, width))
        cdef double* out = <double*>address_of(duals)
        for i in range(self.m):
            for k in range(width):
                out[i * width + k] = self.columns[k][i]
        return duals
