# A subset of a line's positions as one bit each, so that filtering a sparse pass stays in cache.

from libc.string cimport memset

cdef extern from * nogil:
    int count_bits "__builtin_popcountll"(uint64_t word)
    int lowest_bit "__builtin_ctzll"(uint64_t word)

cdef enum:
    ENTRIES_FILTERED_TOGETHER = 256

cdef struct Selection:
    uint64_t* words     # NULL selects every position
    Py_ssize_t* ranks   # how many positions are selected before each word


cdef object select_positions(const Py_ssize_t[::1] positions, Py_ssize_t length, Selection* selection_out):
    """Select strictly ascending `positions` of range(length); return the array that must outlive the selection."""
    cdef Py_ssize_t i, previous = -1
    for i in range(positions.shape[0]):
        if not previous < positions[i] < length:
            raise ValueError(f"positions must ascend strictly, from 0 to below {length}")
        previous = positions[i]
    owner = np.empty(selection_bytes(length), np.uint8)
    selection_out[0] = selection_of(
        <const int64_t*>&positions[0] if positions.shape[0] else NULL, positions.shape[0], length, address_of(owner)
    )
    return owner


cdef inline Py_ssize_t selection_bytes(Py_ssize_t length) noexcept nogil:
    return (length // 64 + 1) * (sizeof(uint64_t) + sizeof(Py_ssize_t))


cdef inline Selection selection_of(
    const index* positions, Py_ssize_t count, Py_ssize_t length, char* memory
) noexcept nogil:
    cdef Py_ssize_t i, n_words = length // 64 + 1, rank = 0
    cdef Selection selection = Selection(<uint64_t*>memory, <Py_ssize_t*>(<uint64_t*>memory + n_words))
    cdef uint64_t word = 0
    memset(memory, 0, n_words * sizeof(uint64_t))
    for i in range(count):
        # Carried in a register, since reading back what was just stored is slow.
        word &= -<uint64_t>(positions[i] >> 6 == positions[i - (i > 0)] >> 6)
        word |= <uint64_t>1 << (positions[i] & 63)
        selection.words[positions[i] >> 6] = word
    for i in range(n_words):
        selection.ranks[i] = rank
        rank += count_bits(selection.words[i])
    return selection


cdef inline Py_ssize_t number_in(Selection selection, Py_ssize_t at) noexcept nogil:
    """Return the number of a selected position among the selected."""
    if selection.words == NULL:
        return at
    return selection.ranks[at >> 6] + count_bits(selection.words[at >> 6] & ((<uint64_t>1 << (at & 63)) - 1))


cdef inline uint64_t is_selected(Selection selection, uint64_t at) noexcept nogil:
    return selection.words[at >> 6] >> (at & 63) & 1


cdef inline Py_ssize_t list_bits(uint64_t bits, Py_ssize_t first, Py_ssize_t* numbers_out) noexcept nogil:
    """List the set bits, counting from `first`; return how many there are.

    Gathering outcomes as bits first is fast because a store whose address awaits one holds up later loads.
    """
    cdef Py_ssize_t i, count = count_bits(bits)
    for i in range(count):
        numbers_out[i], bits = first + lowest_bit(bits), bits & (bits - 1)
    return count


cdef inline uint64_t selected_bits(Selection selection, const index* at, Py_ssize_t count) noexcept nogil:
    """Return a bit for each of a line's next 64 entries, which is set if it is selected."""
    cdef uint64_t eight, bits = 0
    cdef int lane, i = 0, n_entries = <int>min(count, 64)
    while i + 8 <= n_entries:
        eight = 0
        for lane in range(7, -1, -1):
            keep_loop_scalar()
            eight = 2 * eight + is_selected(selection, at[i + lane])
        bits |= eight << i
        i += 8
    for i in range(i, n_entries):
        keep_loop_scalar()
        bits |= is_selected(selection, at[i]) << i
    return bits


cdef inline int filter_entries(Selection selection, const index* at, Py_ssize_t count, int* kept_out) noexcept nogil:
    """List the selected among a line's next ENTRIES_FILTERED_TOGETHER entries; return their number.

    There is no branch on the outcome, which could not be predicted.
    """
    cdef int lane, i = 0, n_entries = <int>min(count, ENTRIES_FILTERED_TOGETHER)
    cdef Py_ssize_t n_kept = 0
    if selection.words == NULL:
        for i in range(n_entries):
            kept_out[i] = i
        return n_entries
    while i + 4 <= n_entries:
        for lane in range(4):
            kept_out[n_kept] = i + lane
            n_kept += is_selected(selection, at[i + lane])
        i += 4
    for i in range(i, n_entries):
        kept_out[n_kept] = i
        n_kept += is_selected(selection, at[i])
    return <int>n_kept


cdef inline void prefetch_filter(const real* values, const index* at) noexcept nogil:
    cdef Py_ssize_t i = ENTRIES_FILTERED_TOGETHER
    while i < 2 * ENTRIES_FILTERED_TOGETHER:
        prefetch(at + i)
        if values != NULL:
            prefetch(values + i)
        i += 8
