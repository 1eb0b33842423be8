# SVMlight lines: `target index:value ... # comment`, with qid:, sid: and cost: anywhere after the target.

ctypedef pair[int32_t, double] Feature

cdef struct Examples:
    double* targets
    double* costs
    int32_t* widths
    int32_t* lines
    int32_t* columns
    double* values
    Feature* sorting
    Py_ssize_t n_rows
    Py_ssize_t n_entries


cdef inline bint ends_example(char c) noexcept nogil:
    return is_line_end(c) or c == c'#'


cdef inline bint read_key(Cursor* cursor, const char* key) noexcept nogil:
    """Move past `key` and the blanks after it, if it stands at the cursor."""
    cdef Py_ssize_t length = 0
    while key[length] != 0:
        if cursor.at[length] != key[length]:
            return False
        length += 1
    cursor.at += length
    skip_blanks(cursor)
    return True


cdef bint read_named(Cursor* cursor, double* cost_out) noexcept nogil:
    """Read a qid:, sid: or cost: token. Requires a negative cost_out until the row has had a cost."""
    cdef double ignored
    if read_key(cursor, "qid:") or read_key(cursor, "sid:"):
        return read_number(cursor, c'#', &ignored)
    if not read_key(cursor, "cost:"):
        return fail(cursor, "pair")
    if cost_out[0] >= 0:
        return fail(cursor, "repeated cost")
    return read_number(cursor, c'#', cost_out) and (cost_out[0] >= 0 or fail(cursor, "negative cost"))


cdef inline bint read_feature(
    Cursor* cursor, uint32_t first, int32_t n_columns, int32_t* column_out, double* value_out
) noexcept nogil:
    cdef const char* token = cursor.at
    if not read_index(cursor, c':', first, n_columns, "feature", column_out) or cursor.at[0] != c':':
        while not ends_token(cursor.at[0], c':'):
            cursor.at += 1
        if cursor.at[0] != c':':
            cursor.fault = "pair"
        cursor.at = token
        return False
    cursor.at += 1
    skip_blanks(cursor)
    return read_number(cursor, c'#', value_out)


cdef int32_t sort_row(int32_t* columns, double* values, Py_ssize_t width, Feature* sorting) noexcept nogil:
    """Put a row's features in ascending order; return a column that comes twice, or -1."""
    cdef Py_ssize_t k
    for k in range(width):
        sorting[k].first, sorting[k].second = columns[k], values[k]
    sort(sorting, sorting + width)
    for k in range(width):
        columns[k], values[k] = sorting[k].first, sorting[k].second
        if k > 0 and columns[k] == columns[k - 1]:
            return columns[k]
    return -1


cdef bint read_examples(Cursor* cursor, uint32_t first, int32_t n_columns, Examples* out) noexcept nogil:
    cdef Py_ssize_t row = 0, count = 0, before
    cdef int32_t previous, repeated
    cdef bint ascending
    cdef double cost
    while find_data_line(cursor, c'#'):
        if not read_number(cursor, c'#', &out.targets[row]):
            return fail(cursor, "target")
        before, previous, ascending, cost = count, -1, True, -1
        skip_blanks(cursor)
        while not ends_example(cursor.at[0]):
            if cursor.at[0] > c'9':
                if not read_named(cursor, &cost):
                    return False
            elif read_feature(cursor, first, n_columns, &out.columns[count], &out.values[count]):
                ascending &= out.columns[count] > previous
                previous = out.columns[count]
                count += 1
            else:
                return False
            skip_blanks(cursor)
        if not ascending:
            repeated = sort_row(out.columns + before, out.values + before, count - before, out.sorting)
            if repeated >= 0:
                cursor.detail = repeated + first
                return fail(cursor, "repeated feature")
        out.costs[row] = cost if cost >= 0 else 1
        out.widths[row] = count - before
        out.lines[row] = cursor.line
        row += 1
        next_line(cursor)
    out.n_rows, out.n_entries = row, count
    return True
