"""The Newton system of the smoothed SVM, which involves only the free rows F.

With S their stiffnesses, eliminating the intercept centres them on their weighted mean, and leaves

    (I + B' B) direction = right-hand side,   where B = S^(1/2) (X_F - mean).

It is factored in the smaller of B's two dimensions, or solved by conjugate gradients if both are large.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..matrix.interface import Floats, Indices
from .rows import Rows, inner

# A larger factorization would be slower than conjugate gradients, and would keep Ctrl-C waiting.
LARGEST_FACTOR = 2000
# For the same reason, one library call gets at most so many multiplications, and so many entries to copy.
BLOCK_WORK, BLOCK_ENTRIES = 2e9, 2**18
MOST_ENTRIES_TO_FACTOR_BY_ROWS = 2e7
# Below this share of stored entries, a sparse product beats a dense one.
SPARSE_GRAM_DENSITY = 0.03
# This share of the diagonal is added to it, so that huge dependent columns cannot make it singular.
DAMPING = 1e-14
CG_ACCURACY, MAX_CG_ITERATIONS = 0.2, 500
# On text, the whole diagonal is a poor preconditioner. This share of it still tames outsized columns.
DIAGONAL_SHARE = 0.05


class FreeRows:
    """B, as (I - unit unit') S^(1/2) X_F. Without an intercept, `unit` is 0."""

    def __init__(self, rows: Rows, free: Indices, stiffness: Floats, fit_intercept: bool) -> None:
        self.rows, self.free, self.roots = rows, free, np.sqrt(stiffness)
        self.total_stiffness = float(stiffness.sum())
        self.unit = self.roots / self.total_stiffness**0.5 * fit_intercept
        self.along_unit = rows.combine(self.unit * self.roots, free)

    def times(self, vector: Floats) -> Floats:
        return self._centred(self.roots * self.rows.scores(vector, self.free))

    def transposed_times(self, vector: Floats) -> Floats:
        return self.rows.combine(self.roots * self._centred(vector), self.free)

    def copy(self, part: slice = slice(None)) -> Any:
        """Return rows of S^(1/2) X_F, not centred."""
        return _scaled_rows(self.rows.array[self.free[part]], self.roots[part])

    def column_squares(self) -> Floats:
        """Return the sums of squares of the columns of S^(1/2) X_F."""
        m, n = self.rows.shape
        squares = np.zeros(n)
        for part in _slices(len(self.free), max(BLOCK_ENTRIES, n) * m / (self.rows.n_entries + 1)):
            block = self.copy(part)
            squares += (
                np.bincount(block.indices, block.data**2, n) if _is_sparse(block) else (block**2).sum(0)
            )
        return squares

    def _centred(self, vector: Floats) -> Floats:
        return vector - self.unit * inner(self.unit, vector)


class NewtonSystem:
    """Solves for Newton steps, and counts the conjugate-gradient iterations that they take."""

    def __init__(self, rows: Rows, fit_intercept: bool) -> None:
        self.rows, self.fit_intercept, self.cg_iterations = rows, fit_intercept, 0

    def solve(
        self, free: Indices, stiffness: Floats, gradient: Floats, intercept_gradient: float
    ) -> tuple[Floats, float]:
        """Return the Newton step of the weights and of the intercept."""
        if len(free) == 0:  # nothing resists the intercept, so the line search must find its scale
            return -gradient, -intercept_gradient / float(stiffness.sum())
        B = FreeRows(self.rows, free, stiffness[free], self.fit_intercept)
        mean = B.along_unit / B.total_stiffness**0.5
        right = intercept_gradient * mean - gradient

        k, (m, n) = len(free), self.rows.shape
        if n <= min(1.5 * k + 100, LARGEST_FACTOR):
            direction = _solve_by_columns(B, right)
        elif k <= LARGEST_FACTOR and self.rows.n_entries * k / m <= MOST_ENTRIES_TO_FACTOR_BY_ROWS:
            direction = _solve_by_rows(B, right)
        else:
            direction = self._conjugate_gradients(B, right)
        return direction, -intercept_gradient / B.total_stiffness - inner(mean, direction)

    def _conjugate_gradients(self, B: FreeRows, right: Floats) -> Floats:
        squares = B.column_squares()
        ridge = 1 + DAMPING * squares
        diagonal = ridge + DIAGONAL_SHARE * np.maximum(squares - B.along_unit**2, 0)
        solution, residual = np.zeros_like(right), right.copy()
        search = residual / diagonal
        size = first_size = inner(residual, search)
        for _ in range(MAX_CG_ITERATIONS):
            if size <= CG_ACCURACY**2 * first_size:
                break
            self.cg_iterations += 1
            product = ridge * search + B.transposed_times(B.times(search))
            step = size / inner(search, product)
            solution += step * search
            residual -= step * product
            preconditioned = residual / diagonal
            last_size, size = size, inner(residual, preconditioned)
            search = preconditioned + size / last_size * search
        return solution


def _solve_by_columns(B: FreeRows, right: Floats) -> Floats:
    n = len(right)
    system = np.zeros((n, n))
    for part in _slices(len(B.free), min(BLOCK_WORK / n**2, max(BLOCK_ENTRIES / n, 2 * n))):
        system += _gram(B.copy(part))
    ridge = 1 + DAMPING * system.diagonal()
    system -= np.outer(B.along_unit, B.along_unit)
    return _solve_definite(system, ridge, right)


def _solve_by_rows(B: FreeRows, right: Floats) -> Floats:
    """Use Woodbury's identity: (R + B'B)^-1 = R^-1 - R^-1 B' (I + B R^-1 B')^-1 B R^-1, for a ridge R."""
    k, ridge = len(B.free), 1 + DAMPING * B.column_squares()
    columns = _scaled_rows(B.copy().T, ridge**-0.5)
    density = columns.nnz / (k * len(ridge)) if _is_sparse(columns) else 1.0
    system = np.zeros((k, k))
    for part in _slices(len(ridge), BLOCK_WORK / k**2 / min(1, max(density, 1e-9) / SPARSE_GRAM_DENSITY)):
        system += _gram(columns[part])
    ridge_of_rows = 1 + 0.1 * DAMPING * system.trace()
    side = system @ B.unit
    side -= B.unit * (inner(side, B.unit) / 2)
    system -= np.outer(side, B.unit) + np.outer(B.unit, side)
    return (
        right - B.transposed_times(_solve_definite(system, ridge_of_rows, B.times(right / ridge)))
    ) / ridge


def _solve_definite(system: Floats, ridge: Floats | float, right: Floats) -> Floats:
    """Add the ridge to the system's diagonal, or more where rounding has outgrown it, and solve."""
    from scipy.linalg.lapack import dposv  # slow to import, and most fits never come here

    for factor in (1, 1e2, 1e4, 1e8):
        system.flat[:: len(system) + 1] += factor * ridge
        _, solution, failed = dposv(system.T, right, lower=True)
        if not failed:
            return solution
    raise FloatingPointError("the Newton system is not positive definite")


def _is_sparse(array: Any) -> bool:
    return not isinstance(array, np.ndarray)


def _gram(block: Any) -> Floats:
    if _is_sparse(block):
        if block.nnz < SPARSE_GRAM_DENSITY * block.shape[0] * block.shape[1]:
            return (block.T @ block).toarray()
        block = block.toarray()
    return block.T @ block


def _scaled_rows(array: Any, factors: Floats) -> Any:
    if not _is_sparse(array):
        return array * factors[:, None]
    array = array.tocsr()
    values = array.data * np.repeat(factors, np.diff(array.indptr))
    return sp.csr_array((values, array.indices, array.indptr), shape=array.shape)


def _slices(length: int, size: float) -> Iterator[slice]:
    step = max(1, int(size))
    return (slice(first, first + step) for first in range(0, length, step))
