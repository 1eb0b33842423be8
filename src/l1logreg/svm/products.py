"""The products of the free rows that Newton's method factors.

Few rows become free or cease to be from one step to the next, so only their part is computed anew.
Row i counts with the weight `shares[i]`, and `level` times that is its stiffness.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..matrix.interface import Floats, Indices
from .rows import Rows

# So that Ctrl-C is heard, one library call gets at most so many multiplications, and so many entries to copy.
BLOCK_WORK, BLOCK_ENTRIES = 4e9, 2**17
# Below this share of stored entries, a sparse product beats a dense one.
SPARSE_PRODUCT_DENSITY = 0.03
# This share of the diagonal is added to it, so that huge dependent columns cannot make the system singular.
DAMPING = 1e-14
# Rows that are no longer free often come back, so the products of this many are kept.
SPARE_ROWS = 500


class ColumnProducts:
    """The lower triangle of X_F' diag(shares) X_F, in F order."""

    def __init__(self, rows: Rows, shares: Floats) -> None:
        self._rows, self._roots = rows, np.sqrt(shares)
        self._is_free = np.zeros(len(shares), bool)
        self._products, self._largest_diagonal = np.empty((0, 0)), np.empty(0)

    def over(self, free: Indices, level: float) -> Floats:
        """Return the products over the rows `free`. They are valid until the next call."""
        is_free = np.zeros(len(self._is_free), bool)
        is_free[free] = True
        changed = np.flatnonzero(is_free != self._is_free)
        came, went, self._is_free = changed[is_free[changed]], changed[~is_free[changed]], is_free
        if len(changed) < len(free):
            self._add(came, 1)
            np.maximum(self._largest_diagonal, self._products.diagonal(), out=self._largest_diagonal)
            self._add(went, -1)
            # The rows that went leave their rounding errors behind, which must stay well below the ridge.
            errors = 0.1 * DAMPING * level * self._largest_diagonal
            if (errors <= 1e-3 + DAMPING * level * self._products.diagonal()).all():
                return self._products
        self._products = np.zeros((self._rows.shape[1],) * 2, order="F")
        self._add(free, 1)
        self._largest_diagonal = self._products.diagonal().copy()
        return self._products

    def _add(self, chosen: Indices, sign: int) -> None:
        from scipy.linalg.blas import dsyrk  # slow to import, and most fits never come here

        n = len(self._products)
        for part in _slices(len(chosen), min(BLOCK_WORK / n**2, max(BLOCK_ENTRIES / n, 2 * n))):
            block = _in_faster_form(_scaled_rows(self._rows.array[chosen[part]], self._roots[chosen[part]]))
            if _is_sparse(block):
                self._products += (sign * block.T @ block).toarray(order="F")
            else:
                self._products = dsyrk(sign, block.T, 1, self._products, lower=1, overwrite_c=1)


class RowProducts:
    """The symmetric matrix A R^-1 A', for A = diag(shares)^(1/2) X_F and a diagonal ridge R."""

    def __init__(self, rows: Rows, shares: Floats) -> None:
        self._rows, self._roots = rows, np.sqrt(shares)
        self._known = np.empty(0, np.intp)
        self._products, self._ridge, self._level = np.empty((0, 0)), np.ones(1), np.nan

    def among(self, free: Indices, level: float) -> tuple[Floats, Floats]:
        """Return the products among the ascending rows `free`, and the ridge."""
        if level != self._level:
            self._level = level
            ridge = 1 + DAMPING * level * column_squares(self._rows, free, self._roots[free])
            if not np.allclose(self._ridge, ridge, rtol=0.01):
                self._ridge, self._known = ridge, free[:0]
        known = np.union1d(self._known, free)
        if len(known) > len(self._known):
            self._learn(known if len(known) <= len(free) + SPARE_ROWS else free)
        return _submatrix(self._products, self._known.searchsorted(free)), self._ridge

    def _learn(self, wanted: Indices) -> None:
        is_new = np.isin(wanted, self._known, assume_unique=True, invert=True)
        products = new = self._with(wanted, np.flatnonzero(is_new))
        if not is_new.all():
            products = _submatrix(self._products, self._known.searchsorted(wanted))
            products[is_new], products[:, is_new] = new, new.T
        self._known, self._products = wanted, products

    def _with(self, chosen: Indices, places: Indices) -> Floats:
        """Return the rows `places` of the products among the rows `chosen`."""
        k, n = len(chosen), self._rows.shape[1]
        taken, factors = self._rows.array[chosen], np.broadcast_to(1 / self._ridge, n)
        is_sparse = _is_sparse(taken)
        columns, density = (taken.T.tocsr(), max(taken.nnz, 1) / (k * n)) if is_sparse else (taken.T, 1.0)
        width = BLOCK_WORK / (k * max(len(places), k / 4)) / min(1, density / SPARSE_PRODUCT_DENSITY)
        products = np.zeros((len(places), k))
        for part in _slices(n, width):
            block = _in_faster_form(columns[part])
            if len(places) == k:  # NumPy halves the work of an array's product with itself
                block = left = _scaled_rows(block, np.sqrt(factors[part]))
            else:
                left = _scaled_rows(block[:, places], factors[part])
            product = left.T @ block
            products += product.toarray() if _is_sparse(product) else product
        products *= self._roots[chosen]
        products *= self._roots[chosen[places], None]
        return products


def column_squares(rows: Rows, chosen: Indices, factors: Floats) -> Floats:
    """Return the sums of squares of the columns of diag(factors) X[chosen]."""
    m, n = rows.shape
    squares = np.zeros(n)
    for part in _slices(len(chosen), max(BLOCK_ENTRIES, n) * m / (rows.n_entries + 1)):
        block = _scaled_rows(rows.array[chosen[part]], factors[part])
        squares += np.bincount(block.indices, block.data**2, n) if _is_sparse(block) else (block**2).sum(0)
    return squares


def _submatrix(matrix: Floats, places: Indices) -> Floats:
    """Return the rows and columns `places`; one beyond the end gets the last."""
    return matrix.take(places, 0, mode="clip").take(places, 1, mode="clip")


def _is_sparse(array: Any) -> bool:
    return not isinstance(array, np.ndarray)


def _in_faster_form(block: Any) -> Any:
    is_full = _is_sparse(block) and block.nnz >= SPARSE_PRODUCT_DENSITY * block.shape[0] * block.shape[1]
    return block.toarray() if is_full else block


def _scaled_rows(array: Any, factors: Floats) -> Any:
    if not _is_sparse(array):
        return array * factors[:, None]
    values = array.data * np.repeat(factors, np.diff(array.indptr))
    return sp.csr_array((values, array.indices, array.indptr), shape=array.shape)


def _slices(length: int, size: float) -> Iterator[slice]:
    step = max(1, int(size))
    return (slice(first, first + step) for first in range(0, length, step))
