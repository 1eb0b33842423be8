"""Training rows in the form that the kernel reads, and the sums over their pairs."""

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._builds import load_kernels
from ..classifier import log_probabilities

if TYPE_CHECKING:
    from . import _pairs as kernels
else:
    kernels = load_kernels("l1logreg.nca._pairs")

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

SPARSE_BELOW = 0.25  # the share of nonzero entries under which the sparse kernel is the faster
ENTRIES_COPIED_TOGETHER = 1 << 16
CENTRE_ROWS = 64  # a column's median over so many rows is central enough
KEPT_BYTES = 64 << 20  # for affinities between the kernel's two passes: all of them up to 4,000 rows


class Neighbours:
    """Labelled rows under the distance `sum_r factors[r] |x_ir - x_jr| / scales[r]`.

    The layout depends on the values alone, so dense and sparse forms of the same data give the same bits.
    An object serves one thread at a time.
    """

    def __init__(self, X: Any, scales: Floats, codes: Indices, n_threads: int) -> None:
        self._scales = scales
        n_nonzero = np.count_nonzero(X.data if is_sparse(X) else X)
        self._is_sparse = n_nonzero < SPARSE_BELOW * X.shape[0] * X.shape[1]
        if self._is_sparse:
            X = sp.csc_array(X, dtype=np.float64)
            lowest, highest = column_bounds(X)
            self._signed = np.flatnonzero(lowest < 0)
            # A column without zeros may lie far from 0, and is moved there.
            self._floors = np.maximum(np.concatenate([lowest, -highest[self._signed]]), 0)
            # The feature that each of the kernel's columns belongs to.
            self._features = np.concatenate([np.arange(X.shape[1]), self._signed])
        else:
            X = _dense_copy(X)
            self._bounds = column_bounds(X)
            some_rows = np.sort(X[:: len(X) // CENTRE_ROWS + 1], axis=0)
            self._centres = some_rows[len(some_rows) // 2].copy()
        columns = self._laid_out(X)
        self._pairs = kernels.Pairs(_parts(columns), _parts(_by_rows(columns)), codes, n_threads, KEPT_BYTES)

    def agreement(
        self, factors: Floats, weights: Floats, is_wanted: Mask, sample: Indices | None = None
    ) -> tuple[float, Floats]:
        """Return `sum_i weights[i] sum_j P_ij [y_j = y_i]` and its derivatives by the factors.

        The sum is over all rows i, or those in `sample`. Only features that are wanted cost time and
        get a derivative; the others must have the factor 0.
        """
        if not self._is_sparse:
            return self._pairs.agreement(factors, weights, is_wanted, sample)
        features = self._features
        total, slopes = self._pairs.agreement(factors[features], weights, is_wanted[features], sample)
        return total, np.asarray(np.bincount(features, slopes), np.float64)

    def log_probabilities(self, X: Any, factors: Floats) -> Floats:
        """Return the logarithm of each class's share of `exp(-distance)` from each row of X."""
        if self._is_sparse:
            factors = factors[self._features]
            rows = _by_rows(self._laid_out(sp.csc_array(X, dtype=np.float64)))
        else:
            # Beyond the training range, a value is further from all rows alike. Far out, it would drown
            # their differences.
            rows = _dense_copy(X)
            rows = self._laid_out(np.clip(rows, *self._bounds, out=rows))
        scores = self._pairs.class_scores(_parts(rows), factors, factors != 0)
        return log_probabilities(scores)

    def _laid_out(self, X: Any) -> Any:
        """Centre and scale dense columns in place, or split sparse ones into scaled parts of one sign.

        The kernel subtracts sums of values, so they must be no larger than the differences.
        """
        if not self._is_sparse:
            X -= self._centres
            X /= self._scales
            return X
        parts = sp.hstack([X, -X[:, self._signed]], format="csc")
        with np.errstate(over="ignore"):  # a new row's infinity is never the lesser of a pair
            counts = np.diff(parts.indptr)
            parts.data = np.maximum(parts.data - self._floors.repeat(counts), 0)
            parts.data /= self._scales[self._features].repeat(counts)
        parts.eliminate_zeros()
        parts.sort_indices()
        return parts


def is_sparse(X: Any) -> bool:
    """Tell apart the two things that `Matrix.to_array` returns."""
    return not isinstance(X, np.ndarray)


def column_bounds(X: Any) -> tuple[Floats, Floats]:
    """Return each column's lowest and highest value."""
    lowest, highest = (
        (ends.toarray().ravel() if is_sparse(ends) else ends).astype(np.float64)
        for ends in (X.min(axis=0), X.max(axis=0))
    )
    return lowest, highest


def copy_of_rows(X: NDArray[Any], rows: Indices, dtype: Any) -> NDArray[Any]:
    """Return `X[rows]` in Fortran order. Copying in pieces keeps to the cache, and lets Ctrl-C in."""
    copy = np.empty((len(rows), X.shape[1]), dtype, order="F")
    step = max(16, ENTRIES_COPIED_TOGETHER // X.shape[1])
    for first in range(0, len(rows), step):
        copy[first : first + step] = X[rows[first : first + step]]
    return copy


def _dense_copy(X: Any) -> Floats:
    if is_sparse(X):
        return X.toarray(order="F").astype(np.float64, copy=False)
    return copy_of_rows(X, np.arange(len(X)), np.float64)


def _by_rows(columns: Any) -> Any:
    return columns.tocsr() if is_sparse(columns) else columns


def _parts(X: Any) -> Any:
    if not is_sparse(X):
        return X
    return X.data, X.indices.astype(np.int32, copy=False), X.indptr.astype(np.int64), X.shape[0]
