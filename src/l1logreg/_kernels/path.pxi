# Guessing the next point of a path from the last two.

# A path's scores are extrapolated from scores until their change holds so many roundings.
cdef double MOST_ECHO = 16


cdef class PathPoint(Point):
    cdef double* earlier        # the coefficients at the path's previous point
    cdef double* earlier_scores
    cdef Py_ssize_t n_earlier
    cdef double echo            # how many roundings the scores' change since then holds, which a repeat adds again

    def follow_path(self, double ratio):
        """Guess the next optimum: repeat `ratio` times the coefficients' change since the last call."""
        cdef Py_ssize_t width = self.block.n_scores
        cdef double slope, unused = 0
        cdef bint by_scores = self.n_earlier > 0 and 0 < self.echo * ratio < MOST_ECHO and self.block.remote is None
        with nogil:
            self.undo_projection()
            if by_scores:
                self.list_guesses(ratio, True)
                self.block.multiply(self.movers, self.moves, self.n_movers, self.loss.step)
                self.repeat_change_of_scores(ratio)
            self.list_guesses(ratio, False)
            self.n_earlier = self.block.size
            self.reserve(&self.earlier, self.block.size * width * sizeof(double))
            self.reserve(&self.earlier_scores, self.loss.size * sizeof(double))
            memcpy(self.earlier, self.block.coef, self.block.size * width * sizeof(double))
            memcpy(self.earlier_scores, self.loss.scores, self.loss.size * sizeof(double))
            self.echo = self.echo * ratio if by_scores else 0
            if self.n_movers:
                slope = self.aim_along_step() if by_scores else self.aim()
                if slope + self.penalty_change(1, &unused) < 0:
                    self.echo *= self.search_line(slope)
                    self.differentiate()
            self.echo += 1

    cdef int list_guesses(self, double ratio, bint only_exceptions) except -1 nogil:
        """Make the movers the guess, or else how it differs from a plain repeat of the last change."""
        cdef Py_ssize_t slot, k, place, width = self.block.n_scores
        cdef const Term* term
        cdef double w, plain, guess
        self.begin_move(self.block.size * width)
        for k in range(width if ratio > 0 else 0):
            for slot in range(1, self.block.size):
                place, term = slot * width + k, &self.block.columns[slot].term
                w = self.block.coef[place]
                plain = w + ratio * (w - (self.earlier[place] if slot < self.n_earlier else 0))
                guess = w if slot >= self.n_earlier else clip(plain, term.lower, term.upper) if plain * w > 0 else 0
                self.add_mover(Variable(<int32_t>slot, <int32_t>k), plain if only_exceptions else w, guess)
        return 0

    cdef void repeat_change_of_scores(self, double ratio) noexcept nogil:
        """Add to the step what the columns would give for a plain repeat, without reading them."""
        cdef Py_ssize_t i, k, m = self.loss.m
        cdef double* step = self.loss.step
        cdef const double* scores = self.loss.scores
        cdef const double* earlier = self.earlier_scores
        cdef double of_intercept
        for k in range(self.loss.n_scores):
            of_intercept = self.block.coef[k] - self.earlier[k]
            for i in range(k * m, (k + 1) * m):
                step[i] += ratio * (scores[i] - earlier[i] - of_intercept)
