# What one thread does with one block of rows.
#
# With the affinity E_ij = exp(-d_ij), row i's *agreement* is p_i = sum_j E_ij [y_j = y_i] / sum_j E_ij.
# The derivative of -sum_i s_i p_i by a feature's factor is sum_ij c_ij |x_i - x_j|, where the *pull*
# c_ij = s_i P_ij ([y_j = y_i] - p_i) is E_ij times one of two numbers that belong to row i.

cdef enum:
    TILE_ROWS = 96  # so that a tile of dense data stays in the first-level cache
    ROWS_AHEAD = 24  # kept tiles come from far beyond that cache

# Unshifted affinities stop falling near 1e-261. Beside a total above this one, that does not show.
cdef double SMALLEST_TOTAL = 1e-200
# A row that agrees less has no pull worth the risk of slow subnormal numbers.
cdef double SMALLEST_AGREEMENT = 1e-20

cdef struct Job:
    Table columns               # the training rows
    Table source                # where blocks come from
    const double* codes         # each training row's class
    const double* factors       # each feature's multiplier in the distance
    double* sizes               # each training row's sum of factor times value
    int32_t* wanted             # the features to gather: the live ones, and any whose slope is asked for
    const uint8_t* is_wanted
    Py_ssize_t n_wanted
    const Py_ssize_t* rows      # the rows of `source` to work on
    Py_ssize_t n_rows
    Py_ssize_t n_classes
    const double* weights       # s_i, for each training row
    double* pull_if_same        # for each training row
    double* pull_if_other
    double* results             # an agreement, or n_classes scores, for each of `rows`
    Doubles* kept               # the affinities of the first `n_kept` blocks, between the symmetric passes
    Py_ssize_t n_kept

cdef struct Tally:
    # One thread's scratch and sums.
    Panel panel
    Doubles* strip              # room for a tile of all training rows
    double* by_class            # 2 * n_classes * BLOCK_ROWS
    double* totals              # for each training row: its affinities,
    double* same                # those within its class,
    double* pulls               # and the pulls of its pairs
    double* minima              # for each feature: pull times minimum, over all pairs

cdef struct Block:
    Py_ssize_t start            # its first position in job.rows
    int n_rows
    const Py_ssize_t* rows
    Doubles[VECTORS] codes
    Doubles[VECTORS] shifts     # subtracted from closeness before exp
    Doubles[VECTORS] totals
    Doubles[VECTORS] same
    Doubles[VECTORS] pull_if_same
    Doubles[VECTORS] pull_if_other
    Doubles[VECTORS] pulls


cdef void sum_below_diagonal(const Job* job, Tally* tally, Py_ssize_t number) noexcept nogil:
    """First symmetric pass: add the affinities between a block and the rows before it to both sides' sums."""
    cdef Block block
    open_block(job, tally, number, &block)
    take_lanes(&block, job.codes, block.codes, 0)
    take_lanes(&block, job.sizes, block.shifts, INFINITY)
    cdef Py_ssize_t first = 0, last, end = block.start + block.n_rows
    cdef Doubles* tile
    while first < end:
        last = tile_end(job, first, end)
        tile = kept_tile(job, number, first) if number < job.n_kept else tally.strip
        affinities_below_diagonal(job, tally, &block, first, last, tile)
        sum_affinities(job, tally, &block, first, last, tile, True)
        first = last
    add_lanes(&block, block.totals, tally.totals)
    add_lanes(&block, block.same, tally.same)


cdef void pull_below_diagonal(const Job* job, Tally* tally, Py_ssize_t number) noexcept nogil:
    """Second symmetric pass: add up the pulls of the same pairs, both directions at once."""
    cdef Block block
    open_block(job, tally, number, &block)
    take_lanes(&block, job.codes, block.codes, 0)
    take_lanes(&block, job.sizes, block.shifts, INFINITY)
    take_lanes(&block, job.pull_if_same, block.pull_if_same, 0)
    take_lanes(&block, job.pull_if_other, block.pull_if_other, 0)
    cdef Py_ssize_t first = 0, last, end = block.start + block.n_rows
    cdef Doubles* tile = tally.strip
    while first < end:
        last = tile_end(job, first, end)
        if number < job.n_kept:
            tile = kept_tile(job, number, first)
        else:
            affinities_below_diagonal(job, tally, &block, first, last, tile)
        sum_pulls(job, tally, &block, first, last, tile, True)
        first = last
    add_lanes(&block, block.pulls, tally.pulls)


