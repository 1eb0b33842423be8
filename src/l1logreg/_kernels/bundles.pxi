# Dense lines four at a time. They share each load of the vector, and memory serves four streams faster than one.

cdef enum:
    BUNDLE = 4

cdef struct Bundle:
    # Places beyond `size` repeat a line. Each line thus rounds alike wherever it falls, and twins tie.
    const void* lines[BUNDLE]
    double factors[BUNDLE]
    Py_ssize_t labels[BUNDLE]   # for the caller
    int size


cdef inline bint bundle_up(Bundle* bundle, const void* line, double factor, Py_ssize_t label) noexcept nogil:
    """Add a line, to an empty bundle if it was full; return whether it is full now."""
    cdef int k, place = bundle.size % BUNDLE
    for k in range(BUNDLE if place == 0 else 0):
        bundle.lines[k], bundle.factors[k] = line, 0
    bundle.lines[place], bundle.factors[place], bundle.labels[place] = line, factor, label
    bundle.size = place + 1
    return bundle.size == BUNDLE


cdef inline bint is_part_full(const Bundle* bundle) noexcept nogil:
    return 0 < bundle.size < BUNDLE


cdef inline void dot_bundle(
    const real* type_of_lines, const Bundle* bundle, Py_ssize_t count, const double* vector, double* products_out,
    double* squares_out,
) noexcept nogil:
    """Write each line's dot product, and unless `squares_out` is NULL its squared norm, at its label."""
    cdef const real** lines = <const real**>bundle.lines
    cdef Doubles[BUNDLE] products, squares
    cdef Doubles x
    cdef Py_ssize_t i = 0, tail
    cdef int k
    cdef double product, square
    for k in range(BUNDLE):
        products[k] = squares[k] = no_doubles()
    while i + DOUBLE_LANES <= count:
        for k in range(BUNDLE):
            x = load(lines[k] + i)
            products[k] += x * load(vector + i)
            if squares_out != NULL:
                squares[k] += x * x
        i += DOUBLE_LANES
    for k in range(BUNDLE):
        product, square = lane_sum(products[k]), lane_sum(squares[k])
        for tail in range(i, count):
            keep_loop_scalar()
            product += lines[k][tail] * vector[tail]
            square += <double>lines[k][tail] * lines[k][tail]
        if k < bundle.size:
            products_out[bundle.labels[k]] = product
            if squares_out != NULL:
                squares_out[bundle.labels[k]] = square


cdef void dot_bundle_many(
    const real* type_of_lines, const Bundle* bundle, Py_ssize_t count, const double* vectors, Py_ssize_t width,
    double* products_out,
) noexcept nogil:
    """Do `dot_many` for each line, into the row of its label."""
    cdef const real** lines = <const real**>bundle.lines
    cdef FourDoubles[BUNDLE] lows, highs
    cdef Py_ssize_t i, column = 0
    cdef Strip strip
    cdef int k
    if width == 1:
        dot_bundle(type_of_lines, bundle, count, vectors, products_out, NULL)
    for k in range(bundle.size if 1 < width < 4 else 0):
        dot_many(lines[k], DENSE, count, vectors, width, products_out + bundle.labels[k] * width)
    while width >= 4 and column < width:
        strip = strip_at(column, width)
        for k in range(BUNDLE):
            lows[k] = highs[k] = four_doubles(0, 0, 0, 0)
        for i in range(count):
            for k in range(BUNDLE):
                lows[k] += load_four(vectors + i * width + strip.low) * <double>lines[k][i]
                highs[k] += load_four(vectors + i * width + strip.high) * <double>lines[k][i]
        for k in range(BUNDLE):
            if k < bundle.size:
                (<FourDoubles*>(products_out + bundle.labels[k] * width + strip.low))[0] = lows[k]
                (<FourDoubles*>(products_out + bundle.labels[k] * width + strip.high))[0] = highs[k]
        column += 8


cdef inline void add_bundle(
    const real* type_of_lines, const Bundle* bundle, Py_ssize_t count, Unaliased vector, Unaliased squares
) noexcept nogil:
    """Add each line times its factor to `vector`, and unless `squares` is NULL its entries' squares to that."""
    cdef const real** lines = <const real**>bundle.lines
    cdef const real* a = lines[0]
    cdef const real* b = lines[1]
    cdef const real* c = lines[2]
    cdef const real* d = lines[3]
    cdef double p = bundle.factors[0], q = bundle.factors[1], r = bundle.factors[2], s = bundle.factors[3]
    cdef double with_b = bundle.size > 1, with_c = bundle.size > 2, with_d = bundle.size > 3
    cdef Py_ssize_t i
    for i in range(count):
        vector[i] += (p * a[i] + q * b[i]) + (r * c[i] + s * d[i])
        if squares != NULL:
            squares[i] += (<double>a[i] * a[i] + with_b * b[i] * b[i]) + (with_c * c[i] * c[i] + with_d * d[i] * d[i])
