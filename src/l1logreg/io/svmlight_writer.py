"""Write SVMlight (LIBSVM) files."""

from itertools import pairwise
from typing import IO, Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from . import writing
from ._formatter import Formatter
from .files import File
from .output import open_output
from .writable import writable_array, writable_sparse


def write_svmlight(
    path: File,
    X: Any,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    zero_based: bool = False,
    n_threads: int | None = None,
) -> None:
    """Write examples as an SVMlight file, whole or not at all.

    Every number is the shortest decimal that reads back to the same bits. The format does not record a
    width: pass ``n_features`` to `read_svmlight` if the last columns are empty.

    Parameters
    ----------
    path : path or open binary file
        A path that ends in .gz, .bz2 or .xz is compressed.
    X : array_like or sparse array of shape (m, n)
        Finite real numbers. A dense matrix's zeros are left out.
    y : array_like of shape (m,)
        Numeric targets.
    sample_weight : array_like of shape (m,), optional
        Weights other than 1 are written as ``cost:`` tokens.
    zero_based : bool
        Whether indices start at 0.
    n_threads : int, optional
        By default, the cores that this process may use.
    """
    X = writable_sparse(X).tocsr() if sp.issparse(X) else writable_array(X, "X")
    if X.ndim != 2:
        raise ValueError(f"X must be a matrix, but it has {X.ndim} dimensions")
    m = X.shape[0]
    if not m:
        raise ValueError("X has no rows, and an SVMlight file needs at least one")
    targets = _one_a_row(y, "y", m)
    costs = np.ones(m) if sample_weight is None else _one_a_row(sample_weight, "sample_weight", m)
    if costs.min() < 0:
        raise ValueError(f"sample_weight[{costs.argmin()}] is negative: {costs.min()}")
    with open_output(path) as stream:
        write_rows(stream, X, targets, costs, zero_based, n_threads)


def write_rows(
    stream: IO[bytes],
    X: Any,
    targets: NDArray,
    costs: NDArray,
    zero_based: bool,
    n_threads: int | None,
    ending: bytes = b"\n",
) -> None:
    """Write a line, closed by `ending`, for each row of a checked CSR or dense matrix."""
    m, n = X.shape
    sparse = bool(sp.issparse(X))
    values_before = np.arange(m + 1) + (X.indptr if sparse else n * np.arange(m + 1))
    cuts = values_before.searchsorted(np.arange(0, values_before[-1], writing.BLOCK_VALUES))

    def format_rows(formatter: Formatter, span: tuple[int, int]) -> memoryview:
        rows = slice(*span)
        widths, columns, values = (_sparse_rows if sparse else _dense_rows)(X, *span)
        return formatter.svmlight(
            targets[rows],
            costs[rows],
            widths.astype(np.int64),
            columns.astype(np.int64),
            np.ascontiguousarray(values, np.float64),
            0 if zero_based else 1,
            ending,
        )

    writing.write_parts(stream, format_rows, list(pairwise(np.union1d(cuts, [m]).tolist())), n_threads)


def _sparse_rows(X: Any, start: int, stop: int) -> tuple[NDArray, NDArray, NDArray]:
    starts = X.indptr[start : stop + 1]
    entries = slice(starts[0], starts[-1])
    rows = sp.csr_array(
        (X.data[entries], X.indices[entries], starts - starts[0]), shape=(stop - start, X.shape[1]), copy=True
    )
    rows.sum_duplicates()  # SVMlight demands ascending indices
    return np.diff(rows.indptr), rows.indices, writable_array(rows.data, "a sum of duplicates in X")


def _dense_rows(X: NDArray, start: int, stop: int) -> tuple[NDArray, NDArray, NDArray]:
    rows = X[start:stop]
    kept = rows != 0
    return kept.sum(axis=1), kept.nonzero()[1], rows[kept]


def _one_a_row(values: ArrayLike, name: str, m: int) -> NDArray:
    vector = writable_array(values, name)
    if vector.shape not in ((m,), (m, 1)):
        raise ValueError(f"{name} must have one value for each of X's {m} rows, not shape {vector.shape}")
    return np.ascontiguousarray(vector.ravel(), np.float64)
