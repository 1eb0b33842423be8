# The work that grows with the number of features: distances, and their derivatives.
#
# Since |a - b| = a + b - 2 min(a, b), a pair of rows needs only the weighted sum of its minima, the
# *overlap*. That is two instructions a feature. For data without negative entries the minimum is 0
# wherever either row has a zero, so sparse columns cost only their entries.
#
# A *block* of rows lies across the lanes of VECTORS registers. A *tile* holds a value for each pair of
# the block's rows with the training rows `first` to `last`, as VECTORS vectors for each training row.

cdef extern from * nogil:
    """
    #if defined(__x86_64__)
    #include <immintrin.h>
    #endif
    #define spread(x) ((x) - no_doubles())
    #define blend(mask, v, w) ((Doubles)(((Bits)(mask) & (Bits)(v)) | (~(Bits)(mask) & (Bits)(w))))
    #define if_equal(a, b, v, otherwise) blend((a) == (b), v, otherwise)
    #if VECTOR_BYTES == 64
    #define lesser(a, b) ((Doubles)_mm512_min_pd((__m512d)(a), (__m512d)(b)))
    #elif VECTOR_BYTES == 32
    #define lesser(a, b) ((Doubles)_mm256_min_pd((__m256d)(a), (__m256d)(b)))
    #elif defined(__x86_64__)
    #define lesser(a, b) ((Doubles)_mm_min_pd((__m128d)(a), (__m128d)(b)))
    #else
    #define lesser(a, b) blend((a) < (b), a, b)
    #endif
    #define BLOCK_ROWS (4 * DOUBLE_LANES) /* VECTORS registers */
    """
    enum:
        BLOCK_ROWS
    Doubles spread(double x)
    Doubles if_equal(Doubles a, Doubles b, Doubles v, Doubles otherwise)
    Doubles lesser(Doubles a, Doubles b)

cdef enum:
    VECTORS = 4
    GROUP = 4  # dense columns taken together; their block values then fill 16 registers
    CACHED_ENTRIES = 1_500_000  # on less data, prefetching costs more than it saves

cdef struct Table:
    # Dense data lies column by column and has no `indices`. Sparse data is CSC or CSR, ascending.
    const double* values
    const int32_t* indices
    const int64_t* starts
    Py_ssize_t n_rows

cdef struct Panel:
    # A block's values: a slot of VECTORS vectors for each feature that concerns it.
    Doubles* values
    int32_t* features
    int32_t* live       # the slots whose features count in the distance
    int32_t* slot_of    # for sparse data; all -1 between uses
    Py_ssize_t n_slots
    Py_ssize_t n_live


cdef void fill_panel(
    Panel* panel, const Table* source, const Py_ssize_t* rows, int n_rows,
    const int32_t* wanted, Py_ssize_t n_wanted, const uint8_t* is_wanted, const double* factors,
) noexcept nogil:
    """Gather the wanted features of `rows` from dense or CSR data. Lanes without a row hold 0."""
    cdef double* values = <double*>panel.values
    cdef Py_ssize_t slot, entry, lane, feature
    if source.indices == NULL:
        panel.n_slots = n_wanted
        for slot in range(n_wanted):
            feature = panel.features[slot] = wanted[slot]
            memset(values + slot * BLOCK_ROWS, 0, BLOCK_ROWS * sizeof(double))
            for lane in range(n_rows):
                values[slot * BLOCK_ROWS + lane] = source.values[feature * source.n_rows + rows[lane]]
    else:
        panel.n_slots = 0
        for lane in range(n_rows):
            for entry in range(source.starts[rows[lane]], source.starts[rows[lane] + 1]):
                feature = source.indices[entry]
                if not is_wanted[feature]:
                    continue
                if panel.slot_of[feature] < 0:
                    panel.slot_of[feature], panel.features[panel.n_slots] = panel.n_slots, feature
                    memset(values + panel.n_slots * BLOCK_ROWS, 0, BLOCK_ROWS * sizeof(double))
                    panel.n_slots += 1
                values[<Py_ssize_t>panel.slot_of[feature] * BLOCK_ROWS + lane] = source.values[entry]
        for slot in range(panel.n_slots):
            panel.slot_of[panel.features[slot]] = -1
    panel.n_live = 0
    for slot in range(panel.n_slots):
        panel.live[panel.n_live] = slot
        panel.n_live += factors[panel.features[slot]] != 0


cdef struct Piece:
    # The part of a training column that a tile covers.
    const double* values
    const int32_t* rows  # NULL if dense
    Py_ssize_t count


