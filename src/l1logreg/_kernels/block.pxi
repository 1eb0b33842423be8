# The working set: packed columns with their coefficients and gradients, and products with them.

# Rough nanoseconds to read one entry. Only their ratios to other costs matter.
cdef double SPARSE_COST = 0.4, DENSE_COST = 0.15, COLUMN_COST = 8
# Threads finish together only if each column counts this much more, for the cache misses of short ones.
cdef double SHARING_COST = 55
# A sample of rows should hold about so many entries of each column, or all that it has.
cdef double ROWS_FOR_A_COLUMN = 30


cdef inline double reading_cost(const Column* column) noexcept nogil:
    return COLUMN_COST + column.count * (DENSE_COST if column.rows == NULL else SPARSE_COST)


cdef class Block(Workspace):
    """Slot 0 is the intercept's column of ones. Identical features share a slot, and its weight equally."""

    cdef Py_ssize_t m, n_scores, size
    cdef int n_threads
    cdef Penalty penalty
    cdef Packer packer
    cdef double alpha
    cdef double cost            # of reading every column once
    cdef Column* columns
    cdef double* coef           # n_scores for each slot
    cdef double* gradient       # likewise
    cdef double* ones
    cdef double* dual_by_row
    cdef double* band_gradient
    cdef double* score_copies
    cdef Py_ssize_t* part_bounds
    cdef float* least_chances   # of each row, to be drawn for a Hessian
    cdef int32_t* table
    cdef list sources           # keeps alive what the columns point into
    cdef object remote          # None, or what makes the products once the entries are gone; see remote.pxi
    cdef object features        # the packed features, ascending
    cdef object slots           # and the slot of each

    def __init__(self, Loss loss, Penalty penalty, int n_threads):
        self.m, self.n_scores, self.penalty, self.n_threads = loss.m, loss.n_scores, penalty, n_threads
        self.packer, self.sources, self.alpha = Packer(loss.m, loss.n_intercepts > 0), [], INFINITY
        self.features = self.slots = np.empty(0, np.intp)
        self.reserve(&self.ones, self.m * sizeof(double))
        cdef Py_ssize_t i
        for i in range(self.m):
            self.ones[i] = 1
        self.reserve(&self.least_chances, self.m * sizeof(float))
        memset(self.least_chances, 0, self.m * sizeof(float))
        self.make_room(1)
        cdef Column* ones = self.columns
        ones.values, ones.rows, ones.count, ones.shift, ones.norm = self.ones, NULL, self.m, 0, sqrt(self.m)
        self.size = 1

    cdef int make_room(self, Py_ssize_t n_new) except -1:
        cdef Py_ssize_t slot_bytes = self.n_scores * sizeof(double), capacity = max(self.size + n_new, 64)
        self.reserve(&self.columns, capacity * sizeof(Column), True)
        self.reserve(&self.coef, capacity * slot_bytes, True)
        self.reserve(&self.gradient, capacity * slot_bytes, True)
        memset(self.coef + self.size * self.n_scores, 0, n_new * slot_bytes)
        return 0

    cdef int add(self, Storage storage, const Py_ssize_t[::1] lines, features) except -1:
        """Pack `lines` of `storage` as the new `features`, with coefficients as near 0 as bounds allow."""
        cdef const Py_ssize_t[::1] numbers = features
        cdef Py_ssize_t i, start, first_new = self.size, n_new = lines.shape[0], table_size = 4
        cdef Column* column
        cdef const double* source
        cdef bint points_into_storage = False
        slots = np.empty(n_new, np.intp)
        cdef Py_ssize_t* slot_of = <Py_ssize_t*>address_of(slots)
        self.make_room(n_new)
        while table_size < 2 * n_new:
            table_size *= 2
        self.reserve(&self.table, table_size * sizeof(int32_t))
        with nogil:
            memset(self.table, 0, table_size * sizeof(int32_t))
            for i in range(n_new):
                if i % 16 == 0:
                    poll_interrupt(&self.next_poll)
                column, start = self.columns + self.size, line_start(&storage.lines, lines[i])
                column.values = source = <const double*>storage.lines.values + start
                column.rows = from_entry(<const int32_t*>storage.lines.indices, start)
                column.count, column.copies = line_count(&storage.lines, lines[i]), 0
                column.unit_term = self.penalty.term(numbers[i])
                self.packer.pack(column, numbers[i], n_new - i)
                points_into_storage |= column.values == source
                slot_of[i] = self.slot_for(column, table_size)
            for i in range(first_new, self.size):
                self.settle(i)
                self.protect_rows(self.columns + i)
        if points_into_storage:
            self.sources.append(storage)
        return self.register(features, slots)

    cdef int register(self, features, slots) except -1:
        features = np.concatenate((self.features, features))
        order = features.argsort(kind="stable")
        self.features, self.slots = features[order], np.concatenate((self.slots, slots))[order]
        return 0

    cdef Py_ssize_t slot_for(self, Column* column, Py_ssize_t table_size) noexcept nogil:
        """Count a new column as a copy of its twin, or else as the block's next slot; return the slot.

        Twins would make the Newton system singular. They tie in every ranking, so they arrive together.
        """
        cdef Py_ssize_t probe = fingerprint(column) & (table_size - 1)
        while self.table[probe] and not interchangeable(self.columns + self.table[probe], column):
            probe = (probe + 1) & (table_size - 1)
        if not self.table[probe]:
            self.table[probe] = <int32_t>self.size
            self.size += 1
        self.columns[self.table[probe]].copies += 1
        return self.table[probe]

    cdef void settle(self, Py_ssize_t slot) noexcept nogil:
        """Turn a new slot's penalty into that of its copies' sum, and give it its first coefficients."""
        cdef Column* column = self.columns + slot
        cdef Term* term = &column.unit_term
        cdef Py_ssize_t k
        term.l2 /= column.copies
        term.lower *= column.copies
        term.upper *= column.copies
        if column.count == 0:   # a constant column can do nothing that the intercept cannot
            term.lower = term.upper = clip(0, term.lower, term.upper)
        column.term = at_strength(term[0], self.alpha)
        for k in range(self.n_scores):
            self.coef[slot * self.n_scores + k] = clip(0, term.lower, term.upper)
        self.cost += reading_cost(column)

    cdef void protect_rows(self, const Column* column) noexcept nogil:
        """See that a sample of rows keeps those on which a rare or heavy-tailed column rests."""
        cdef Py_ssize_t i, row
        cdef double unit = sqrt(ROWS_FOR_A_COLUMN) / column.norm, root
        if largest_size(column.values, column.count) * unit > 0.3:
            for i in range(column.count):
                row, root = position(column.rows, i), column.values[i] * unit
                self.least_chances[row] = max(self.least_chances[row], <float>(root * root))

    cdef void set_alpha(self, double alpha) noexcept nogil:
        cdef Py_ssize_t slot
        self.alpha = alpha
        for slot in range(1, self.size):
            self.columns[slot].term = at_strength(self.columns[slot].unit_term, alpha)

    cdef inline Py_ssize_t place(self, Variable variable) noexcept nogil:
        """Return where `coef` and `gradient` hold a variable."""
        return variable.slot * self.n_scores + variable.score

    cdef inline double gradient_cost(self) noexcept nogil:
        return self.cost * (1 + self.n_scores // 4)

    cdef inline int threads_for_cost(self, double cost) noexcept nogil:
        return threads_for(cost / SPARSE_COST, self.n_threads)

    cdef int correlate(self, const double* dual, Py_ssize_t first_slot) except -1 nogil:
        """Set `gradient` to B' dual, for the slots from `first_slot` on."""
        cdef Py_ssize_t wave, width = self.n_scores, n_slots = self.size - first_slot
        cdef double cost = self.gradient_cost() * n_slots / self.size
        cdef Py_ssize_t n_waves = row_bands(self.m, width, cost, n_slots)
        cdef int n_threads = self.threads_for_cost(cost / n_waves)
        cdef double* gradient = self.gradient + first_slot * width
        if self.remote is not None:
            return correlate_remotely(self, dual, first_slot)
        if width > 1:
            self.reserve(&self.dual_by_row, self.m * width * sizeof(double))
            transpose(dual, width, self.m, self.dual_by_row)
            dual = self.dual_by_row
        self.reserve(&self.band_gradient, (n_waves > 1) * n_slots * width * sizeof(double))
        cdef Product job = Product(self.columns + first_slot, NULL, n_slots, self.m, width, dual, gradient, NULL, NULL)
        for wave in range(n_waves):
            poll_interrupt(&self.next_poll)
            run_wave(correlate_share, &job, wave, n_waves, pieces_for(n_threads), n_threads)
            if wave > 0:
                add_line(job.out, DENSE, n_slots * width, <double>1, gradient)
            job.out = self.band_gradient
        return 0

    cdef int multiply(
        self, const Variable* variables, const double* factors, Py_ssize_t count, double* scores_out
    ) except -1 nogil:
        """Set `scores_out` to the sum of the variables' columns times `factors`: the X w of the solver."""
        cdef Py_ssize_t a
        cdef double cost = 0
        if self.remote is not None:
            return multiply_remotely(self, variables, factors, count, scores_out)
        for a in range(count):
            cost += reading_cost(self.columns + variables[a].slot)
        cdef int n_threads = self.threads_for_cost(cost)
        cdef Py_ssize_t n_waves = (row_bands(self.m, self.n_scores, cost, count) + n_threads - 1) // n_threads
        cdef Product job = Product(
            self.columns, variables, count, self.m, self.n_scores, factors, scores_out, NULL, NULL
        )
        if n_threads > 1 and n_waves == 1 and self.m * self.n_scores < SEEKING_COST * count / 4:
            return self.multiply_by_columns(job, cost + SHARING_COST * count, n_threads)
        return run_waves(multiply_rows, &job, n_waves, n_threads, n_threads, &self.next_poll)

    cdef int multiply_by_columns(self, Product job, double cost, int n_parts) except -1 nogil:
        cdef Py_ssize_t part, a = 0, size = self.m * self.n_scores
        cdef double cost_so_far = 0
        self.reserve(&self.score_copies, (n_parts - 1) * size * sizeof(double))
        self.reserve(&self.part_bounds, (n_parts + 1) * sizeof(Py_ssize_t))
        for part in range(n_parts):
            self.part_bounds[part] = a
            while part < n_parts - 1 and a < job.count and cost_so_far * n_parts < cost * (part + 1):
                cost_so_far += SHARING_COST + reading_cost(self.columns + job.variables[a].slot)
                a += 1
        self.part_bounds[n_parts], job.copies, job.bounds = job.count, self.score_copies, self.part_bounds
        run_wave(multiply_columns, &job, 0, 1, n_parts, n_parts)
        for part in range(n_parts - 1):
            add_line(job.copies + part * size, DENSE, size, <double>1, job.out)
        return 0

    cdef tuple export(self):
        """Return the features with a nonzero coefficient, those coefficients, and the raw intercepts."""
        cdef Py_ssize_t i, k, n_kept = 0, width = self.n_scores, n_packed = len(self.features)
        cdef const Py_ssize_t* features = <const Py_ssize_t*>address_of(self.features)
        cdef const Py_ssize_t* slots = <const Py_ssize_t*>address_of(self.slots)
        for i in range(n_packed):
            n_kept += self.is_selected(slots[i])
        support, values, intercepts = np.empty(n_kept, np.intp), np.empty((n_kept, width)), np.empty(width)
        cdef Py_ssize_t* support_out = <Py_ssize_t*>address_of(support)
        cdef double* values_out = <double*>address_of(values)
        cdef double* intercepts_out = <double*>address_of(intercepts)
        cdef Column* column
        cdef Term term
        memcpy(intercepts_out, self.coef, width * sizeof(double))
        for i in range(n_packed):
            if not self.is_selected(slots[i]):
                continue
            column, term = self.columns + slots[i], self.penalty.term(features[i])
            for k in range(width):
                values_out[k] = clip(self.coef[slots[i] * width + k] / column.copies, term.lower, term.upper)
                intercepts_out[k] -= column.shift * values_out[k]
            support_out[0] = features[i]
            support_out += 1
            values_out += width
        return support, values, intercepts

    cdef int assign(self, support, const double[:, ::1] values, const double[::1] intercepts) except -1:
        """Undo `export`, for features that are packed. Values are moved inside the bounds."""
        cdef const Py_ssize_t[::1] slots = self.slots[np.searchsorted(self.features, support)]
        cdef Py_ssize_t i, k, width = self.n_scores
        cdef const Term* term
        memset(self.coef, 0, self.size * width * sizeof(double))
        for k in range(width):
            self.coef[k] = intercepts[k]
            for i in range(slots.shape[0]):
                self.coef[slots[i] * width + k] += values[i, k]
                self.coef[k] += self.columns[slots[i]].shift * values[i, k]
            for i in range(1, self.size):
                term = &self.columns[i].unit_term
                self.coef[i * width + k] = clip(self.coef[i * width + k], term.lower, term.upper)
        return 0

    cdef inline bint is_selected(self, Py_ssize_t slot) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.n_scores):
            if self.coef[slot * self.n_scores + k] != 0:
                return True
        return False
