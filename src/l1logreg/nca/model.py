"""A fitted NCA model: feature weights, and the training rows that vote on new ones."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..classifier import ProbabilisticClassifier
from ..linear_model import SUMMARY_FEATURES
from ..matrix import as_matrix_like_training
from ..tables import format_table, printable
from ..threads import thread_count
from .neighbours import Floats, Indices, Neighbours, is_sparse
from .options import Options

if TYPE_CHECKING:
    from .descent import Step

SUPPORT_SHARE = 0.02


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NCAModel(ProbabilisticClassifier):
    """An immutable nearest-neighbour classifier with a learned weight for each feature.

    A new row's probability of a class is that class's share of `exp(-d / length_scale)` over the training
    rows, where `d = sum_r feature_weights[r]^2 |x_r - x'_r| / scales[r]`.

    Attributes
    ----------
    feature_weights, scales : ndarray of shape (n,)
    alpha : float
    classes : ndarray
        The sorted labels.
    feature_names : tuple of str, or None
    training_rows : ndarray or sparse array
        A copy of the rows of positive weight.
    training_codes : ndarray
        Their positions in `classes`.
    options : Options
        The fit's other settings.
    objective : float
        Under the stochastic solver, an estimate from a sample of the rows.
    converged : bool
    n_iter : int
    history : tuple of Step
    """

    feature_weights: Floats
    scales: Floats
    alpha: float
    classes: NDArray[Any]
    feature_names: tuple[str, ...] | None
    training_rows: Any
    training_codes: Indices
    options: Options
    objective: float
    converged: bool
    n_iter: int
    history: tuple["Step", ...] = ()

    def __post_init__(self) -> None:
        values = self.training_rows.data if is_sparse(self.training_rows) else self.training_rows
        for array in (self.feature_weights, self.scales, self.training_codes, values):
            array.flags.writeable = False

    @cached_property
    def support(self) -> Indices:
        """The ascending indices of the features whose weight exceeds `0.02 max(1, largest weight)`."""
        return np.flatnonzero(self.feature_weights > SUPPORT_SHARE * max(1, self.feature_weights.max()))

    @property
    def n_features(self) -> int:
        return len(self.feature_weights)

    @property
    def length_scale(self) -> float:
        return self.options.length_scale

    def transform(self, X: Any) -> Any:
        """Return the columns of X that are in `support`, unscaled: an array, sparse matrix or data frame."""
        checked = self._checked(X)
        return X.iloc[:, self.support] if hasattr(X, "iloc") else checked[:, self.support]

    def class_scores(self, X: Any) -> Floats:
        # Without any weight, one column of factor 0 makes every training row an equal neighbour.
        live = np.flatnonzero(self.feature_weights) if self.feature_weights.any() else np.arange(1)
        rows = self._checked(X)[:, live]
        n_threads = thread_count(self.options.n_threads)
        # Laying out the training rows costs more than a few predictions, so the next call gets the result.
        # One that runs at the same time finds none, and makes its own.
        neighbours = self._idle_neighbours.pop(n_threads, None) or Neighbours(
            self.training_rows[:, live], self.scales[live], self.training_codes, n_threads
        )
        scores = neighbours.log_probabilities(
            rows, self.feature_weights[live] ** 2 / float(self.length_scale)
        )
        self._idle_neighbours[n_threads] = neighbours
        return scores

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of the second of two classes, or for more, `predict_log_proba`."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes) == 2 else scores

    def refit(self, alpha: float | None = None, **options: Any) -> "NCAModel":
        """Return a new fit to `training_rows`, with this model's alpha and options except those given.

        Pass `initial_weights=model.feature_weights` to go on from this model.
        """
        from .fitting import fit_nca  # fitting builds models, so it stands above this module

        settings = {field.name: getattr(self.options, field.name) for field in fields(Options)} | options
        labels = self.classes[self.training_codes]
        model = fit_nca(self.training_rows, labels, self.alpha if alpha is None else alpha, **settings)
        return replace(model, feature_names=self.feature_names)

    def summary(self, n_shown: int = SUMMARY_FEATURES) -> str:
        """Describe the fit, and list the `n_shown` selected features with the largest weights."""
        ranked = self.support[np.argsort(-self.feature_weights[self.support], kind="stable")]
        names = self.feature_names or range(self.n_features)
        rows = [[printable(names[at]), f"{self.feature_weights[at]:.6g}"] for at in ranked[:n_shown]]
        more = [f"... and {len(ranked) - len(rows)} more"] if len(ranked) > len(rows) else []
        fit = f"objective {self.objective:.10g}, {self.n_iter} iterations"
        return "\n".join([repr(self), fit, "", format_table([["feature", "weight"], *rows]), *more])

    def __repr__(self) -> str:
        return (
            f"<NCAModel: alpha={self.alpha:.6g}, {len(self.support)} of {self.n_features} features, "
            f"{len(self.classes)} classes{'' if self.converged else ', NOT converged'}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _idle_neighbours(self) -> dict[int, Neighbours]:
        """By their number of threads."""
        return {}

    def _checked(self, X: Any) -> Any:
        return as_matrix_like_training(X, self.n_features, self.feature_names).to_array()