cdef void pull_whole_rows(const Job* job, Tally* tally, Py_ssize_t number) noexcept nogil:
    """Find a block's agreements and pulls from its distances to all rows, less each row's smallest."""
    cdef Block block
    cdef Py_ssize_t m = job.columns.n_rows, first = 0, last, lane, j, v
    open_block(job, tally, number, &block)
    take_lanes(&block, job.codes, block.codes, 0)
    fill_strip(job, tally)
    for lane in range(block.n_rows):
        (<double*>tally.strip)[block.rows[lane] * BLOCK_ROWS + lane] = -INFINITY
    for v in range(VECTORS):
        block.shifts[v] = tally.strip[v]
    for j in range(m):
        for v in range(VECTORS):
            block.shifts[v] = -lesser(-block.shifts[v], -tally.strip[j * VECTORS + v])
    exponentiate(<double*>tally.strip, m, <double*>block.shifts)
    sum_affinities(job, tally, &block, 0, m, tally.strip, False)
    for lane in range(block.n_rows):
        job.results[block.start + lane] = settle_row(
            (<double*>block.totals)[lane], (<double*>block.same)[lane], job.weights[block.rows[lane]],
            <double*>block.pull_if_same + lane, <double*>block.pull_if_other + lane,
        )
    while first < m:
        last = tile_end(job, first, m)
        sum_pulls(job, tally, &block, first, last, tally.strip + first * VECTORS, False)
        first = last
    add_lanes(&block, block.pulls, tally.pulls)


cdef void score_classes(const Job* job, Tally* tally, Py_ssize_t number) noexcept nogil:
    """Write the logarithm of each class's affinity to a block of new rows, up to a constant for each row."""
    cdef Block block
    cdef double* nearest = tally.by_class
    cdef double* sums = nearest + job.n_classes * BLOCK_ROWS
    cdef double* strip = <double*>tally.strip
    cdef Py_ssize_t j, k, lane, at
    open_block(job, tally, number, &block)
    fill_strip(job, tally)
    for at in range(job.n_classes * BLOCK_ROWS):
        nearest[at], sums[at] = -INFINITY, 0
    # Each class has a shift of its own, so that a far class's logarithm is still right.
    for j in range(job.columns.n_rows):
        at = <Py_ssize_t>job.codes[j] * BLOCK_ROWS
        for lane in range(BLOCK_ROWS):
            nearest[at + lane] = max(nearest[at + lane], strip[j * BLOCK_ROWS + lane])
    for j in range(job.columns.n_rows):
        at = <Py_ssize_t>job.codes[j] * BLOCK_ROWS
        exponentiate(strip + j * BLOCK_ROWS, 1, nearest + at)
        for lane in range(BLOCK_ROWS):
            sums[at + lane] += strip[j * BLOCK_ROWS + lane]
    for lane in range(block.n_rows):
        for k in range(job.n_classes):
            at = k * BLOCK_ROWS + lane
            job.results[(block.start + lane) * job.n_classes + k] = nearest[at] + log(sums[at])


cdef inline double settle_row(
    double total, double same, double weight, double* pull_if_same_out, double* pull_if_other_out
) noexcept nogil:
    """Return a row's agreement, and set the numbers that turn its affinities into pulls."""
    cdef double agreement = same / total
    cdef double scale = weight / total if agreement > SMALLEST_AGREEMENT else 0
    pull_if_same_out[0], pull_if_other_out[0] = scale * (1 - agreement), -scale * agreement
    return agreement


cdef void open_block(const Job* job, Tally* tally, Py_ssize_t number, Block* block_out) noexcept nogil:
    memset(block_out, 0, sizeof(Block))
    block_out.start = number * BLOCK_ROWS
    block_out.n_rows = min(<Py_ssize_t>BLOCK_ROWS, job.n_rows - block_out.start)
    block_out.rows = job.rows + block_out.start
    fill_panel(
        &tally.panel, &job.source, block_out.rows, block_out.n_rows,
        job.wanted, job.n_wanted, job.is_wanted, job.factors,
    )


cdef inline void take_lanes(
    const Block* block, const double* by_row, Doubles* lanes_out, double filler
) noexcept nogil:
    cdef int lane
    for lane in range(BLOCK_ROWS):
        (<double*>lanes_out)[lane] = by_row[block.rows[lane]] if lane < block.n_rows else filler


cdef inline void add_lanes(const Block* block, const Doubles* lanes, double* by_row) noexcept nogil:
    cdef int lane
    for lane in range(block.n_rows):
        by_row[block.rows[lane]] += (<const double*>lanes)[lane]


