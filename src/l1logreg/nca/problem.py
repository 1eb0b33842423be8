"""The checked data of an NCA fit, and its objective.

The solvers do not move the feature weights w, but the *factors* `w^2 range / (scale length_scale)`, which
multiply columns of range 1. The objective has the same minima. Its penalty is then linear, so that weights
reach exactly 0 and can leave it again, and one tolerance serves for columns in any units.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from ..labels import as_numbers, training_labels
from ..matrix import as_matrix, as_training_matrix
from .neighbours import Floats, Indices, Mask, Neighbours, column_bounds, copy_of_rows, is_sparse
from .options import Options

# A distance is a difference of sums of factors, with rounding errors in proportion to them.
LARGEST_FACTOR = 1e10
# No slope of the mean agreement is this steep, so a feature that costs more cannot leave 0.
PROHIBITIVE_COST = 1.0


class Problem:
    """Training rows of positive weight, and the objective over the factors of their varying columns."""

    def __init__(self, X: Any, y: ArrayLike, options: Options) -> None:
        matrix = as_training_matrix(X, options.n_threads)
        self.classes, self.codes, given = training_labels(y, matrix.shape[0], options.sample_weight)
        self.feature_names = matrix.feature_names
        kept = np.arange(matrix.shape[0]) if given is None else np.flatnonzero(given)
        rows = matrix.to_array()
        # The model keeps this copy, whatever becomes of the caller's X.
        self.rows: Any = (
            sp.csr_array(rows)[kept] if matrix.is_sparse else copy_of_rows(rows, kept, rows.dtype)
        )
        self.codes = self.codes[kept]
        weights = np.ones(len(kept)) if given is None else given[kept] / given.max()
        self.weights: Floats = weights / weights.sum()
        self.options = replace(
            options,
            sample_weight=None if given is None else given[kept],
            initial_weights=_checked_initial_weights(options.initial_weights, matrix.shape[1]),
        )

        ranges = _column_ranges(self.rows)
        self.scales = self._scales(ranges)
        # One constant column stands in where all are, so that there is always something to solve for.
        any_varies = ranges.any()
        self._columns = np.flatnonzero(ranges) if any_varies else np.arange(1)
        ranges = np.where(ranges > 0, ranges, 1)[self._columns]
        with np.errstate(over="ignore"):
            reach = ranges / self.scales[self._columns] / float(options.length_scale)
        self._reach = np.maximum(reach, 1e-200)  # the factor that the weight 1 gives
        self.start = self._starting_factors() if any_varies else np.zeros(1)
        varying = self.rows if len(self._columns) == matrix.shape[1] else self.rows[:, self._columns]
        self._neighbours = Neighbours(varying, ranges, self.codes, matrix.n_threads)
        self._last_full: tuple[Floats, tuple[float, Floats]] | None = None

    @property
    def n_rows(self) -> int:
        return len(self.codes)

    @property
    def default_alpha(self) -> float:
        return 1 / self.n_rows

    def costs(self, alpha: float) -> Floats:
        """Return the penalty on one unit of each factor, capped where the factor must be 0 anyway."""
        with np.errstate(over="ignore"):
            return np.minimum(alpha / self._reach, PROHIBITIVE_COST)

    def evaluate(
        self, factors: Floats, costs: Floats, is_wanted: Mask, sample: Indices | None = None
    ) -> tuple[float, Floats]:
        """Return the objective, and its gradient where `is_wanted`, which must cover every nonzero factor.

        A `sample` of rows, drawn in proportion to their weights, gives an estimate of both.
        """
        weights = self.weights if sample is None else np.full(self.n_rows, 1 / len(sample))
        if sample is None and is_wanted.all():
            # A descent at the next alpha begins with the sums that the last one ended with.
            if self._last_full is None or not np.array_equal(factors, self._last_full[0]):
                self._last_full = factors.copy(), self._neighbours.agreement(factors, weights, is_wanted)
            agreement, slopes = self._last_full[1]
        else:
            agreement, slopes = self._neighbours.agreement(factors, weights, is_wanted, sample)
        return float(costs @ factors) - agreement, costs - slopes

    def null_objective(self, sample: Indices | None = None) -> float:
        """Return the objective at w = 0, where every other row is an equally likely neighbour."""
        agreements = (np.bincount(self.codes)[self.codes] - 1) / (self.n_rows - 1)
        return -float(self.weights @ agreements if sample is None else agreements[sample].mean())

    def feature_weights(self, factors: Floats) -> Floats:
        weights = np.zeros(len(self.scales))
        weights[self._columns] = np.sqrt(factors / self._reach)
        return weights

    def _scales(self, ranges: Floats) -> Floats:
        if self.options.scaling is None:
            return np.ones(len(ranges))
        scales = np.where(ranges > 0, ranges, 1)
        if self.options.scaling == "range":
            return scales
        # On columns of range 1, squares neither overflow nor vanish.
        unit_columns = self.rows.astype(np.float64)
        if is_sparse(unit_columns):
            unit_columns.data /= scales[unit_columns.indices]
        else:
            unit_columns /= scales
        deviations = as_matrix(unit_columns, 1).column_moments(self.weights)[1]
        return scales * np.where(deviations > 0, deviations * np.sqrt(self.n_rows / (self.n_rows - 1)), 1)

    def _starting_factors(self) -> Floats:
        given = self.options.initial_weights
        with np.errstate(over="ignore", invalid="ignore"):
            factors = self._reach * (1 if given is None else np.asarray(given)[self._columns] ** 2)
        if not factors.max() <= LARGEST_FACTOR:
            at = factors.argmax()
            raise ValueError(
                f"at its initial weight, column {self._columns[at]} spans {factors[at]:.3g} times "
                f"length_scale, which is too wide (over {LARGEST_FACTOR:g}); use scaling='range', a larger "
                "length_scale or smaller initial_weights"
            )
        return factors


def _checked_initial_weights(given: ArrayLike | None, n_features: int) -> Floats | None:
    if given is None:
        return None
    weights = as_numbers(given, "initial_weights")
    if weights.shape not in ((), (n_features,)):
        raise ValueError(f"X has {n_features} features, but initial_weights has shape {weights.shape}")
    return np.abs(np.broadcast_to(weights, n_features))


def _column_ranges(X: Any) -> Floats:
    lowest, highest = column_bounds(X)
    with np.errstate(over="ignore"):
        ranges = highest - lowest
    if np.isinf(ranges).any():
        raise ValueError(f"the range of X's column {ranges.argmax()} is too large to compute; rescale it")
    return ranges
