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
    cdef double* noted          # each point's m values for one score after another
    cdef double* checked
    cdef Py_ssize_t n_noted
    cdef double farthest

    def __init__(self, const double[:, ::1] dual, bint one_norms):
        self.m, self.n_scores, self.one_norms = dual.shape[0], dual.shape[1], one_norms
        self.reserve(&self.checked, self.m * self.n_scores * sizeof(double))
        transpose(&dual[0, 0], self.m, self.n_scores, self.checked)

    cdef int note(self, const double* dual) except -1 nogil:
        cdef Py_ssize_t k, m = self.m, size = self.m * self.n_scores
        self.reserve(&self.noted, (self.n_noted + 1) * size * sizeof(double), True)
        memcpy(self.noted + self.n_noted * size, dual, size * sizeof(double))
        for k in range(self.n_scores):
            self.farthest = max(self.farthest, distance_in_norm(dual + k * m, self.checked + k * m, m, self.one_norms))
        self.n_noted += 1
        return 0

    cdef object take(self):
        """Return the noted points side by side, in a new C-ordered array. The last now counts as checked."""
        cdef Py_ssize_t size = self.m * self.n_scores
        duals = np.empty((self.m, self.n_noted * self.n_scores))
        transpose(self.noted, self.n_noted * self.n_scores, self.m, <double*>address_of(duals))
        memcpy(self.checked, self.noted + (self.n_noted - 1) * size, size * sizeof(double))
        self.n_noted, self.farthest = 0, 0
        return duals
