# The body of a Matrix Market file.

cdef struct Values:
    double* values
    int32_t* widths
    Py_ssize_t n_values
    Py_ssize_t n_data_lines


cdef struct Entries:
    int32_t* rows
    int32_t* columns
    double* values
    int32_t* lines
    Py_ssize_t count


cdef bint read_values(Cursor* cursor, Values* out) noexcept nogil:
    """Read an `array` body: any number of values a line."""
    cdef Py_ssize_t count = 0, n_data_lines = 0, before
    while find_data_line(cursor, c'%'):
        before = count
        while not is_line_end(cursor.at[0]):
            if not read_number(cursor, c' ', &out.values[count]):
                return False
            count += 1
            skip_blanks(cursor)
        out.widths[n_data_lines] = count - before
        n_data_lines += 1
        next_line(cursor)
    out.n_values, out.n_data_lines = count, n_data_lines
    return True


cdef inline bint find_field(Cursor* cursor) noexcept nogil:
    skip_blanks(cursor)
    return not is_line_end(cursor.at[0]) or fail(cursor, "short entry")


cdef bint read_entries(
    Cursor* cursor, int32_t n_rows, int32_t n_columns, bint pattern, Entries* out
) noexcept nogil:
    """Read a `coordinate` body: a row, a column and (but for a pattern) a value on each line."""
    cdef Py_ssize_t count = 0
    while find_data_line(cursor, c'%'):
        if not (
            read_index(cursor, c' ', 1, n_rows, "row", &out.rows[count])
            and find_field(cursor)
            and read_index(cursor, c' ', 1, n_columns, "column", &out.columns[count])
        ):
            return False
        if pattern:
            out.values[count] = 1
        elif not (find_field(cursor) and read_number(cursor, c' ', &out.values[count])):
            return False
        skip_blanks(cursor)
        if not is_line_end(cursor.at[0]):
            return fail(cursor, "extra token")
        out.lines[count] = cursor.line
        count += 1
        next_line(cursor)
    out.count = count
    return True
