"""The Newton system of the smoothed SVM, which involves only the free rows F.

With S their stiffnesses, eliminating the intercept centres them on their weighted mean, and leaves

    (I + B' B) direction = right-hand side,   where B = S^(1/2) (X_F - mean).

It is factored in the smaller of B's two dimensions. If both are large, conjugate gradients solve it for as
long as they cost less than a factorization would.
"""

from collections.abc import Callable

import numpy as np

from ..matrix.interface import Floats, Indices
from .products import DAMPING, ColumnProducts, RowProducts, column_squares
from .rows import Rows, inner

# Up to the first size, the system is always factored. Beyond the second, a factorization would take too much
# memory and keep Ctrl-C waiting.
SMALL_FACTOR, LARGEST_FACTOR = 2000, 5000
MOST_ENTRIES_TO_FACTOR_BY_ROWS = 5e7
# A factorization of size n takes about as long as reading n^3 / CUBE_FOR_AN_ENTRY entries of X.
CUBE_FOR_AN_ENTRY = 100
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

    def _centred(self, vector: Floats) -> Floats:
        return vector - self.unit * inner(self.unit, vector)


class NewtonSystem:
    """Solves for Newton steps, and counts the conjugate-gradient iterations that they take.

    Row i has the stiffness `level * shares[i]`.
    """

    def __init__(self, rows: Rows, shares: Floats, fit_intercept: bool) -> None:
        self.rows, self.shares, self.fit_intercept, self.cg_iterations = rows, shares, fit_intercept, 0
        self._of_columns, self._of_rows = ColumnProducts(rows, shares), RowProducts(rows, shares)
        self._recent_cg_iterations = 0.0  # for a step, as a moving mean

    def solve(
        self, free: Indices, level: float, gradient: Floats, intercept_gradient: float
    ) -> tuple[Floats, float]:
        """Return the Newton step of the weights and of the intercept."""
        if len(free) == 0:  # nothing resists the intercept, so the line search must find its scale
            return -gradient, -intercept_gradient / (level * float(self.shares.sum()))
        B = FreeRows(self.rows, free, level * self.shares[free], self.fit_intercept)
        mean = B.along_unit / B.total_stiffness**0.5
        direction = self._method(len(free))(B, level, intercept_gradient * mean - gradient)
        return direction, -intercept_gradient / B.total_stiffness - inner(mean, direction)

    def _method(self, n_free: int) -> Callable[[FreeRows, float, Floats], Floats]:
        m, n = self.rows.shape
        entries = self.rows.n_entries * n_free / m
        cg_work = 2 * self._recent_cg_iterations * (entries + 5 * min(n, entries))
        largest = min(max(SMALL_FACTOR, (CUBE_FOR_AN_ENTRY * cg_work) ** (1 / 3)), LARGEST_FACTOR)
        if n <= min(1.5 * n_free + 100, largest):
            return self._by_columns
        if n_free <= largest and entries <= MOST_ENTRIES_TO_FACTOR_BY_ROWS:
            return self._by_rows
        return self._by_conjugate_gradients

    def _by_columns(self, B: FreeRows, level: float, right: Floats) -> Floats:
        from scipy.linalg.blas import dsyr

        products = self._of_columns.over(B.free, level)
        ridge = 1 + DAMPING * level * products.diagonal()
        return _solve_definite(
            lambda: dsyr(-1, B.along_unit, 1, a=level * products, overwrite_a=1), ridge, right
        )

    def _by_rows(self, B: FreeRows, level: float, right: Floats) -> Floats:
        """Use Woodbury's identity: (R + B'B)^-1 = R^-1 - R^-1 B' (I + B R^-1 B')^-1 B R^-1, for a ridge R."""
        from scipy.linalg.blas import dsyr2

        products, ridge = self._of_rows.among(B.free, level)
        side = products @ B.unit
        side -= B.unit * (inner(side, B.unit) / 2)
        weights = _solve_definite(
            lambda: dsyr2(-level, side, B.unit, 1, a=level * products.T, overwrite_a=1),
            1 + 0.1 * DAMPING * level * products.trace(),
            B.times(right / ridge),
        )
        return (right - B.transposed_times(weights)) / ridge

    def _by_conjugate_gradients(self, B: FreeRows, level: float, right: Floats) -> Floats:
        m, n = self.rows.shape
        if not self.rows.is_sparse or self.rows.n_entries * len(B.free) / m >= n:
            return self._conjugate_gradients(B, right)
        # In the many columns that no free row touches, the system is the identity.
        narrow, columns = Rows(self.rows.array[B.free], self.rows.n_threads).without_empty_columns()
        B = FreeRows(narrow, np.arange(len(B.free)), level * self.shares[B.free], self.fit_intercept)
        solution = right.copy()
        solution[columns] = self._conjugate_gradients(B, right[columns])
        return solution

    def _conjugate_gradients(self, B: FreeRows, right: Floats) -> Floats:
        squares, before = column_squares(B.rows, B.free, B.roots), self.cg_iterations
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
        self._recent_cg_iterations += (self.cg_iterations - before - self._recent_cg_iterations) / 3
        return solution


def _solve_definite(lower_triangle: Callable[[], Floats], ridge: Floats | float, right: Floats) -> Floats:
    """Add the ridge to a new system's diagonal, or more where rounding has outgrown it, and solve."""
    from scipy.linalg.lapack import dposv  # slow to import, and most fits never come here

    for factor in (1, 1e2, 1e4, 1e8):
        system = lower_triangle()
        system.flat[:: len(system) + 1] += factor * ridge
        _, solution, failed = dposv(system, right, lower=True, overwrite_a=True)
        if not failed:
            return solution
    raise FloatingPointError("the Newton system is not positive definite")
