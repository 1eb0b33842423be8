# What a pass can be asked to do.

cdef enum:
    ENTRIES_CHECKED_TOGETHER = 1 << 12

cdef enum Task:
    DOT_LINES
    DOT_LINES_AT
    COMBINE_LINES
    COMBINE_LINES_AT
    SURVEY_COLUMNS
    SURVEY_ROWS
    COLUMN_MOMENTS
    ROW_MOMENTS
    ABSOLUTE_SUM
    ONLY_CHECK

cdef struct Pass:
    Task task
    const Py_ssize_t* chosen    # the lines to visit, or NULL for all
    const double* vectors       # C-ordered, `width` to a row
    Py_ssize_t width
    const double* centres       # for moments by rows: what to subtract from each column
    Py_ssize_t centre_row       # and by columns: where to find that
    double even_weight          # of every row, or 0 if they differ
    double least_weight         # of a row, less rounding
    Selection positions         # for COMBINE_LINES_AT
    const int64_t* support      # for DOT_LINES_AT: the position of each of `vectors`
    Py_ssize_t n_support
    Py_ssize_t band, n_bands    # which share of each sparse line this turn takes; see `Storage.bands_for`
    bint* found_bad_index       # NULL once the indices are known to be in range


cdef inline Pass plain_pass(Task task) noexcept nogil:
    cdef Pass job
    memset(&job, 0, sizeof(job))
    job.task, job.width, job.n_bands = task, 1, 1
    return job
