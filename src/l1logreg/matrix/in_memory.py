"""NumPy arrays and SciPy's CSC and CSR matrices, used where they lie.

All four layouts are a sequence of lines (columns or rows) to the kernels. `X' u` and `X w` are the
same two operations on lines, with their roles exchanged between column-major and row-major data.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from .._kernel_module import core
from .coefficients import Coefficients
from .entries import LARGEST_ENTRY, LARGEST_FLOAT, is_worth_checking, refuse_entries_beyond
from .interface import Columns, Floats, Indices, Matrix

if TYPE_CHECKING:
    from .._core import Storage

# Picking a value out of a dense row, and a binary search, cost about as much as reading so many values.
GATHER_COST, SEARCH_COST = 8, 64
LONGEST_SHORT_ROW = 128  # even a few columns take most of such a row's cache lines


class InMemoryMatrix(Matrix):
    """A float32 or float64 array with contiguous columns or rows, or a CSC or CSR matrix."""

    def __init__(self, array: Any, feature_names: tuple[str, ...] | None, n_threads: int) -> None:
        self.shape, self.feature_names, self.n_threads = array.shape, feature_names, n_threads
        self.is_sparse = not isinstance(array, np.ndarray)
        self._array = array
        if self.is_sparse:
            self.reads_columns = array.format == "csc"
            self._storage = _sparse_storage(array)
        else:
            self.reads_columns = has_contiguous_rows(array.T) and array.shape[0] > 1
            self._storage = core.Storage.dense(array.T if self.reads_columns else array)
        self.n_entries = self._storage.n_entries

    @property
    def cheap_columns(self) -> int:
        # Long dense rows give up only the values asked for.
        return super().cheap_columns if self.is_sparse or self.shape[1] <= LONGEST_SHORT_ROW else 0

    def survey(self, vectors: Floats) -> tuple[Floats, Floats]:
        products, norms = self._storage.survey(vectors, self.reads_columns, self.n_threads)
        if not norms.max(initial=0) <= LARGEST_ENTRY:
            self._refuse_entries_beyond(LARGEST_ENTRY)
        return products, norms

    def correlate(self, vectors: Floats, columns: Indices) -> Floats:
        if self.reads_columns:
            return self._storage.dot_lines(vectors, columns, self.n_threads)
        return self._storage.combine_lines_at(vectors, columns, self.n_threads)

    def multiply(self, coefficients: Coefficients) -> Floats:
        scores = self._product(coefficients)
        if is_worth_checking(self.n_entries, scores):
            self._require_finite()
        return scores

    def _product(self, coefficients: Coefficients) -> Floats:
        support, values = coefficients.support, coefficients.values
        if self.reads_columns:
            chosen = None if len(support) == self.shape[1] else support
            return self._storage.combine_lines(values, chosen, self.n_threads)
        is_wide = coefficients.is_wide and self.shape[1] * values.shape[1] > self.n_entries // 8
        if is_wide and self.is_sparse and SEARCH_COST * self.n_entries < self.shape[1]:
            return self._product_by_search(coefficients)
        if is_wide and values.shape[1] > 1:
            storage, lines = self.take_columns(support)
            return storage.combine_lines(values, lines, self.n_threads)
        if not self.is_sparse and values.shape[1] == 1 and 0 < len(support) < self.shape[1] / GATHER_COST - 8:
            return self._storage.dot_lines_at(values, support, self.n_threads)
        return self._storage.dot_lines(coefficients.dense, None, self.n_threads)

    def _product_by_search(self, coefficients: Coefficients) -> Floats:
        """For a few rows of very many columns: look each entry up in the support, which needs no zeros."""
        self._require_finite()
        array, support, values = self._array, coefficients.support, coefficients.values
        columns = array.indices[: self.n_entries]
        places = np.searchsorted(support, columns)
        is_used = places < np.searchsorted(support, columns, side="right")
        used, starts = np.flatnonzero(is_used), np.concatenate([[0], is_used.cumsum()])[array.indptr]
        storage = core.Storage.sparse(array.data[used], places[used], starts, len(support))
        return storage.dot_lines(values, None, 1)

    def take_columns(self, columns: Indices, rows: Indices | None = None) -> Columns:
        storage, lines = self._storage, columns
        if not (self.reads_columns and storage.is_packable and rows is None):
            storage = storage.copy_columns(columns, rows, self.reads_columns, self.n_threads)
            lines = np.arange(len(columns))
        if storage.is_ascending(lines):
            return Columns(storage, lines)
        copy = storage.copy_columns(lines, None, True, self.n_threads)
        tidy = sp.csc_array(copy.arrays, shape=(copy.line_length, len(lines)))
        tidy.sum_duplicates()
        storage = core.Storage.sparse(tidy.data, tidy.indices.astype(np.int32), tidy.indptr, tidy.shape[0])
        return Columns(storage, np.arange(len(lines)))

    def column_moments(self, weights: Floats) -> tuple[Floats, Floats]:
        means, deviations = self._storage.column_moments(weights, self.reads_columns, self.n_threads)
        if self._storage.has_duplicates():  # rare, and cheaper to ask once a pass has checked the indices
            tidy = _sparse_storage(self.to_array())
            means, deviations = tidy.column_moments(weights, self.reads_columns, self.n_threads)
        if not deviations.max(initial=0) <= LARGEST_ENTRY:
            self._refuse_entries_beyond(LARGEST_ENTRY)
        if deviations.min(initial=0) < 0:
            raise core.too_small(int(deviations.argmin()))
        return means, deviations

    def to_array(self) -> Any:
        self._require_finite()
        if not self._storage.has_duplicates():
            return self._array
        tidy = type(self._array)(
            (self._array.data, self._array.indices, self._array.indptr), self.shape, copy=True
        )
        tidy.sum_duplicates()
        return tidy

    def _require_finite(self) -> None:
        if not np.isfinite(self._storage.absolute_sum(self.n_threads)):
            self._refuse_entries_beyond(LARGEST_FLOAT)

    def _refuse_entries_beyond(self, limit: float) -> None:
        refuse_entries_beyond(limit, self._array, self.reads_columns)


def has_contiguous_rows(array: np.ndarray) -> bool:
    """Whether each row of a 2-D array is one run of memory, with the rows in ascending order."""
    between, within = array.strides
    return (within == array.itemsize or array.shape[1] <= 1) and (between > 0 or array.shape[0] <= 1)


def _sparse_storage(array: Any) -> "Storage":
    line_length, n_lines = array.shape if array.format == "csc" else array.shape[::-1]
    if len(array.indptr) != n_lines + 1:
        raise ValueError(f"X is not a valid sparse matrix: its indptr does not fit its shape {array.shape}")
    return core.Storage.sparse(array.data, array.indices, array.indptr, line_length)