cdef inline Py_ssize_t tile_end(const Job* job, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    return min(first + TILE_ROWS, end) if job.columns.indices == NULL else end


cdef inline Py_ssize_t rows_kept_before(Py_ssize_t number) noexcept nogil:
    return BLOCK_ROWS * (number * (number + 1) // 2)


cdef inline Doubles* kept_tile(const Job* job, Py_ssize_t number, Py_ssize_t first) noexcept nogil:
    return job.kept + (rows_kept_before(number) + first) * VECTORS


cdef void fill_tile(
    const Job* job, const Tally* tally, Py_ssize_t first, Py_ssize_t last, Doubles* tile_out
) noexcept nogil:
    """Write each pair's *closeness*: the size of the block's row, less the distance."""
    cdef Py_ssize_t j, v
    for j in range(last - first):
        for v in range(VECTORS):
            tile_out[j * VECTORS + v] = spread(-job.sizes[first + j])
    add_overlaps(&tally.panel, &job.columns, job.factors, first, last, tile_out)


cdef void fill_strip(const Job* job, Tally* tally) noexcept nogil:
    cdef Py_ssize_t first = 0, last
    while first < job.columns.n_rows:
        last = tile_end(job, first, job.columns.n_rows)
        fill_tile(job, tally, first, last, tally.strip + first * VECTORS)
        first = last


cdef void affinities_below_diagonal(
    const Job* job, const Tally* tally, const Block* block, Py_ssize_t first, Py_ssize_t last,
    Doubles* tile_out,
) noexcept nogil:
    cdef Py_ssize_t j, lane
    fill_tile(job, tally, first, last, tile_out)
    for j in range(max(first, block.start), last):
        for lane in range(j - block.start + 1):
            (<double*>tile_out)[(j - first) * BLOCK_ROWS + lane] = -INFINITY
    exponentiate(<double*>tile_out, last - first, <const double*>block.shifts)


cdef inline void exponentiate(Unaliased tile, Py_ssize_t count, const double* shifts) noexcept nogil:
    cdef Py_ssize_t j, lane
    for j in range(count):
        for lane in range(BLOCK_ROWS):
            tile[j * BLOCK_ROWS + lane] = exp_of_negative(tile[j * BLOCK_ROWS + lane] - shifts[lane])


cdef inline void sum_affinities(
    const Job* job, Tally* tally, Block* block, Py_ssize_t first, Py_ssize_t last, const Doubles* tile,
    bint symmetric,
) noexcept nogil:
    """Add a tile to the block's sums and, if `symmetric`, to those of the training rows."""
    cdef Block ours = block[0]  # a copy can live in registers
    cdef Doubles affinity, within, their_total, their_same, code
    cdef Py_ssize_t j, v
    for j in range(first, last):
        code, their_total, their_same = spread(job.codes[j]), no_doubles(), no_doubles()
        for v in range(VECTORS):
            affinity = tile[(j - first) * VECTORS + v]
            within = if_equal(ours.codes[v], code, affinity, no_doubles())
            ours.totals[v] += affinity
            ours.same[v] += within
            their_total += affinity
            their_same += within
        if symmetric:
            tally.totals[j] += lane_sum(their_total)
            tally.same[j] += lane_sum(their_same)
    for v in range(VECTORS):
        block.totals[v], block.same[v] = ours.totals[v], ours.same[v]


cdef inline void sum_pulls(
    const Job* job, Tally* tally, Block* block, Py_ssize_t first, Py_ssize_t last, const Doubles* tile,
    bint symmetric,
) noexcept nogil:
    """Turn a tile's affinities into pulls, at the start of the strip, and add them to every sum."""
    cdef Block ours = block[0]
    cdef Doubles pull, theirs, code, if_same = no_doubles(), if_other = no_doubles()
    cdef Doubles* pulls = tally.strip
    cdef Py_ssize_t j, v
    for j in range(first, last):
        code, theirs = spread(job.codes[j]), no_doubles()
        if symmetric:
            if_same, if_other = spread(job.pull_if_same[j]), spread(job.pull_if_other[j])
        for v in range(VECTORS):
            prefetch(tile + (j - first + ROWS_AHEAD) * VECTORS + v)
            pull = tile[(j - first) * VECTORS + v] * if_equal(
                ours.codes[v], code, ours.pull_if_same[v] + if_same, ours.pull_if_other[v] + if_other
            )
            pulls[(j - first) * VECTORS + v] = pull
            ours.pulls[v] += pull
            theirs += pull
        tally.pulls[j] += lane_sum(theirs)
    for v in range(VECTORS):
        block.pulls[v] = ours.pulls[v]
    weigh_minima(&tally.panel, &job.columns, first, last, pulls, tally.minima)
