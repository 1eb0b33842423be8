"""The SVM problem, in the form that the solvers take.

With signs y_i = +1 or -1 and residuals r_i = y_i - x_i.w - intercept, the primal and its dual are

    minimize  ||w||^2 / 2 + sum_i C_i max(0, y_i r_i)
    maximize  sum_i y_i beta_i - ||X' beta||^2 / 2,   with 0 <= y_i beta_i <= C_i and sum_i beta_i = 0

The beta_i are the signed multipliers; at the optimum w = X' beta. Without an intercept their sum is free.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..matrix import Coefficients, Matrix, as_training_matrix
from ..matrix.interface import Floats, Indices
from .offsets import large_offsets, shifted
from .rows import Rows, inner

# Beyond these, the squares that the solvers form would overflow or vanish.
SMALLEST_NORM = 1e-140
SMALLEST_COST, LARGEST_COST = 1e-290, 1e290


class Problem:
    """The rows of positive weight, with their signs and costs, and the way back to the caller's X."""

    def __init__(
        self,
        matrix: Matrix,
        classes: NDArray[Any],
        signs: Floats,
        C: float | None,
        weights: Floats,
        norm_weights: Floats | None,
        fit_intercept: bool,
    ) -> None:
        """Row i costs `C * weights[i]`. The default C averages the rows' norms with `norm_weights`."""
        self.original_shape, self.fit_intercept = matrix.shape, fit_intercept
        self.classes, self.feature_names = classes, matrix.feature_names
        rows = Rows(matrix.to_array(), matrix.n_threads)
        squared_norms = _checked_squared_norms(rows, matrix, norm_weights)
        self.C = default_cost(squared_norms, norm_weights) if C is None else C
        _require_costs_in_range(self.C, weights, signs, squared_norms)

        costs = self.C * weights
        self._kept_rows: slice | Indices = slice(None)
        if costs.min() == 0:
            self._kept_rows = np.flatnonzero(costs)
            rows = Rows(rows.array[self._kept_rows], rows.n_threads)
        self.signs, self.costs = signs[self._kept_rows], costs[self._kept_rows]
        bounds = self.signs * self.costs
        self.lower, self.upper = np.minimum(bounds, 0), np.maximum(bounds, 0)
        self.rows, self.squared_norms = self._simplified(rows, squared_norms[self._kept_rows])
        self.mean_squared_norm = float(self.squared_norms.mean()) or 1 / float(self.costs.max())

    def _simplified(self, rows: Rows, squared_norms: Floats) -> tuple[Rows, Floats]:
        self._kept_columns = None
        if rows.shape[1] > rows.n_entries:
            rows, self._kept_columns = rows.without_empty_columns()
        self._moved, self._offsets = np.empty(0, np.intp), np.empty(0)
        if self.fit_intercept:
            self._moved, self._offsets = large_offsets(rows, squared_norms)
        if len(self._moved):
            rows = shifted(rows, self._moved, self._offsets)
            squared_norms = rows.loops.squared_norms()
        return rows, squared_norms

    def score_rounding(self, w: Floats) -> float:
        """Return about how far rounding can move a score near 1, on the caller's X."""
        return 1e-13 + 1e-15 * inner(np.abs(w[self._moved]), np.abs(self._offsets))

    def original_coefficients(self, w: Floats) -> Coefficients:
        found = Coefficients.from_dense(w)
        support = found.support if self._kept_columns is None else self._kept_columns[found.support]
        return Coefficients(self.original_shape[1], support, found.values)

    def original_intercept(self, w: Floats, intercept: float) -> float:
        return intercept - inner(w[self._moved], self._offsets)

    def original_multipliers(self, multipliers: Floats) -> Floats:
        padded = np.zeros(self.original_shape[0])
        padded[self._kept_rows] = multipliers
        padded.flags.writeable = False
        return padded


def default_cost(squared_norms: Floats, weights: Floats | None) -> float:
    """Return SVMlight's default C, 1 / mean(||x_i||)^2; or 1 if X is all zeros, where C changes nothing."""
    shares = None if weights is None else weights / weights.max()
    mean_norm = float(np.average(np.sqrt(squared_norms), weights=shares))
    return 1 / mean_norm / mean_norm if mean_norm else 1.0


def unweighted_default_cost(X: Any) -> float:
    """Return the default C as `svm_learn` takes it, whatever the rows' costs."""
    matrix = as_training_matrix(X, any_width=True)
    return default_cost(_checked_squared_norms(Rows(matrix.to_array(), 1), matrix, None), None)


def _checked_squared_norms(rows: Rows, matrix: Matrix, weights: Floats | None) -> Floats:
    squared_norms = rows.loops.squared_norms()
    if squared_norms.max() > SMALLEST_NORM**-2:
        matrix.survey(np.zeros((rows.shape[0], 1)))  # names the entry that is too large, if one alone is
        raise ValueError(
            f"row {squared_norms.argmax()} of X is too large (its norm is over 1e140); rescale X"
        )
    counted = slice(None) if weights is None else weights > 0
    if squared_norms[counted].max() < SMALLEST_NORM**2 and abs(rows.array[counted]).sum() > 0:
        raise ValueError(f"the values in X are too small (all below {SMALLEST_NORM:g}); rescale X")
    return squared_norms


def _require_costs_in_range(C: float, weights: Floats, signs: Floats, squared_norms: Floats) -> None:
    signed, most = signs * weights, LARGEST_COST / len(weights) / max(1.0, float(squared_norms.max()))
    for largest in (C * abs(float(signed.max())), C * abs(float(signed.min()))):
        if not SMALLEST_COST < largest < most:
            raise ValueError(
                f"C times a class's largest weight is {largest:g}, which is too "
                f"{'large' if largest > 1 else 'small'} to compute with; rescale C, the weights or X"
            )
