# The tokens that both formats share: blanks, line ends, numbers and indices.
#
# The text always ends in a line end, so a scan that stops at one needs no other bound. A function that
# returns false has recorded the fault in the cursor.

cdef extern from "<charconv>" namespace "std" nogil:
    cdef cppclass errc:
        bint operator==(errc)
    const errc NO_ERROR "std::errc()"

    cdef cppclass from_chars_result:
        const char* ptr
        errc ec
    from_chars_result parse_double "std::from_chars"(const char*, const char*, double&)


cdef struct Cursor:
    const char* at
    const char* end
    int32_t line  # line ends passed so far
    const char* fault  # a key of faults.py, or NULL
    int64_t detail  # the figure that the fault's message quotes


cdef inline bint fail(Cursor* cursor, const char* fault) noexcept nogil:
    cursor.fault = fault
    return False


cdef inline bint is_line_end(char c) noexcept nogil:
    return c == c'\n' or c == c'\r'


cdef inline bint is_blank(char c) noexcept nogil:
    return c == c' ' or c == c'\t' or c == c'\f' or c == c'\v'


cdef inline bint is_digit(char c) noexcept nogil:
    return c'0' <= c <= c'9'


cdef inline bint ends_token(char c, char also) noexcept nogil:
    return c == c' ' or c'\t' <= c <= c'\r' or c == also


cdef inline void skip_blanks(Cursor* cursor) noexcept nogil:
    while is_blank(cursor.at[0]):
        cursor.at += 1


cdef inline void next_line(Cursor* cursor) noexcept nogil:
    """Move past the rest of the line and its LF, CRLF or CR."""
    while not is_line_end(cursor.at[0]):
        cursor.at += 1
    if cursor.at[0] == c'\r' and cursor.at + 1 < cursor.end and cursor.at[1] == c'\n':
        cursor.at += 1
    cursor.at += 1
    cursor.line += 1


cdef inline bint find_data_line(Cursor* cursor, char comment) noexcept nogil:
    """Move from a line's start to the next token outside a comment; return false at the end of the text."""
    while cursor.at < cursor.end:
        skip_blanks(cursor)
        if not is_line_end(cursor.at[0]) and cursor.at[0] != comment:
            return True
        next_line(cursor)
    return False


cdef const char* parse_unusual(const char* start, char also, double* value_out) noexcept nogil:
    """Parse what from_chars leaves: a plus sign, Fortran's D exponent, underflow to 0.

    Return the token's end, or NULL if it is not a finite number.
    """
    cdef char[1100] spelled  # the longest exact decimal of a double has 1,077 characters
    cdef size_t length = 0
    if start[0] == c'+' and start[1] != c'-':
        start += 1
    while not ends_token(start[length], also):
        if length == sizeof(spelled):
            return NULL
        spelled[length] = c'e' if start[length] == c'D' or start[length] == c'd' else start[length]
        length += 1
    cdef from_chars_result parsed = parse_double(spelled, spelled + length, value_out[0])
    if length == 0 or parsed.ptr != spelled + length:
        return NULL
    if not parsed.ec == NO_ERROR:
        with gil:  # from_chars does not say which end of the range was passed
            value_out[0] = float(spelled[:length])
    return start + length if isfinite(value_out[0]) else NULL


cdef inline bint read_number(Cursor* cursor, char also, double* value_out) noexcept nogil:
    """Read a finite number, which must end at white space or at the character `also`."""
    if is_digit(cursor.at[0]) and ends_token(cursor.at[1], also):  # most values of binary and count data
        value_out[0] = cursor.at[0] - c'0'
        cursor.at += 1
        return True
    cdef from_chars_result parsed = parse_double(cursor.at, cursor.end, value_out[0])
    if not (parsed.ec == NO_ERROR and ends_token(parsed.ptr[0], also) and isfinite(value_out[0])):
        parsed.ptr = parse_unusual(cursor.at, also, value_out)
        if parsed.ptr == NULL:
            return fail(cursor, "number")
    cursor.at = parsed.ptr
    return True


cdef inline bint read_index(
    Cursor* cursor, char also, uint32_t first, uint32_t count, const char* beyond, int32_t* index_out
) noexcept nogil:
    """Read one of the `count` whole numbers from `first` on, as its offset from `first`."""
    cdef uint32_t index = 0
    cdef double value
    cdef const char* end = cursor.at
    while is_digit(end[0]):
        index = 10 * index + <uint32_t>(end[0] - c'0')
        end += 1
    # Up to nine digits cannot overflow. Any other spelling, such as 2.0 or 1e+05, is read as a number.
    if not (0 < end - cursor.at <= 9 and ends_token(end[0], also) and index - first < count):
        end = parse_unusual(cursor.at, also, &value)
        if end == NULL or value != floor(value) or value < 0:
            return fail(cursor, "index")
        if value < first:
            return fail(cursor, "zero index")
        if value - first >= count:
            cursor.detail = count
            return fail(cursor, beyond)
        index = <uint32_t>value
    index_out[0] = index - first
    cursor.at = end
    return True
