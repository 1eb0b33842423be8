# Solving the system of a face by diagonally preconditioned conjugate gradients.
#
# Each thread does everything for its own run of the members, so only Hessian states pass between cores.

cdef void turn_share(void* face, Share share) noexcept nogil:
    (<Face>face).turn_part(share.part)


cdef void try_share(void* face, Share share) noexcept nogil:
    (<Face>face).try_part(share.part)


cdef void advance_share(void* face, Share share) noexcept nogil:
    (<Face>face).advance_part(share.part)


cdef class Face(DirectFace):
    cdef double* remaining      # the residual at `direction`
    cdef double* scaled         # that, preconditioned
    cdef double* search
    cdef double* inverses       # of the diagonal
    cdef Py_ssize_t* clipped    # the members that a step takes beyond their limits, listed within each run
    cdef double momentum, length

    cdef Py_ssize_t conjugate_gradients(self, double goal, Py_ssize_t max_iterations) except -1 nogil:
        """Set `direction` and `state`; return the number of iterations.

        A coordinate that reaches its limit is held there, and the others go on without a restart.
        Stops once the squared residual, in the preconditioner's norm, is below `goal`.
        """
        cdef double squared = self.start(), curvature, slope
        cdef Py_ssize_t iteration = 0
        cdef Tally sums
        while iteration < max_iterations and squared > goal:
            curvature = self.push_by(turn_share, self.search)
            iteration += 1
            if not curvature > 0:
                break
            # Shorten the step until holding coordinates at their limits costs well less than it gains.
            slope = self.summed().slope
            self.length = slope / curvature
            while self.run_parts(try_share).damage > 0.3 * self.length * slope:
                self.length /= 2
            self.advance_state()
            sums = self.run_parts(advance_share)
            # Polak and Ribiere's form, which tolerates a face that changes a little.
            self.momentum, squared = max(sums.squared - sums.overlap, 0.0) / squared, sums.squared
        return iteration

    cdef double start(self) except? -1 nogil:
        """Begin at a direction of 0, and return the squared residual."""
        cdef Py_ssize_t f
        self.remaining, self.scaled = self.work, self.work + self.size
        self.search, self.inverses = self.work + 2 * self.size, self.work + 3 * self.size
        self.reserve(&self.clipped, self.size * sizeof(Py_ssize_t))
        self.share_out()
        self.hessian.clear(self.state)
        self.momentum = 0
        for f in range(self.size):
            self.direction[f], self.search[f], self.remaining[f] = 0, 0, self.residual[f]
            self.inverses[f] = 1 / (self.hessian.diagonal[self.members[f]] + self.shifts[f])
            self.scaled[f] = self.residual[f] * self.inverses[f]
        return dense_dot(self.remaining, self.scaled, self.size)

    cdef Tally run_parts(self, Work work) noexcept nogil:
        run_wave(work, <void*>self, 0, 1, self.hessian.n_adders, self.hessian.n_readers)
        return self.summed()

    cdef Tally summed(self) noexcept nogil:
        cdef Tally sums = self.tallies[0]
        cdef int part
        for part in range(1, self.hessian.n_adders):
            sums.slope += self.tallies[part].slope
            sums.damage += self.tallies[part].damage
            sums.squared += self.tallies[part].squared
            sums.overlap += self.tallies[part].overlap
        return sums

    cdef void turn_part(self, Py_ssize_t part) noexcept nogil:
        """Find the next search direction, and push it."""
        cdef Py_ssize_t f, first = self.tallies[part].first, last = self.tallies[part].last
        cdef double momentum = self.momentum
        for f in range(first, last):
            self.search[f] = self.scaled[f] + momentum * self.search[f]
        self.tallies[part].slope = dense_dot(self.remaining + first, self.search + first, last - first)
        self.push_part(part)

    cdef void try_part(self, Py_ssize_t part) noexcept nogil:
        """Find which members a step of `length` would clip, and what that would cost."""
        cdef Py_ssize_t f, first = self.tallies[part].first, end = first
        cdef double wanted, beyond, damage = 0, length = self.length
        for f in range(first, self.tallies[part].last):
            wanted = self.direction[f] + length * self.search[f]
            if not self.least[f] <= wanted <= self.most[f]:
                beyond = wanted - clip(wanted, self.least[f], self.most[f])
                damage += beyond * beyond / self.inverses[f]
                self.clipped[end] = f
                end += 1
        self.tallies[part].damage, self.tallies[part].n_clipped = damage, end - first

    cdef void advance_state(self) noexcept nogil:
        """Take the step in `state`. The clipped members go to their limits, and leave the search."""
        cdef Py_ssize_t part, i, f
        cdef double wanted
        self.hessian.merge(self.state, self.states, self.length)
        for part in range(self.hessian.n_adders):
            for i in range(self.tallies[part].n_clipped):
                f = self.clipped[self.tallies[part].first + i]
                wanted = self.direction[f] + self.length * self.search[f]
                self.direction[f], self.search[f] = clip(wanted, self.least[f], self.most[f]), 0
                self.hessian.add(self.state, self.members[f], self.direction[f] - wanted)

    cdef void advance_part(self, Py_ssize_t part) noexcept nogil:
        """Take the step in `direction`, and find the residual there."""
        cdef Py_ssize_t f, first = self.tallies[part].first, last = self.tallies[part].last
        cdef double length = self.length
        for f in range(0, self.hessian.state_size * (part > 0), 8):
            prefetch(self.state + f)    # another core has written it, and scattered reads would fetch it slowly
        for f in range(first, last):
            self.hessian.expect(self.members[min(f + 1, last - 1)])
            self.direction[f] += length * self.search[f]
            self.remaining[f] = 0
            if self.least[f] < self.direction[f] < self.most[f]:
                self.remaining[f] = self.residual[f] - self.shifts[f] * self.direction[f]
                self.remaining[f] -= self.hessian.read(self.state, self.members[f])
        self.tallies[part].overlap = dense_dot(self.remaining + first, self.scaled + first, last - first)
        for f in range(first, last):
            self.scaled[f] = self.remaining[f] * self.inverses[f]
        self.tallies[part].squared = dense_dot(self.remaining + first, self.scaled + first, last - first)
