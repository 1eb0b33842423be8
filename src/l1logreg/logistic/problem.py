"""A logistic problem, checked and ready for a solver: everything but alpha."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._kernel_module import core
from ..labels import as_numbers, training_labels
from ..linear_model import as_offsets
from ..matrix import as_training_matrix
from .options import Options

if TYPE_CHECKING:
    from .._core import Loss

Floats = NDArray[np.float64]


class Problem:
    """Minimize the weighted mean loss plus `alpha` times the penalty.

    Rows of weight 0 are left out. Standardization lives in the penalty alone: with a free intercept,
    centring a column only moves the intercept, and scaling it only rescales its penalty.
    """

    def __init__(self, X: Any, y: ArrayLike, options: Options) -> None:
        self.options = options
        self.matrix = as_training_matrix(X, options.n_threads)
        n_rows, self.n_features = self.matrix.shape
        self.classes, self.codes, weights = training_labels(
            y, n_rows, options.sample_weight, options.class_weight
        )
        self.n_scores = 1 if len(self.classes) == 2 else len(self.classes)
        offsets = None if options.offset is None else as_offsets(options.offset, n_rows, self.n_scores)

        self.weights = np.full(n_rows, 1 / n_rows) if weights is None else weights / weights.sum()
        self._is_weighted = weights is not None
        if weights is not None and not self.weights.all():
            rows = np.flatnonzero(self.weights)
            self.matrix, self.codes, self.weights = (
                self.matrix.take_rows(rows),
                self.codes[rows],
                self.weights[rows],
            )
            offsets = None if offsets is None else offsets[rows]
        self.offsets = None if offsets is None else np.ascontiguousarray(offsets.T)

        self.factors = _penalty_factors(options.penalty_factor, self.n_features)
        self.lower, self.upper = _bounds(options.bounds, self.n_features)
        self.scales = self._column_scales() if options.standardize else None
        self.penalty = core.Penalty(options.l1_ratio, self.factors, self.scales, self.lower, self.upper)

    def new_loss(self) -> "Loss":
        intercept, n_threads = self.options.fit_intercept, self.matrix.n_threads
        if self.n_scores == 1:
            return core.BinaryLoss(self.codes, self.weights, intercept, n_threads)
        return core.MultinomialLoss(self.codes, self.weights, self.n_scores, intercept, n_threads)

    def null_intercepts(self) -> Floats:
        """Return the best intercepts for a model with no features: exactly, if there are no offsets."""
        if not self.options.fit_intercept:
            return np.zeros(self.n_scores)
        if self.n_scores == 1 and not self._is_weighted:  # the usual case, at a tenth of the cost
            n_positive = np.count_nonzero(self.codes)
            intercepts = np.log([n_positive / (len(self.codes) - n_positive)])
        else:
            log_shares = np.log(np.bincount(self.codes, self.weights))
            intercepts = np.diff(log_shares) if self.n_scores == 1 else log_shares
        return intercepts if self.offsets is None else intercepts - self.offsets @ self.weights

    def features_always_in(self) -> NDArray[np.intp]:
        """Return the features that no alpha removes: the unpenalized, and those whose bounds exclude 0."""
        always_in: Any = False
        if self.factors is not None:
            always_in = self.factors == 0
        if self.lower is not None:
            always_in = always_in | (self.lower > 0)
        if self.upper is not None:
            always_in = always_in | (self.upper < 0)
        return np.flatnonzero(always_in)

    def dual_reach(self) -> float:
        """Return the largest norm of a dual point, in the norm that pairs with the matrix's survey."""
        return float(self.weights.max() if self.matrix.is_sparse else np.sqrt(self.weights @ self.weights))

    def _column_scales(self) -> Floats:
        _, deviations = self.matrix.column_moments(self.weights)
        n_rows = len(self.weights)
        deviations *= np.sqrt(n_rows / (n_rows - 1))
        deviations[deviations == 0] = 1
        return deviations


def _penalty_factors(penalty_factor: ArrayLike | None, n_features: int) -> Floats | None:
    if penalty_factor is None:
        return None
    return _one_for_each_feature(
        as_numbers(penalty_factor, "penalty_factor", minimum=0), "penalty_factor", n_features
    )


def _bounds(bounds: Any, n_features: int) -> tuple[Floats | None, Floats | None]:
    if bounds is None:
        return None, None
    try:
        lower, upper = (
            np.asarray(unlimited if limits is None else limits, dtype=np.float64)
            for limits, unlimited in zip(bounds, (-np.inf, np.inf), strict=True)
        )
    except (TypeError, ValueError):
        raise ValueError("bounds must be a pair (lower, upper), each a number, an array or None") from None
    lower, upper = (
        _one_for_each_feature(limits, "each side of bounds", n_features) for limits in (lower, upper)
    )
    empty = ~((lower <= upper) & (lower < np.inf) & (upper > -np.inf))
    if empty.any():
        j = empty.argmax()
        raise ValueError(
            f"bounds leave no value for feature {j}: lower is {lower[j]:g} and upper is {upper[j]:g}"
        )
    return lower, upper


def _one_for_each_feature(values: Floats, name: str, n_features: int) -> Floats:
    if values.shape not in ((), (n_features,)):
        raise ValueError(f"X has {n_features} features, but {name} has shape {values.shape}")
    return np.ascontiguousarray(np.broadcast_to(values, n_features))
