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


cdef class Screen(Workspace):
    cdef Penalty penalty
    cdef Trail trail
    cdef Py_ssize_t n_scores, size
    cdef bint is_plain          # one score and no bounds
    cdef Candidate* candidates
    cdef double* gradient       # n_scores for each candidate, unless the problem is plain
    cdef double travelled
    cdef bint has_moved         # in the last check
    cdef Py_ssize_t* listed     # the candidates that the last call picked out
    cdef Py_ssize_t n_listed
    cdef Py_ssize_t worst       # the place in `listed` of the worst violator
    cdef Py_ssize_t* watched    # every candidate that violates at `watch`, which spares a look at them all
    cdef Py_ssize_t n_watched
    cdef double watch
    cdef readonly Py_ssize_t n_unpacked

    def __init__(
        self, Penalty penalty, dual, const double[:, :] gradient, const double[:] norms,
        bint one_norms, double reach, double least_alpha, const Py_ssize_t[::1] packed,
    ):
        """Keep the columns, other than the ascending `packed`, that could ever violate at `least_alpha`.

        `gradient` and `norms` are the matrix's survey at `dual`, and `reach` bounds any dual point's norm.
        """
        self.penalty, self.trail, self.n_scores = penalty, Trail(dual, one_norms), dual.shape[1]
        self.is_plain = self.n_scores == 1 and penalty.lower is None and penalty.upper is None
        cdef Py_ssize_t i, j, n = norms.shape[0], next_packed = 0
        cdef Candidate* candidate
        self.reserve(&self.listed, n * sizeof(Py_ssize_t))
        cdef Py_ssize_t* listed = self.listed
        cdef Py_ssize_t count = 0
        cdef double least_l1 = least_alpha * penalty.l1_ratio
        cdef bint is_uniform = penalty.factors is None and penalty.scales is None
        for j in range(n):
            listed[count] = j
            count += norms[j] * reach > (least_l1 if is_uniform else least_l1 * penalty.strength(j))
        self.n_listed = count
        self.reserve(&self.candidates, self.n_listed * sizeof(Candidate))
        self.reserve(&self.gradient, (not self.is_plain) * self.n_listed * self.n_scores * sizeof(double))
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
        self.reserve(&self.watched, self.size * sizeof(Py_ssize_t))
        self.n_unpacked, self.n_listed, self.watch = self.size, 0, INFINITY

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

    cdef inline double record(self, Py_ssize_t c, const double* gradient) noexcept nogil:
        """Note a candidate's gradient, and return its pull."""
        cdef Py_ssize_t k
        cdef double pull = self.pull_of(self.candidates[c].feature, gradient)
        for k in range(0 if self.is_plain else self.n_scores):
            keep_loop_scalar()
            self.gradient[c * self.n_scores + k] = gradient[k]
        self.candidates[c].pull, self.candidates[c].computed_at = pull, self.travelled
        return pull

    cdef inline double gradient_of(self, Py_ssize_t c, Py_ssize_t k) noexcept nogil:
        """A plain problem is symmetric, so there the pull will do."""
        return self.candidates[c].pull if self.is_plain else self.gradient[c * self.n_scores + k]

    cdef object listed_features(self):
        features = np.empty(self.n_listed, np.intp)
        cdef Py_ssize_t* out = <Py_ssize_t*>address_of(features)
        cdef Py_ssize_t i
        for i in range(self.n_listed):
            out[i] = self.candidates[self.listed[i]].feature
        return features

    def note(self, Loss loss):
        """Have the next pass check the loss's dual point, with any others noted since the last."""
        self.trail.note(loss.dual)

    def suspects(self, double alpha):
        """Return the noted dual points side by side, and the features that may violate at `alpha` at any of them.

        The features' products with those points must go to `update` next.
        """
        cdef Py_ssize_t c
        cdef double distance
        cdef Candidate* candidate
        self.has_moved = self.travelled + self.trail.farthest > self.travelled
        self.travelled += self.trail.farthest
        self.watch = alpha if self.has_moved else INFINITY
        features = np.empty(self.size, np.intp)
        cdef Py_ssize_t* features_out = <Py_ssize_t*>address_of(features)
        cdef Py_ssize_t* listed = self.listed
        cdef Py_ssize_t count = 0
        cdef double travelled = self.travelled
        candidate = self.candidates
        for c in range(self.size):
            listed[count], features_out[count] = c, candidate.feature
            distance = travelled - candidate.computed_at
            count += (distance > 0) & (candidate.pull + candidate.norm * distance > alpha * candidate.l1)
            candidate += 1
        self.n_listed = count
        return self.trail.take(), features[:count]

    def update(self, const double[:, ::1] products):
        """Learn the suspects' gradients; return, for each dual point, the least alpha at which none violates."""
        cdef Py_ssize_t i, point, n_points = products.shape[1] // self.n_scores
        cdef Candidate* candidate
        cdef double pull
        alphas = np.zeros(n_points)
        cdef double* least = <double*>address_of(alphas)
        cdef Py_ssize_t c, n_watched = 0, width = products.shape[1], n_scores = self.n_scores
        cdef const double* row = &products[0, 0] if self.n_listed else NULL
        cdef double watch = self.watch, last_least = 0
        for i in range(self.n_listed):
            c = self.watched[n_watched] = self.listed[i]
            candidate = self.candidates + c
            pull = self.record(c, row + width - n_scores)
            n_watched += pull > watch * candidate.l1
            if pull > last_least * candidate.l1:
                last_least = pull / candidate.l1
            for point in range(n_points - 1):
                pull = self.pull_of(candidate.feature, row + point * n_scores)
                if pull > least[point] * candidate.l1:
                    least[point] = pull / candidate.l1
            row += width
        least[n_points - 1], self.n_watched = last_least, n_watched
        for i in range(0 if self.has_moved else self.size):     # pulls that were already exact are no suspects
            if self.candidates[i].pull > last_least * self.candidates[i].l1:
                last_least = self.candidates[i].pull / self.candidates[i].l1
        for point in range(0 if self.has_moved else n_points):
            least[point] = last_least
        return alphas

    cdef void start_watching(self, double alpha) noexcept nogil:
        cdef Py_ssize_t c, count = 0
        cdef Py_ssize_t* watched = self.watched
        for c in range(self.size):
            watched[count] = c
            count += self.candidates[c].pull > alpha * self.candidates[c].l1
        self.n_watched, self.watch = count, alpha

    def list_violators(self, double alpha):
        """Pick out the columns whose last known pull violates at `alpha`; return their number."""
        cdef Py_ssize_t i, c, count = 0
        if alpha < self.watch:
            self.start_watching(alpha)
        cdef const Candidate* candidates = self.candidates
        cdef Py_ssize_t* listed = self.listed
        cdef double worst = 0
        for i in range(self.n_watched):
            c = listed[count] = self.watched[i]
            if candidates[c].pull > worst * candidates[c].l1 and candidates[c].pull > alpha * candidates[c].l1:
                worst, self.worst = candidates[c].pull / candidates[c].l1, count
            count += candidates[c].pull > alpha * candidates[c].l1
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
