# A subset of a line's positions as one bit each, so that filtering a sparse pass stays in cache.

cdef extern from * nogil:
    int count_bits "__builtin_popcountll"(uint64_t word)

cdef enum:
    ENTRIES_FILTERED_TOGETHER = 256

cdef struct Selection:
    uint64_t* words     # NULL selects every position
    Py_ssize_t* ranks   # how many positions are selected before each word


cdef object select_positions(const Py_ssize_t[::1] positions, Py_ssize_t length, Selection* selection_out):
    """Select strictly ascending `positions` of range(length); return the array that must outlive the selection."""
    cdef Py_ssize_t i, n_words = length // 64 + 1, previous = -1, count = 0
    owner = np.zeros(2 * n_words, np.uint64)
    selection_out.words = <uint64_t*>address_of(owner)
    selection_out.ranks = <Py_ssize_t*>(selection_out.words + n_words)
    for i in range(positions.shape[0]):
        if not previous < positions[i] < length:
            raise ValueError(f"positions must ascend strictly, from 0 to below {length}")
        previous = positions[i]
        selection_out.words[previous >> 6] |= <uint64_t>1 << (previous & 63)
    for i in range(n_words):
        selection_out.ranks[i] = count
        count += count_bits(selection_out.words[i])
    return owner


cdef inline Py_ssize_t number_in(Selection selection, Py_ssize_t at) noexcept nogil:
    """Return the number of a selected position among the selected."""
    if selection.words == NULL:
        return at
    return selection.ranks[at >> 6] + count_bits(selection.words[at >> 6] & ((<uint64_t>1 << (at & 63)) - 1))


cdef inline int filter_entries(Selection selection, const index* at, Py_ssize_t count, int* kept_out) noexcept nogil:
    """List the selected among a line's next ENTRIES_FILTERED_TOGETHER entries; return their number.

    There is no branch on the outcome, which could not be predicted.
    """
    cdef int i, n_kept = 0
    for i in range(min(count, ENTRIES_FILTERED_TOGETHER)):
        kept_out[n_kept] = i
        n_kept += 1 if selection.words == NULL else selection.words[at[i] >> 6] >> (at[i] & 63) & 1
    return n_kept


cdef inline void prefetch_filter(const real* values, const index* at) noexcept nogil:
    cdef Py_ssize_t i = ENTRIES_FILTERED_TOGETHER
    while i < 2 * ENTRIES_FILTERED_TOGETHER:
        prefetch(at + i)
        if values != NULL:
            prefetch(values + i)
        i += 8
