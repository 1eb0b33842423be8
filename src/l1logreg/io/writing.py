"""What the writers share: checking the numbers, and formatting blocks of them in threads."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from itertools import cycle
from typing import IO, Any, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ._formatter import Formatter
from .pipeline import jobs_in_flight, run_in_order, worker_count

Part = TypeVar("Part")

BLOCK_VALUES = 2**15  # about a megabyte of text


def write_parts(
    stream: IO[bytes],
    format_part: Callable[[Formatter, Part], memoryview],
    parts: Sequence[Part],
    n_threads: int | None,
) -> None:
    """Write the text of each part, in order."""
    n_workers = min(worker_count(n_threads), max(len(parts), 1))
    formatters = cycle([Formatter() for _ in range(jobs_in_flight(n_workers))])
    jobs: Iterable = (partial(format_part, next(formatters), part) for part in parts)
    with closing(run_in_order(jobs, n_workers)) as texts:
        for text in texts:
            while len(text):  # an unbuffered stream may take only a part
                text = text[stream.write(text) or len(text) :]


def write_table(stream: IO[bytes], table: NDArray, n_threads: int | None = None) -> None:
    """Write a line for each row of a two-dimensional array."""
    step = max(1, BLOCK_VALUES // max(1, table.shape[1]))

    def format_rows(formatter: Formatter, start: int) -> memoryview:
        return formatter.table(np.ascontiguousarray(table[start : start + step], np.float64))

    write_parts(stream, format_rows, range(0, len(table), step), n_threads)


def write_decisions(stream: IO[bytes], scores: NDArray, with_labels: bool, n_threads: int | None) -> None:
    """Write decision values as SVMlight's predictions file."""

    def format_scores(formatter: Formatter, start: int) -> memoryview:
        return formatter.decisions(np.ascontiguousarray(scores[start : start + BLOCK_VALUES]), with_labels)

    write_parts(stream, format_scores, range(0, len(scores), BLOCK_VALUES), n_threads)


def writable_array(values: Any, name: str) -> NDArray:
    """Return `values` as an array, having checked that it will read back the same from text."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values, which the file cannot hold")
    array = np.asarray(values)
    if array.dtype == object and not any(isinstance(value, str | bytes) for value in array.flat):
        try:
            array = array.astype(np.float64)  # a data frame whose columns differ in type
        except TypeError as error:
            raise ValueError(f"{name} must hold real numbers: {error}") from None
    _check_values(array, name, lambda k: np.unravel_index(k, array.shape))
    return array


def writable_sparse(X: Any) -> Any:
    """Return a checked CSR or CSC array of the sparse `X`, on the same buffers where it can be."""
    if X.ndim == 1:
        X = X.reshape((X.shape[0], 1))
    if X.format not in ("csr", "csc"):
        X = X.tocsr()
    # SciPy's check may replace a matrix's attributes, so it gets a matrix of its own.
    X = (sp.csr_array if X.format == "csr" else sp.csc_array)((X.data, X.indices, X.indptr), shape=X.shape)
    X.check_format(full_check=True)
    _check_values(X.data, "X", lambda k: (X.tocoo().row[k], X.tocoo().col[k]))
    return X


def _check_values(values: NDArray, name: str, locate: Callable[[int], Iterable]) -> None:
    if values.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {values.dtype} values")
    if not values.size or values.dtype.kind == "b":
        return
    if values.dtype.kind == "f":
        largest: Any = np.finfo(np.float64).max
        cause = "the file can hold only finite double-precision numbers"
    else:
        largest, cause = 2**53, "a whole number beyond 2^53 would not read back the same"
    if not -largest <= values.min().item() <= values.max().item() <= largest:
        first = int(np.argmin((values >= -np.array(largest)) & (values <= np.array(largest))))
        where = ", ".join(str(index) for index in locate(first))
        raise ValueError(f"{name}[{where}] is {values.flat[first]}: {cause}")
