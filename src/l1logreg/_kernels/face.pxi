# The Newton system on a face, the coordinates that are free to move smoothly, and its direct solution.

from scipy.linalg.cython_blas cimport dtrsv

cdef enum:
    MOST_BLOCKED = 64   # after so many coordinates leave the face, a new factorization is cheaper


cdef inline double factorization_cost(Py_ssize_t size) noexcept nogil:
    return <double>size * size * (2.0 + size / 150.0)


cdef struct Tally:
    # One thread's run of the members, and its sums. No two share a cache line.
    Py_ssize_t first, last
    double shifted_squares
    double slope, damage, squared, overlap      # for conjugate gradients
    Py_ssize_t n_clipped


cdef void push_share(void* face, Share share) noexcept nogil:
    (<DirectFace>face).push_part(share.part)


cdef class DirectFace(Workspace):
    """The system (H + diag(shifts)) direction = residual, within limits on the direction."""

    cdef Hessian hessian
    cdef Py_ssize_t size
    cdef Py_ssize_t* members    # positions among the Hessian's variables
    cdef double* shifts
    cdef double* residual
    cdef double* least          # the moves at which a coordinate reaches 0 or a bound
    cdef double* most
    cdef double* direction
    cdef double* work           # four vectors
    cdef double* state          # the Hessian's, for `direction`
    cdef double* states         # scratch, one for each thread
    cdef double* factor
    cdef double* blocked
    cdef Py_ssize_t* bounds
    cdef Tally* tallies
    cdef const double* operand  # the vector that the threads are pushing

    cdef int begin(self, Py_ssize_t capacity) except -1 nogil:
        """Become empty, with room for `capacity` members."""
        self.reserve(&self.members, capacity * sizeof(Py_ssize_t))
        self.reserve(&self.shifts, 9 * capacity * sizeof(double))
        self.residual, self.least = self.shifts + capacity, self.shifts + 2 * capacity
        self.most, self.direction = self.shifts + 3 * capacity, self.shifts + 4 * capacity
        self.work, self.size = self.shifts + 5 * capacity, 0
        self.reserve(&self.state, (1 + self.hessian.n_adders) * self.hessian.state_size * sizeof(double))
        self.states = self.state + self.hessian.state_size
        self.reserve(&self.bounds, (1 + self.hessian.n_adders) * sizeof(Py_ssize_t))
        self.reserve(&self.tallies, self.hessian.n_adders * sizeof(Tally))
        return 0

    cdef void share_out(self) noexcept nogil:
        """Give each thread its run of the members."""
        cdef Py_ssize_t part
        self.hessian.share_out(self.members, self.size, self.hessian.n_adders, self.bounds)
        for part in range(self.hessian.n_adders):
            self.tallies[part].first, self.tallies[part].last = self.bounds[part], self.bounds[part + 1]

    cdef double push(self, const double* vector) except? -1 nogil:
        """Leave the Hessian's state for `vector` first in `states`; return the curvature along it."""
        self.share_out()
        return self.push_by(push_share, vector)

    cdef double push_by(self, Work work, const double* vector) except? -1 nogil:
        cdef int part, n_parts = self.hessian.n_adders
        cdef double curvature = 0
        poll_interrupt(&self.next_poll)
        self.operand = vector
        run_wave(work, <void*>self, 0, 1, n_parts, n_parts)
        for part in range(n_parts):
            curvature += self.tallies[part].shifted_squares
            if part > 0:
                self.hessian.merge(self.states, self.states + part * self.hessian.state_size, 1)
        return curvature + self.hessian.curvature(self.states, self.members, vector, self.size)

    cdef void push_part(self, Py_ssize_t part) noexcept nogil:
        cdef double* state = self.states + part * self.hessian.state_size
        cdef const double* vector = self.operand
        cdef double shifted_squares = 0
        cdef Py_ssize_t f, last = self.tallies[part].last
        self.hessian.clear(state)
        for f in range(self.tallies[part].first, last):
            self.hessian.expect(self.members[min(f + 1, last - 1)])
            if vector[f] != 0:
                self.hessian.add(state, self.members[f], vector[f])
                shifted_squares += self.shifts[f] * vector[f] * vector[f]
        self.tallies[part].shifted_squares = shifted_squares

    cdef int factorize(self, const double* matrix, Py_ssize_t stride) except -1 nogil:
        """Take the Cholesky factor of the system, with more damping if rounding has made it indefinite."""
        cdef int size = <int>self.size, info = 1
        cdef Py_ssize_t f, g
        cdef const double* row
        cdef double damping = 0
        self.reserve(&self.factor, self.size * self.size * sizeof(double))
        while info != 0 and damping < 1e15:
            poll_interrupt(&self.next_poll)
            for f in range(size):
                row = matrix + self.members[f] * stride
                for g in range(f, size):
                    self.factor[f * size + g] = row[self.members[g]]
                self.factor[f * size + f] += self.shifts[f] + damping * self.hessian.rounding[self.members[f]]
            dpotrf(b"L", &size, self.factor, &size, &info)
            damping = 8 * damping + 8
        return info == 0

    cdef void back_substitute(self, double* vector) noexcept nogil:
        cdef int size = <int>self.size, one = 1
        dtrsv(b"L", b"N", b"N", &size, self.factor, &size, vector, &one)
        dtrsv(b"L", b"T", b"N", &size, self.factor, &size, vector, &one)

    cdef Py_ssize_t walk(self) except -1 nogil:
        """Set `direction` and `state` from the factor, by the active-set method; return how many were blocked.

        It walks towards the solution until a coordinate meets its limit, holds that one there, and goes on.
        """
        cdef Py_ssize_t f, earlier, blocker, n_blocked = 0, size = self.size
        cdef Py_ssize_t[MOST_BLOCKED] blockers
        cdef double* rest = self.work
        cdef double* column
        cdef double length, room
        self.reserve(&self.blocked, MOST_BLOCKED * size * sizeof(double))
        memcpy(rest, self.residual, size * sizeof(double))
        memset(self.direction, 0, size * sizeof(double))
        self.back_substitute(rest)
        while n_blocked < MOST_BLOCKED:
            poll_interrupt(&self.next_poll)
            length, blocker = 1, -1
            for f in range(size):
                room = (self.most[f] if rest[f] > 0 else self.least[f]) - self.direction[f]
                if fabs(room) < length * fabs(rest[f]):
                    length, blocker = fabs(room / rest[f]), f
            add_line(rest, DENSE, size, length, self.direction)
            if blocker < 0:
                break
            self.direction[blocker] = self.most[blocker] if rest[blocker] > 0 else self.least[blocker]
            # The inverse of the system without the blocker differs by the outer product of this column.
            column = self.blocked + n_blocked * size
            memset(column, 0, size * sizeof(double))
            column[blocker] = 1
            self.back_substitute(column)
            for earlier in range(n_blocked):
                add_line(
                    self.blocked + earlier * size, DENSE, size,
                    -column[blockers[earlier]] / self.blocked[earlier * size + blockers[earlier]], column,
                )
                column[blockers[earlier]] = 0
            if not column[blocker] > 0:
                break
            room = rest[blocker] / column[blocker]
            for f in range(size):
                rest[f] = (1 - length) * (rest[f] - room * column[f])
            rest[blocker], blockers[n_blocked] = 0, blocker
            n_blocked += 1
        # In a nearly singular system, rounding can spoil the walk.
        self.hessian.clear(self.state)
        if self.push(self.direction) < 2 * dense_dot(self.direction, self.residual, size):
            self.hessian.merge(self.state, self.states, 1)
        else:
            memset(self.direction, 0, size * sizeof(double))
        return n_blocked