cdef inline Piece piece_of(
    const Table* columns, Py_ssize_t feature, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    """Requires first == 0 of sparse columns, whose tiles are never split."""
    if columns.indices == NULL:
        return Piece(columns.values + feature * columns.n_rows + first, NULL, last - first)
    cdef Py_ssize_t start = columns.starts[feature], count = columns.starts[feature + 1] - start
    if last < columns.n_rows:
        count = first_at_or_after(columns.indices + start, count, last)
    return Piece(columns.values + start, columns.indices + start, count)


cdef inline void prefetch_piece(Piece piece) noexcept nogil:
    """Pieces of dense columns are too short for the processor to see them coming."""
    cdef Py_ssize_t line
    for line in range(piece.count // 8 + 1):
        prefetch(piece.values + 8 * line)


cdef void add_overlaps(
    const Panel* panel, const Table* columns, const double* factors, Py_ssize_t first, Py_ssize_t last,
    Doubles* tile,
) noexcept nogil:
    """Add to each pair in the tile twice its overlap, over the live features."""
    cdef Py_ssize_t done = 0, ahead
    cdef bint is_uncached = panel.n_slots * columns.n_rows > CACHED_ENTRIES
    while columns.indices == NULL and done + GROUP <= panel.n_live:
        for ahead in range(done + GROUP, min(done + 2 * GROUP, panel.n_live) if is_uncached else 0):
            prefetch_piece(piece_of(columns, panel.features[panel.live[ahead]], first, last))
        add_overlaps_of(GROUP, panel, panel.live + done, columns, factors, first, last, tile)
        done += GROUP
    for done in range(done, panel.n_live):
        add_overlaps_of(1, panel, panel.live + done, columns, factors, first, last, tile)


cdef inline void add_overlaps_of(
    int width, const Panel* panel, const int32_t* slots, const Table* columns, const double* factors,
    Py_ssize_t first, Py_ssize_t last, Doubles* tile,
) noexcept nogil:
    """Do so for `width` features, a constant that lets the compiler unroll every loop but the long one."""
    cdef Doubles[GROUP][VECTORS] ours
    cdef Doubles[GROUP] twice, theirs
    cdef Piece[GROUP] pieces
    cdef Doubles* pairs
    cdef Doubles total
    cdef Py_ssize_t g, v, entry
    for g in range(width):
        pieces[g] = piece_of(columns, panel.features[slots[g]], first, last)
        twice[g] = spread(2 * factors[panel.features[slots[g]]])
        for v in range(VECTORS):
            ours[g][v] = panel.values[<Py_ssize_t>slots[g] * VECTORS + v]
    for entry in range(pieces[0].count):
        pairs = tile + VECTORS * (entry if width > 1 or pieces[0].rows == NULL else pieces[0].rows[entry])
        for g in range(width):
            theirs[g] = spread(pieces[g].values[entry])
        for v in range(VECTORS):
            total = pairs[v]
            for g in range(width):
                total += twice[g] * lesser(ours[g][v], theirs[g])
            pairs[v] = total


cdef void weigh_minima(
    const Panel* panel, const Table* columns, Py_ssize_t first, Py_ssize_t last, const Doubles* tile,
    double* sums_out,
) noexcept nogil:
    """Add to each feature's sum its minima over the tile's pairs, each times the tile's value."""
    cdef Py_ssize_t done = 0, ahead
    cdef bint is_uncached = panel.n_slots * columns.n_rows > CACHED_ENTRIES
    while columns.indices == NULL and done + GROUP <= panel.n_slots:
        for ahead in range(done + GROUP, min(done + 2 * GROUP, panel.n_slots) if is_uncached else 0):
            prefetch_piece(piece_of(columns, panel.features[ahead], first, last))
        weigh_minima_of(GROUP, panel, done, columns, first, last, tile, sums_out)
        done += GROUP
    for done in range(done, panel.n_slots):
        weigh_minima_of(1, panel, done, columns, first, last, tile, sums_out)


cdef inline void weigh_minima_of(
    int width, const Panel* panel, Py_ssize_t slot, const Table* columns, Py_ssize_t first, Py_ssize_t last,
    const Doubles* tile, double* sums_out,
) noexcept nogil:
    cdef Doubles[GROUP][VECTORS] ours
    cdef Doubles[GROUP][2] sums  # two for each feature, or the additions would wait for each other
    cdef Doubles theirs
    cdef Piece[GROUP] pieces
    cdef const Doubles* pairs
    cdef Py_ssize_t g, v, entry
    for g in range(width):
        pieces[g] = piece_of(columns, panel.features[slot + g], first, last)
        sums[g][0] = sums[g][1] = no_doubles()
        for v in range(VECTORS):
            ours[g][v] = panel.values[(slot + g) * VECTORS + v]
    for entry in range(pieces[0].count):
        pairs = tile + VECTORS * (entry if width > 1 or pieces[0].rows == NULL else pieces[0].rows[entry])
        for g in range(width):
            theirs = spread(pieces[g].values[entry])
            for v in range(VECTORS):
                sums[g][v % 2] += pairs[v] * lesser(ours[g][v], theirs)
    for g in range(width):
        sums_out[panel.features[slot + g]] += lane_sum(sums[g][0] + sums[g][1])
