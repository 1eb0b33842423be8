# Solving the Newton system on a face: the coordinates that are free to move smoothly.

from scipy.linalg.cython_blas cimport dtrsv

cdef enum:
    MOST_BLOCKED = 64   # after so many coordinates leave the face, a new factorization is cheaper


cdef inline double factorization_cost(Py_ssize_t size) noexcept nogil:
    return <double>size * size * (2.0 + size / 150.0)


cdef void push_share(void* face, Share share) noexcept nogil:
    (<Face>face).push_part(share)


cdef void read_share(void* face, Share share) noexcept nogil:
    (<Face>face).read_part(share)


cdef class Face(Workspace):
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
    cdef double* operand        # the vector that the threads are pushing or filling

    cdef int begin(self, Py_ssize_t capacity) except -1 nogil:
        """Become empty, with room for `capacity` members."""
        self.reserve(&self.members, capacity * sizeof(Py_ssize_t))
        self.reserve(&self.shifts, 9 * capacity * sizeof(double))
        self.residual, self.least = self.shifts + capacity, self.shifts + 2 * capacity
        self.most, self.direction = self.shifts + 3 * capacity, self.shifts + 4 * capacity
        self.work, self.size = self.shifts + 5 * capacity, 0
        self.reserve(&self.state, (1 + self.hessian.n_parts) * self.hessian.state_size * sizeof(double))
        self.states = self.state + self.hessian.state_size
        return 0

    cdef double push(self, const double* vector) except? -1 nogil:
        """Leave the Hessian's state for `vector` first in `states`; return the curvature along it."""
        cdef Py_ssize_t f, part, n_parts = self.hessian.n_parts, state_size = self.hessian.state_size
        poll_interrupt(&self.next_poll)
        self.operand = <double*>vector
        run_wave(push_share, <void*>self, 0, 1, n_parts, <int>n_parts)
        for part in range(1, n_parts):
            self.hessian.merge(self.states, self.states + part * state_size, 1)
        cdef double curvature = self.hessian.curvature(self.states, self.members, vector, self.size)
        for f in range(self.size):
            curvature += self.shifts[f] * vector[f] * vector[f]
        return curvature

    cdef inline bint is_held(self, Py_ssize_t f) noexcept nogil:
        return self.direction[f] == self.least[f] or self.direction[f] == self.most[f]

    cdef Py_ssize_t conjugate_gradients(self, double goal, Py_ssize_t max_iterations) except -1 nogil:
        """Set `direction` and `state` by diagonally preconditioned conjugate gradients; return the iterations.

        A coordinate that reaches its limit is held there, and the others go on without a restart.
        Stops once the squared residual, in the preconditioner's norm, is below `goal`.
        """
        cdef double* residual = self.work
        cdef double* scaled = self.work + self.size
        cdef double* search = self.work + 2 * self.size
        cdef double* inverses = self.work + 3 * self.size
        cdef double squared, previous = INFINITY, overlap, slope, curvature, length, wanted
        cdef Py_ssize_t f, iteration = 0
        self.hessian.clear(self.state)
        for f in range(self.size):
            self.direction[f], search[f], scaled[f], residual[f] = 0, 0, 0, self.residual[f]
            inverses[f] = 1 / (self.hessian.diagonal[self.members[f]] + self.shifts[f])
        while iteration < max_iterations:
            overlap = dense_dot(residual, scaled, self.size)
            for f in range(self.size):
                scaled[f] = residual[f] * inverses[f]
            squared = dense_dot(residual, scaled, self.size)
            if squared <= goal:
                break
            # Polak and Ribiere's form, which tolerates a face that changes a little.
            overlap = max(squared - overlap, 0.0) / previous
            for f in range(self.size):
                search[f] = scaled[f] + overlap * search[f]
            slope, curvature = dense_dot(residual, search, self.size), self.push(search)
            iteration += 1
            if not curvature > 0:
                break
            length, previous = self.tolerable_length(search, inverses, slope / curvature, slope), squared
            self.hessian.merge(self.state, self.states, length)
            for f in range(self.size):
                wanted = self.direction[f] + length * search[f]
                self.direction[f] = clip(wanted, self.least[f], self.most[f])
                if self.direction[f] != wanted:
                    self.hessian.add(self.state, self.members[f], self.direction[f] - wanted)
                    search[f] = 0
            self.compute_residual(residual)
        return iteration

    cdef void compute_residual(self, double* residual_out) noexcept nogil:
        self.operand = residual_out
        run_wave(read_share, <void*>self, 0, 1, pieces_for(self.hessian.n_parts), self.hessian.n_parts)

    cdef void push_part(self, Share share) noexcept nogil:
        cdef double* state = self.states + share.part * self.hessian.state_size
        cdef Py_ssize_t f = share.part
        self.hessian.clear(state)
        while f < self.size:
            self.hessian.expect(self.members[min(f + share.n_parts, self.size - 1)])
            if self.operand[f] != 0:
                self.hessian.add(state, self.members[f], self.operand[f])
            f += share.n_parts

    cdef void read_part(self, Share share) noexcept nogil:
        cdef Py_ssize_t f
        for f in range(piece_start(self.size, share), piece_end(self.size, share)):
            self.hessian.expect(self.members[min(f + 1, self.size - 1)])
            self.operand[f] = 0
            if not self.is_held(f):
                self.operand[f] = self.residual[f] - self.shifts[f] * self.direction[f]
                self.operand[f] -= self.hessian.read(self.state, self.members[f])

    cdef double tolerable_length(
        self, const double* search, const double* inverses, double length, double slope
    ) noexcept nogil:
        """Shorten a step until holding coordinates at their limits costs well less than the step gains."""
        cdef Py_ssize_t f
        cdef double damage, wanted, beyond
        while True:
            damage = 0
            for f in range(self.size):
                wanted = self.direction[f] + length * search[f]
                if not self.least[f] <= wanted <= self.most[f]:
                    beyond = wanted - clip(wanted, self.least[f], self.most[f])
                    damage += beyond * beyond / inverses[f]
            if not damage > 0.3 * length * slope:
                return length
            length /= 2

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
