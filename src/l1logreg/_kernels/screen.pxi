# The columns outside the working set: which of them could violate optimality, and which do.
#
# A column's pull is how strongly the loss draws its coefficient from 0, and it violates when its pull
# exceeds its l1 penalty. By Hoelder's inequality a pull changes by at most the column's norm times the
# distance that the dual point has moved. Both rules here rest on that, so neither can miss a violator.

cdef struct Candidate:
    Py_ssize_t feature
    double norm
    double l1           # at alpha = 1
    double pull         # when last computed; minus infinity once packed
    double computed_at  # how far the dual point had then travelled


cdef inline void subtract(
    const double* a, Py_ssize_t a_stride, const double* b, Py_ssize_t b_stride, Py_ssize_t count, Unaliased out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = a[i * a_stride] - b[i * b_stride]


cdef inline double largest_size(const double* values, Py_ssize_t count) noexcept nogil:
    cdef uint64_t largest = 0   # sizes are ordered like their bits, and a maximum of integers vectorizes
    cdef Py_ssize_t i
    for i in range(count):
        largest = max(largest, bits_of(fabs(values[i])))
    return from_bits(largest)


cdef class Screen(Workspace):
    cdef Penalty penalty
    cdef Py_ssize_t m, n_scores, size
    cdef bint one_norms
    cdef bint is_plain          # one score and no bounds
    cdef Candidate* candidates
    cdef double* gradient       # n_scores for each candidate
    cdef double* dual           # the dual point of the last check, by rows
    cdef double* changes
    cdef double travelled
    cdef bint has_moved         # in the last check
    cdef Py_ssize_t* listed     # the candidates that the last call picked out
    cdef Py_ssize_t n_listed
    cdef readonly Py_ssize_t n_unpacked

    def __init__(
        self, Penalty penalty, const double[:, ::1] dual, const double[:, :] gradient, const double[:] norms,
        bint one_norms, double reach, double least_alpha, const Py_ssize_t[::1] packed,
    ):
        """Keep the columns, other than the ascending `packed`, that could ever violate at `least_alpha`.

        `gradient` and `norms` are the matrix's survey at `dual`, and `reach` bounds any dual point's norm.
        """
        self.penalty, self.one_norms, self.m, self.n_scores = penalty, one_norms, dual.shape[0], dual.shape[1]
        self.is_plain = self.n_scores == 1 and penalty.lower is None and penalty.upper is None
        cdef Py_ssize_t i, j, n = norms.shape[0], next_packed = 0
        cdef Candidate* candidate
        self.reserve(&self.listed, n * sizeof(Py_ssize_t))
        for j in range(n):
            self.listed[self.n_listed] = j
            self.n_listed += norms[j] * reach > least_alpha * penalty.l1_ratio * penalty.strength(j)
        self.reserve(&self.candidates, self.n_listed * sizeof(Candidate))
        self.reserve(&self.gradient, self.n_listed * self.n_scores * sizeof(double))
        self.reserve(&self.dual, self.m * self.n_scores * sizeof(double))
        memcpy(self.dual, &dual[0, 0], self.m * self.n_scores * sizeof(double))
        for i in range(self.n_listed):
            j = self.listed[i]
            while next_packed < packed.shape[0] and packed[next_packed] < j:
                next_packed += 1
            if next_packed == packed.shape[0] or packed[next_packed] != j:
                candidate = self.candidates + self.size
                candidate.feature, candidate.norm = j, norms[j]
                candidate.l1 = penalty.l1_ratio * penalty.strength(j)
                self.record(self.size, &gradient[j, 0])
                self.size += 1
        self.n_unpacked, self.n_listed = self.size, 0

    cdef inline double pull_of(self, Py_ssize_t feature, const double* gradient) noexcept nogil:
        if self.is_plain:
            return fabs(gradient[0])
        cdef bint may_rise = self.penalty.upper is None or self.penalty.upper[feature] > 0
        cdef bint may_fall = self.penalty.lower is None or self.penalty.lower[feature] < 0
        cdef double pull = 0
        cdef Py_ssize_t k
        for k in range(self.n_scores):
            pull = max(pull, -gradient[k] * may_rise, gradient[k] * may_fall)
        return pull

    cdef inline void record(self, Py_ssize_t c, const double* gradient) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.n_scores):
            keep_loop_scalar()
            self.gradient[c * self.n_scores + k] = gradient[k]
        self.candidates[c].pull = self.pull_of(self.candidates[c].feature, gradient)
        self.candidates[c].computed_at = self.travelled

    cdef object listed_features(self):
        features = np.empty(self.n_listed, np.intp)
        cdef Py_ssize_t* out = <Py_ssize_t*>address_of(features)
        cdef Py_ssize_t i
        for i in range(self.n_listed):
            out[i] = self.candidates[self.listed[i]].feature
        return features

    def suspects(self, const double[:, ::1] duals, double alpha):
        """Return the features that may violate at `alpha`, at any of several dual points set side by side.

        Their products with `duals` must go to `update` next.
        """
        cdef Py_ssize_t i, c, k, width = duals.shape[1]
        cdef double distance, farthest = 0
        cdef Candidate* candidate
        cdef const double* new
        cdef const double* old
        self.reserve(&self.changes, self.m * sizeof(double))
        for k in range(width):
            new, old = &duals[0, k], self.dual + k % self.n_scores
            if width == 1:
                subtract(new, 1, old, 1, self.m, self.changes)
            else:
                subtract(new, width, old, self.n_scores, self.m, self.changes)
            distance = largest_size(self.changes, self.m)
            if distance > 1e-140 and not self.one_norms:
                distance = sqrt(dense_dot(self.changes, self.changes, self.m))
            elif not self.one_norms:    # squares would underflow
                distance *= sqrt(self.m)
            farthest = max(farthest, distance)
        if width == self.n_scores:
            memcpy(self.dual, &duals[0, 0], self.m * width * sizeof(double))
        for i in range(0 if width == self.n_scores else self.m):
            for k in range(self.n_scores):
                self.dual[i * self.n_scores + k] = duals[i, width - self.n_scores + k]
        self.has_moved = self.travelled + farthest > self.travelled
        self.travelled += farthest
        self.n_listed = 0
        for c in range(self.size):
            candidate, self.listed[self.n_listed] = self.candidates + c, c
            distance = self.travelled - candidate.computed_at
            self.n_listed += (distance > 0) & (candidate.pull + candidate.norm * distance > alpha * candidate.l1)
        return self.listed_features()

    def update(self, const double[:, ::1] products):
        """Learn the suspects' gradients; return, for each dual point, the least alpha at which none violates."""
        cdef Py_ssize_t i, point, n_points = products.shape[1] // self.n_scores
        cdef Candidate* candidate
        cdef double pull
        alphas = np.zeros(n_points)
        cdef double* least = <double*>address_of(alphas)
        for i in range(self.n_listed):
            candidate = self.candidates + self.listed[i]
            self.record(self.listed[i], &products[i, (n_points - 1) * self.n_scores])
            for point in range(n_points):
                pull = candidate.pull
                if point < n_points - 1:
                    pull = self.pull_of(candidate.feature, &products[i, point * self.n_scores])
                if pull > least[point] * candidate.l1:
                    least[point] = pull / candidate.l1
        for i in range(0 if self.has_moved else self.size):     # pulls that were already exact are no suspects
            if self.candidates[i].pull > least[0] * self.candidates[i].l1:
                alphas[:] = self.candidates[i].pull / self.candidates[i].l1
        return alphas

    def list_violators(self, double alpha):
        """Pick out the columns whose last known pull violates at `alpha`; return their number."""
        cdef Py_ssize_t c, count = 0
        for c in range(self.size):
            self.listed[count] = c
            count += self.candidates[c].pull > alpha * self.candidates[c].l1
        self.n_listed = count
        return count

    def take_worst(self, Py_ssize_t limit):
        """Hand over the `limit` worst of the listed violators, and any that tie with them."""
        cdef Py_ssize_t i, n_kept = 0
        cdef Candidate* candidate
        cdef double threshold = -INFINITY
        cdef double* ratios
        if self.n_listed > limit:
            ranked = np.empty(self.n_listed)
            ratios = <double*>address_of(ranked)
            for i in range(self.n_listed):
                ratios[i] = self.candidates[self.listed[i]].pull / self.candidates[self.listed[i]].l1
            ranked.partition(self.n_listed - limit)
            threshold = ratios[self.n_listed - limit]
        for i in range(self.n_listed):
            candidate = self.candidates + self.listed[i]
            if candidate.pull / candidate.l1 >= threshold:
                candidate.pull, self.listed[n_kept] = -INFINITY, self.listed[i]
                n_kept += 1
        self.n_listed = n_kept
        self.n_unpacked -= n_kept
        features = self.listed_features()
        self.n_listed = 0
        return features
