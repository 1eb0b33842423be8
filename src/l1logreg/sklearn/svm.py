"""The linear support vector machine as a scikit-learn classifier."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..labels import ClassWeight
from ..svm.fitting import MAX_ITER, checked_goal, checked_problem, fit_problem, shortfall
from ..svm.model import SVMModel
from .base import LinearEstimator, threads_for, tolerances, warn_not_converged

# The hinge passes rounding errors straight to the gap, so that cannot fall as far as a smooth loss's.
_TIGHTEST_AIM = 1e-11


class LinearSVM(LinearEstimator):
    """A linear support vector machine for two classes, fitted to a certified optimum.

    With the same `C`, it solves the problem of `SVC(kernel="linear")`: the hinge loss, and an intercept that
    is not penalized. For more classes, wrap it in `OneVsRestClassifier`.

    Parameters
    ----------
    C : float, optional
        The cost of a unit of margin violation. By default SVMlight's, `1 / mean(||x_i||)**2`, not `SVC`'s 1.
    fit_intercept, class_weight, cost_factor, max_iter, verbose
        As in `l1logreg.fit_svm`.
    tol : float, optional
        The duality gap, relative to the objective. By default 1e-6; tiny data is solved to rounding.
    n_jobs : int, optional
        The number of threads. By default, every available core.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n)
    intercept_ : ndarray of shape (1,)
    C_ : float
        The C that was used.
    support_ : ndarray of shape (vectors,)
        The ascending indices of the training rows that are support vectors.
    dual_coef_ : ndarray of shape (1, vectors)
        Their signed multipliers.
    classes_, n_features_in_, feature_names_in_, n_iter_
    model_ : SVMModel
        With the duality gap, `summary()` and `save()`.
    """

    _model_class = SVMModel

    def __init__(
        self,
        C: float | None = None,
        *,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        cost_factor: float = 1.0,
        tol: float | None = None,
        max_iter: int = MAX_ITER,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.cost_factor = cost_factor
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "LinearSVM":
        """Fit the model. Weight k counts as k copies of the row."""
        X, y = self._training_data(X, y)
        aim, enough = tolerances(self.tol, X)
        goal = checked_goal(enough, 0.0, self.max_iter)
        weighting = sample_weight, self.class_weight, self.cost_factor
        problem = checked_problem(X, y, self.C, self.fit_intercept, *weighting, threads_for(self.n_jobs))
        model = fit_problem(
            problem, goal._replace(tol=min(enough, max(aim, _TIGHTEST_AIM))), bool(self.verbose)
        )
        self._adopt(replace(model, converged=model.gap <= goal.largest_gap(model.objective)))
        self.C_, self.n_iter_ = model.C, model.n_iter
        self.support_ = np.flatnonzero(self.model_.multipliers)
        self.dual_coef_ = self.model_.multipliers[None, self.support_]
        if not self.model_.converged:
            warn_not_converged(shortfall(model, goal))
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
