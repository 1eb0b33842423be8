"""Write Matrix Market files."""

from collections.abc import Iterable
from typing import IO, Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from . import writing
from ._formatter import Formatter
from .files import File
from .output import open_output
from .writable import writable_array, writable_sparse


def write_matrix_market(path: File, X: Any, *, comment: str = "", n_threads: int | None = None) -> None:
    """Write a matrix as a Matrix Market file, whole or not at all.

    Every number is the shortest decimal that reads back to the same bits.

    Parameters
    ----------
    path : path or open binary file
        A path that ends in .gz, .bz2 or .xz is compressed.
    X : array_like or sparse array
        Finite real numbers. A dense matrix is written as ``array`` and a sparse one as ``coordinate``.
        A vector becomes one column.
    comment : str, optional
        Text for the comment lines after the banner.
    n_threads : int, optional
        By default, the cores that this process may use.
    """
    X = writable_sparse(X) if sp.issparse(X) else writable_array(X, "X")
    if X.ndim == 1:
        X = X[:, None]
    if X.ndim != 2:
        raise ValueError(f"X must be a matrix or a vector, but it has {X.ndim} dimensions")
    with open_output(path) as stream:
        write_matrix(stream, X, comment.splitlines(), n_threads)


def write_matrix(stream: IO[bytes], X: Any, comments: Iterable[str], n_threads: int | None = None) -> None:
    """Write a two-dimensional array, or a CSR or CSC matrix, that has been checked."""
    if isinstance(X, np.ndarray):
        write_header(stream, "array", X.shape, comments)
        _write_values(stream, X, n_threads)
    else:
        write_header(stream, "coordinate", (*X.shape, X.nnz), comments)
        _write_entries(stream, X, n_threads)


def write_header(stream: IO[bytes], layout: str, sizes: Iterable[int], comments: Iterable[str]) -> None:
    """Write the banner, the comment lines and the size line."""
    width = 240  # C readers break on lines of 1,000 bytes, and a character takes up to four
    lines = [f"%%MatrixMarket matrix {layout} real general"]
    for comment in comments:
        step = 4 * width if comment.isascii() else width
        lines += [f"% {comment[start : start + step]}" for start in range(0, len(comment), step)] or ["%"]
    lines.append(" ".join(map(str, sizes)))
    stream.write("\n".join([*lines, ""]).encode(errors="replace"))


def _write_values(stream: IO[bytes], X: NDArray, n_threads: int | None) -> None:
    m, n = X.shape
    height = max(1, min(m, writing.BLOCK_VALUES))
    width = writing.BLOCK_VALUES // height

    def format_tile(formatter: Formatter, corner: tuple[int, int]) -> memoryview:
        i, j = corner
        tile = np.ascontiguousarray(X[i : i + height, j : j + width].T, np.float64)
        return formatter.table(tile.reshape(-1, 1))

    corners = [(i, j) for j in range(0, n, width) for i in range(0, m, height)]
    writing.write_parts(stream, format_tile, corners, n_threads)


def _write_entries(stream: IO[bytes], X: Any, n_threads: int | None) -> None:
    def format_entries(formatter: Formatter, start: int) -> memoryview:
        stop = min(start + writing.BLOCK_VALUES, X.nnz)
        first, last = X.indptr.searchsorted(np.array([start, stop - 1], X.indptr.dtype), side="right") - 1
        lengths = np.diff(X.indptr[first : last + 2].clip(start, stop))
        major = np.repeat(np.arange(first, last + 1, dtype=np.int64), lengths)
        minor = X.indices[start:stop].astype(np.int64)
        rows, columns = (major, minor) if X.format == "csr" else (minor, major)
        return formatter.coordinate(rows, columns, np.ascontiguousarray(X.data[start:stop], np.float64))

    writing.write_parts(stream, format_entries, range(0, X.nnz, writing.BLOCK_VALUES), n_threads)
