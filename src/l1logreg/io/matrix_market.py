"""Read Matrix Market files: whole, or as a stream of bounded blocks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ..memory import memory_shortage
from ._tokenizer import Tokenizer, run_starts
from .files import File
from .growing import GrowingArray, narrowed
from .matrix_market_header import Header, read_header
from .source import Source, open_source


def read_matrix_market(path: File | Source, *, n_threads: int | None = None) -> Any:
    """Read a matrix from a Matrix Market file.

    Parameters
    ----------
    path : path or open binary file
        A path that ends in .gz, .bz2 or .xz is decompressed.
    n_threads : int, optional
        By default, the cores that this process may use.

    Returns
    -------
    ndarray or sparse array
        Two-dimensional and float64. An ``array`` file gives a NumPy array in column order. A
        ``coordinate`` file gives a CSR array if it lists its entries row by row and else a CSC array,
        with sorted indices and duplicates added up.

    Raises
    ------
    FormatError
        If the file is not valid. The message names the file, line and cause.
    """
    with open_source(path) as source:
        return read_body(source, read_header(source), n_threads)


def read_vector(path: File | Source, role: str = "class", *, n_threads: int | None = None) -> NDArray:
    """Read a file of one row or one column, such as a class file, as a one-dimensional array."""
    with open_source(path) as source:
        header = read_header(source)
        m, n = header.shape
        if 1 not in header.shape:
            cause = f"a {role} file has one column or one row, but this is {m} x {n}"
            raise source.error(f"{cause}; are the feature and {role} files swapped?", header.line)
        _require_memory(source, header, 8 * m * n)
        vector = read_body(source, header, n_threads)
        return (vector.toarray() if header.sparse else vector).ravel()


def read_body(source: Source, header: Header, n_threads: int | None) -> Any:
    """Read all that follows the header into memory."""
    m, n = header.shape
    n_entries = header.n_entries
    if source.size is not None and 2 * n_entries > source.size:
        # The file cannot hold that many. Counting what it has ends in the error that gives both counts.
        for _ in (entry_blocks if header.sparse else value_blocks)(source, header, n_threads):
            pass
    needed = 16 * n_entries if header.sparse else 8 * m * n
    # A stream's header is believed only once its body has outlasted the first block.
    expected = 0 if memory_shortage(needed) else n_entries
    values = GrowingArray(np.float64)
    if not header.sparse:
        for block in value_blocks(source, header, n_threads):
            if values.size:
                _require_memory(source, header, needed)
            values.append(block, expected)
        return _dense(values.finish(), header)

    rows, columns = GrowingArray(np.int32), GrowingArray(np.int32)
    for entries in entry_blocks(source, header, n_threads):
        if values.size:
            _require_memory(source, header, needed)
        for array, block in zip((rows, columns, values), entries, strict=True):
            array.append(block, expected)
    return _compressed(source, header, rows.finish(), columns.finish(), values.finish())


def value_blocks(source: Source, header: Header, n_threads: int | None) -> Iterator[NDArray]:
    """Yield the values of an ``array`` body as they are listed. A block is valid until the next is taken."""
    count = n_data_lines = widest = first_width = 0
    for values, widths in source.blocks(Tokenizer.array, n_threads):
        count += len(values)
        n_data_lines += len(widths)
        if len(widths) and count <= header.n_entries:
            first_width, widest = first_width or widths[0], max(widest, widths.max())
            yield values
    _check_count(source, header, count, "values")

    m, n = header.shape
    if header.symmetry == "general":
        row_a_line = m > 1 and n > 1 and (n_data_lines, widest) == (m, n)
    else:
        side = n - (header.symmetry == "skew-symmetric")
        row_a_line = side > 2 and (n_data_lines, widest, first_width) == (side, side, 1)
    if row_a_line:
        raise source.error(
            f"the layout is ambiguous: its {n_data_lines} lines look like the rows of the {m} x {n} matrix, "
            "but an array file lists values column by column; write one value a line, in column order",
            header.line,
        )


def entry_blocks(
    source: Source, header: Header, n_threads: int | None
) -> Iterator[tuple[NDArray, NDArray, NDArray]]:
    """Yield zero-based rows, columns and values of a ``coordinate`` body, valid until the next are taken.

    A symmetric file's entries are mirrored. Duplicates are left as they are.
    """

    def tokenize(tokenizer: Tokenizer, text: memoryview) -> tuple[NDArray, ...]:
        return tokenizer.coordinate(text, *header.shape, header.pattern)

    count = triangle = 0
    for rows, columns, values, lines in source.blocks(tokenize, n_threads):
        count += len(values)
        if count > header.n_entries:
            continue
        yield rows, columns, values
        if header.symmetry == "general":
            continue
        skew = header.symmetry == "skew-symmetric"
        sides = np.sign(rows - columns)
        mirrored = sides != 0
        if not triangle and mirrored.any():
            triangle = sides[mirrored.argmax()]
        for bad, cause in (
            (sides * triangle < 0, "stores one triangle, but this has entries in both; call it 'general'"),
            (~mirrored & (values != 0) & skew, "has a zero diagonal, but this entry lies on it"),
        ):
            if bad.any():
                line = source.line + int(lines[bad.argmax()]) + 1
                raise source.error(f"a {header.symmetry} file {cause}", line)
        yield columns[mirrored], rows[mirrored], -values[mirrored] if skew else values[mirrored]
    _check_count(source, header, count, "entries")


def _check_count(source: Source, header: Header, count: int, what: str) -> None:
    if count != header.n_entries:
        cause = f"the size line promises {header.n_entries} {what}, but the file has {count}"
        raise source.error(cause, header.line)


def _require_memory(source: Source, header: Header, n_bytes: int) -> None:
    if shortage := memory_shortage(n_bytes):
        m, n = header.shape
        raise source.error(f"a {m} x {n} matrix of {header.n_entries} entries {shortage}", header.line)


def _dense(values: NDArray, header: Header) -> NDArray:
    if header.symmetry == "general":
        return values.reshape(header.shape, order="F")
    skew = header.symmetry == "skew-symmetric"
    n = header.shape[0]
    matrix = np.zeros((n, n), order="F")
    start = 0
    for j in range(n):
        column = values[start : start + n - j - skew]
        matrix[j + skew :, j] = column
        matrix[j, j + skew :] = -column if skew else column
        start += len(column)
    return matrix


def _compressed(source: Source, header: Header, rows: NDArray, columns: NDArray, values: NDArray) -> Any:
    """Return the entries as CSR or CSC: without moving them, where the file's order allows."""
    m, n = header.shape
    by_row = _ascends(rows)
    # A header alone must not be able to fill the memory: the matrix's index pointer, twice over, and
    # a few vectors to do anything with it.
    _require_memory(source, header, 32 * (m if by_row else n))
    matrix: Any
    if by_row or _ascends(columns):
        major, minor, build = (rows, columns, sp.csr_array) if by_row else (columns, rows, sp.csc_array)
        starts = run_starts(major, m if by_row else n)
        matrix = build((values, minor, narrowed(starts)), shape=(m, n))
        matrix.sum_duplicates()
    else:
        matrix = sp.coo_array((values, (rows, columns)), shape=(m, n)).tocsc()
    if matrix.nnz < len(values) and not np.isfinite(matrix.data).all():
        raise source.error("duplicate entries add up to more than double precision can hold")
    return matrix


def _ascends(indices: NDArray) -> bool:
    step = 2**17  # in pieces, to stay in cache and to give up early
    pieces = (indices[start : start + step + 1] for start in range(0, len(indices), step))
    return all((piece[1:] >= piece[:-1]).all() for piece in pieces)
