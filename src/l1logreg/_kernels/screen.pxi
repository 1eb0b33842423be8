# The columns outside the working set: which of them could violate optimality, and which do.
#
# A column's pull is how strongly the loss draws its coefficient from 0, and it violates when its pull
# exceeds its l1 penalty. By Hoelder's inequality a pull changes by at most the column's norm times the
# distance that the dual point has moved. Both rules here rest on that, so neither can miss a violator.

from libc.string cimport memmove

cdef struct Candidate:
    Py_ssize_t feature
    double norm
    double l1           # at alpha = 1
    double pull         # when last computed; minus infinity once packed
    double computed_at  # how far the dual point had then travelled


cdef enum:
    ENTRIES_A_CANDIDATE = 8     # a look at a candidate costs about as much as so many matrix entries


cdef void find_share_of_suspects(void* screen, Share share) noexcept nogil:
    (<Screen>screen).find_suspects(share)


cdef void learn_share_of_pulls(void* screen, Share share) noexcept nogil:
    (<Screen>screen).learn_pulls(share)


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

    # For the threads. Each part lists what it finds from the start of its own share.
    cdef int n_threads
    cdef Py_ssize_t* n_found    # by each part
    cdef double alpha
    cdef Py_ssize_t* features_out
    cdef const double* products
    cdef Py_ssize_t n_points
    cdef double* alphas_out     # n_points for each part

    def __init__(
        self, Penalty penalty, dual, const double[:, :] gradient, const double[:] norms,
        bint one_norms, double reach, double least_alpha, const Py_ssize_t[::1] packed, int n_threads,
    ):
        """Keep the columns, other than the ascending `packed`, that could ever violate at `least_alpha`.

        `gradient` and `norms` are the matrix's survey at `dual`, and `reach` bounds any dual point's norm.
        """
        self.penalty, self.trail, self.n_scores = penalty, Trail(dual, one_norms), dual.shape[1]
        self.is_plain = self.n_scores == 1 and penalty.lower is None and penalty.upper is None
        cdef Py_ssize_t i, j, n = norms.shape[0], next_packed = 0
        cdef Candidate* candidate
        self.reserve(&self.listed, n * sizeof(Py_ssize_t))
        self.reserve(&self.n_found, n_threads * sizeof(Py_ssize_t))
        self.n_threads = n_threads
        cdef double least_l1 = least_alpha * penalty.l1_ratio
        cdef uint64_t bits
        for i in range(0, n, 64):
            bits = 0
            for j in range(i, min(i + 64, n)):
                bits |= <uint64_t>(norms[j] * reach > least_l1 * penalty.strength(j)) << (j - i)
            self.n_listed += list_bits(bits, i, self.listed + self.n_listed)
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
        cdef int n_parts = threads_for(ENTRIES_A_CANDIDATE * self.size, self.n_threads)
        self.has_moved = self.travelled + self.trail.farthest > self.travelled
        self.travelled += self.trail.farthest
        self.watch = alpha if self.has_moved else INFINITY
        features = np.empty(self.size, np.intp)
        self.alpha, self.features_out = alpha, <Py_ssize_t*>address_of(features)
        run_wave(find_share_of_suspects, <void*>self, 0, 1, n_parts, n_parts)
        self.close_up(self.features_out, self.size, n_parts)
        self.n_listed = self.close_up(self.listed, self.size, n_parts)
        return self.trail.take(), features[:self.n_listed]

    cdef void find_suspects(self, Share share) noexcept nogil:
        cdef Py_ssize_t i, c, first = piece_start(self.size, share), last = piece_end(self.size, share), end = first
        cdef const Candidate* candidates = self.candidates
        cdef Py_ssize_t* listed = self.listed
        cdef Py_ssize_t* features = self.features_out
        cdef double distance, travelled = self.travelled, alpha = self.alpha
        cdef uint64_t bits
        for i in range(first, last, 64):
            bits = 0
            for c in range(i, min(i + 64, last)):
                prefetch(candidates + c + 128)
                distance = travelled - candidates[c].computed_at
                bits |= <uint64_t>(
                    (distance > 0) & (candidates[c].pull + candidates[c].norm * distance > alpha * candidates[c].l1)
                ) << (c - i)
            while bits:
                c, bits = i + lowest_bit(bits), bits & (bits - 1)
                listed[end], features[end] = c, candidates[c].feature
                end += 1
        self.n_found[share.part] = end - first

    cdef Py_ssize_t close_up(self, Py_ssize_t* found, Py_ssize_t n_searched, int n_parts) noexcept nogil:
        """Join the parts' lists, and return the length."""
        cdef Py_ssize_t part, count = self.n_found[0]
        for part in range(1, n_parts):
            memmove(found + count, found + share_start(n_searched, part, n_parts), self.n_found[part] * sizeof(count))
            count += self.n_found[part]
        return count

    def update(self, const double[:, ::1] products):
        """Learn the suspects' gradients; return, for each dual point, the least alpha at which none violates."""
        cdef int n_parts = threads_for(ENTRIES_A_CANDIDATE * self.n_listed, self.n_threads)
        self.products, self.n_points = &products[0, 0] if self.n_listed else NULL, products.shape[1] // self.n_scores
        alphas = np.zeros((n_parts, self.n_points))
        self.alphas_out = <double*>address_of(alphas)
        run_wave(learn_share_of_pulls, <void*>self, 0, 1, n_parts, n_parts)
        self.n_watched = self.close_up(self.watched, self.n_listed, n_parts)
        if self.has_moved:
            return alphas.max(axis=0) if n_parts > 1 else alphas[0]
        cdef Py_ssize_t c
        cdef double least = 0
        for c in range(self.size):  # pulls that were already exact are no suspects
            if self.candidates[c].pull > least * self.candidates[c].l1:
                least = self.candidates[c].pull / self.candidates[c].l1
        return np.full(self.n_points, least)

    cdef void learn_pulls(self, Share share) noexcept nogil:
        cdef Py_ssize_t first = piece_start(self.n_listed, share), last = piece_end(self.n_listed, share), end = first
        cdef Py_ssize_t i, point, n_points = self.n_points, n_scores = self.n_scores
        cdef double* least = self.alphas_out + share.part * n_points
        cdef double pull, watch = self.watch, last_least = 0
        cdef const Candidate* candidate
        cdef const double* row
        for i in range(first, last):
            prefetch(self.candidates + self.listed[min(i + 24, last - 1)])
            candidate, row = self.candidates + self.listed[i], self.products + i * n_points * n_scores
            pull = self.record(self.listed[i], row + (n_points - 1) * n_scores)
            if pull > watch * candidate.l1:
                self.watched[end] = self.listed[i]
                end += 1
            if pull > last_least * candidate.l1:
                last_least = pull / candidate.l1
            for point in range(n_points - 1):
                pull = self.pull_of(candidate.feature, row + point * n_scores)
                if pull > least[point] * candidate.l1:
                    least[point] = pull / candidate.l1
        least[n_points - 1], self.n_found[share.part] = last_least, end - first

    cdef void start_watching(self, double alpha) noexcept nogil:
        cdef Py_ssize_t i, c
        cdef uint64_t bits
        self.n_watched, self.watch = 0, alpha
        for i in range(0, self.size, 64):
            bits = 0
            for c in range(i, min(i + 64, self.size)):
                bits |= <uint64_t>(self.candidates[c].pull > alpha * self.candidates[c].l1) << (c - i)
            self.n_watched += list_bits(bits, i, self.watched + self.n_watched)

    def list_violators(self, double alpha):
        """Pick out the columns whose last known pull violates at `alpha`; return their number."""
        cdef Py_ssize_t i, c, count = 0
        if alpha < self.watch:
            self.start_watching(alpha)
        cdef const Candidate* candidates = self.candidates
        cdef Py_ssize_t* listed = self.listed
        cdef double worst = 0
        for i in range(self.n_watched):
            c = self.watched[i]
            if candidates[c].pull > alpha * candidates[c].l1:
                if candidates[c].pull > worst * candidates[c].l1:
                    worst, self.worst = candidates[c].pull / candidates[c].l1, count
                listed[count] = c
                count += 1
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
