# The rows that a Hessian is built from, and the square roots of their curvature.
#
# Most rows of a good fit have little curvature. A row below a threshold is drawn with a chance in
# proportion to its curvature, and weighs more for it. So the Hessian is right on average,
# and only the number of steps can suffer, since gradient, objective and gap use every row.

# With this many rows to a variable, the threshold is this multiple of the mean curvature.
cdef double ROWS_A_VARIABLE = 20, USUAL_THRESHOLD = 2.3
# Near separation few rows have any curvature, and a sample with fewer than this would be nearly singular.
cdef double LEAST_ROWS_A_VARIABLE = 8
# Drawing is not worth its own cost unless it keeps less than this share of the rows.
cdef double MOST_DRAWN = 0.8

cdef enum:
    ROWS_FORETELLING = 256  # how many rows show what share a threshold will keep

cdef class RowSample(Workspace):
    cdef Block block
    cdef Loss loss
    cdef Py_ssize_t n_rows
    cdef bint is_whole
    cdef int32_t* rows          # unless it is whole: those drawn, and then m
    cdef Selection selection    # the same rows
    cdef char* selection_memory
    cdef float* chances
    cdef double mean_curvature
    cdef double* roots          # for each score, of curvature / mean_curvature; after them, those that make C
    cdef double threshold, expected_share
    cdef uint64_t random

    def __init__(self, Block block, Loss loss):
        self.block, self.loss = block, loss

    cdef void plan(self, Py_ssize_t n_variables, double boldness) noexcept nogil:
        """Set the next draw's threshold, as a multiple of the mean curvature. No boldness means every row."""
        cdef double plenty = self.loss.m / (ROWS_A_VARIABLE * n_variables + 1), share
        self.mean_curvature = total(self.loss.curvature, self.loss.size) / self.loss.size
        self.threshold = USUAL_THRESHOLD * boldness * (plenty * plenty if plenty < 1 else plenty ** 0.4)
        self.expected_share = 1
        while self.threshold > 0.01 and self.loss.m > 4 * ROWS_FORETELLING:
            share = self.share_drawn()
            if share * self.loss.m >= LEAST_ROWS_A_VARIABLE * n_variables:
                self.expected_share = share if share < MOST_DRAWN else 1
                return
            self.threshold /= 2

    cdef double share_drawn(self) noexcept nogil:
        cdef Py_ssize_t i, row
        cdef double drawn = 0
        for i in range(ROWS_FORETELLING):
            row = share_start(self.loss.m, i, ROWS_FORETELLING)
            drawn += clip(self.row_curvature(row) / self.threshold, self.block.least_chances[row], 1)
        return drawn / ROWS_FORETELLING

    cdef inline double row_curvature(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t k
        cdef double curvature = 0
        for k in range(self.loss.n_scores):
            curvature += self.loss.curvature[k * self.loss.m + row]
        return curvature / (self.mean_curvature * self.loss.n_scores)

    cdef int draw(self, double caution, double least) except -1 nogil:
        """Take the rows and roots at the point that the loss last evaluated, as `plan` has set out.

        `caution`, from 0 at the optimum to 1 far from it, puts a floor under the rows' curvature. Without
        one, steps swing rows with no curvature from one side of the boundary to the other and back.
        """
        cdef Py_ssize_t i, k, count = self.loss.size
        cdef const double* curvature = self.loss.curvature
        cdef const double* dual = self.loss.dual
        cdef const double* shares = self.loss.shares
        cdef double inverse = 1 / self.mean_curvature, of_slope = 0.25 * caution * (shares == NULL), share
        self.reserve(&self.roots, (1 if shares == NULL else 2) * count * sizeof(double))
        cdef double* roots = self.roots
        for i in range(count):
            roots[i] = max(max(curvature[i], of_slope * fabs(dual[i])) * inverse, least * caution)
        self.n_rows, self.is_whole = self.loss.m, self.expected_share == 1
        if not self.is_whole:
            self.thin_out()
        count = self.n_rows * self.loss.n_scores
        for i in range(count):
            roots[i] = sqrt(roots[i] if roots[i] > 1e-24 else 0.0)  # subnormal floats would be slow
        for k in range(0 if shares == NULL else self.loss.n_scores):
            for i in range(self.n_rows):
                share = shares[k * self.loss.m + self.row(i)]
                roots[count + k * self.n_rows + i] = roots[k * self.n_rows + i] * sqrt(share if share > 1e-12 else 0.0)
        return 0

    cdef int thin_out(self) except -1 nogil:
        """Draw the rows, and close up their curvatures in `roots`."""
        cdef Py_ssize_t i, k, is_drawn, n_rows = 0, m = self.loss.m, width = self.loss.n_scores
        self.reserve(&self.rows, (m + 1) * sizeof(int32_t))
        self.reserve(&self.selection_memory, selection_bytes(m))
        cdef int32_t* rows = self.rows
        cdef double* roots = self.roots
        self.reserve(&self.chances, m * sizeof(float))
        cdef float* chances = self.chances
        cdef const float* least_chances = self.block.least_chances
        cdef double inverse = 1 / (self.threshold * width)
        for i in range(m):
            chances[i] = <float>(roots[i] * inverse)
        for k in range(1, width):
            for i in range(m):
                chances[i] += <float>(roots[k * m + i] * inverse)
        self.random = self.random * LCG_MULTIPLIER + GOLDEN_RATIO
        cdef uint32_t turn = <uint32_t>(self.random >> 32)
        for i in range(m):
            chances[i] = min(max(chances[i], least_chances[i]), <float>1)
            # Hashed, since an even sequence would fall into step with periodic designs.
            rows[i] = uniform(<uint32_t>i + turn) < chances[i]
        for i in range(m):
            keep_loop_scalar()
            is_drawn = rows[i]
            rows[n_rows] = <int32_t>i
            n_rows += is_drawn
        self.selection = selection_of(rows, n_rows, m, self.selection_memory)
        rows[n_rows], self.n_rows = <int32_t>m, n_rows
        for k in range(width):
            for i in range(n_rows):
                roots[k * n_rows + i] = roots[k * m + rows[i]] / chances[rows[i]]
        return 0

    cdef inline Py_ssize_t row(self, Py_ssize_t place) noexcept nogil:
        """Return the row at a place, or m at the end."""
        return place if self.is_whole else self.rows[place]

    cdef void leave_out_own_class(self) noexcept nogil:
        """Make the first roots those of A'A - C'C within a class, where the two nearly cancel if it is likely."""
        cdef Py_ssize_t i, k
        for k in range(0 if self.loss.shares == NULL else self.loss.n_scores):
            for i in range(self.n_rows):
                self.roots[k * self.n_rows + i] *= sqrt(max(1 - self.loss.shares[k * self.loss.m + self.row(i)], 0.0))


cdef inline float uniform(uint32_t counter) noexcept nogil:
    """Hash a counter to a number from 0 to 1."""
    cdef uint32_t golden = <uint32_t>(GOLDEN_RATIO >> 32), mixed = counter * golden
    mixed = (mixed ^ (mixed >> 15)) * golden
    return <float><int32_t>(mixed >> 8) * <float>(1.0 / 16777216.0)


cdef inline Py_ssize_t scale_entries(
    RowSample sample, const Column* column, const double* roots, Py_ssize_t start, Py_ssize_t end, real* out,
    index* places_out,
) noexcept nogil:
    """Compute part of a column of A or C, for a column scaled to norm 1; return how many entries it has.

    `start` and `end` count a sparse column's entries, and for a dense one the sample's rows. Only a
    sparse column writes `places_out`.
    """
    cdef double unit = 1 / column.norm
    cdef const double* values = column.values
    cdef const int32_t* rows = column.rows
    cdef Selection selection = sample.selection
    cdef int[ENTRIES_FILTERED_TOGETHER] drawn
    cdef Py_ssize_t i, place, count = 0
    if rows == NULL and sample.is_whole:
        for i in range(start, end):
            out[i - start] = <real>(values[i] * unit * roots[i])
    elif rows == NULL:
        scale_gathered(values, sample.rows + start, roots + start, unit, end - start, out)
    elif sample.is_whole:
        scale_gathered(roots, rows + start, values + start, unit, end - start, out)
        for i in range(start, end):
            places_out[i - start] = <index>rows[i]
    else:
        while start < end:
            for i in range(filter_entries(selection, rows + start, end - start, drawn)):
                prefetch_line(values + start, rows + start, drawn[i] + ENTRIES_FILTERED_TOGETHER)
                place = number_in(selection, rows[start + drawn[i]])
                out[count], places_out[count] = <real>(values[start + drawn[i]] * unit * roots[place]), <index>place
                count += 1
            start += ENTRIES_FILTERED_TOGETHER
        return count
    return end - start


cdef inline void scale_gathered(
    const double* scattered, const int32_t* at, const double* line, double unit, Py_ssize_t count, real* out
) noexcept nogil:
    cdef Py_ssize_t i = 0
    cdef FourDoubles products
    while i + 4 <= count:
        prefetch_line(line, at, i + PREFETCH_ENTRIES)
        products = gather_doubles(scattered, four_positions(at + i)) * unit * load_four(line + i)
        if real is float:
            (<FourFloats*>(out + i))[0] = narrow_four(products)
        else:
            (<FourDoubles*>(out + i))[0] = products
        i += 4
    while i < count:
        keep_loop_scalar()
        out[i] = <real>(scattered[at[i]] * unit * line[i])
        i += 1
