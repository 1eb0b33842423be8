"""NCA as a scikit-learn classifier and feature selector."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ..arguments import as_count
from ..nca.fitting import fit_without_warning
from ..nca.options import Options
from .base import Estimator, Floats, ProbabilityMixin, iteration_counts, threads_for, warn_not_converged


class NCAClassifier(ProbabilityMixin, SelectorMixin, Estimator):
    """A nearest-neighbour classifier with learned feature weights, whose `transform` selects features.

    Parameters
    ----------
    alpha : float, optional
        The penalty strength; by default 1/m.
    length_scale, scaling, initial_weights, solver, tol, max_iter, verbose
        As in `l1logreg.fit_nca`.
    random_state : int, RandomState or None
        Decides which rows the stochastic solver samples.
    n_jobs : int, optional
        The number of threads. By default, every available core.

    Attributes
    ----------
    feature_weights_, feature_importances_ : ndarray of shape (n,)
        The same weights; scikit-learn's selectors look for the second name.
    alpha_ : float
    n_iter_ : int
    classes_, n_features_in_, feature_names_in_
    model_ : NCAModel
        With the objective, `summary()` and `save()`.
    """

    def __init__(
        self,
        alpha: float | None = None,
        *,
        length_scale: float = Options.length_scale,
        scaling: Any = Options.scaling,
        initial_weights: ArrayLike | None = None,
        solver: Any = Options.solver,
        tol: float = Options.tol,
        max_iter: int = Options.max_iter,
        random_state: Any = Options.seed,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.length_scale = length_scale
        self.scaling = scaling
        self.initial_weights = initial_weights
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "NCAClassifier":
        """Fit the weights. Sample weights do not equal repeated rows: a copy would be its own neighbour."""
        X, y = self._training_data(X, y)
        keywords = self.get_params()
        alpha, seed = keywords.pop("alpha"), keywords.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        n_threads = threads_for(keywords.pop("n_jobs"))
        options = Options(
            sample_weight=sample_weight,
            seed=as_count(seed, "random_state", least=0),
            n_threads=n_threads,
            **keywords,
        )
        model, failures = fit_without_warning(X, y, alpha, options)
        self._adopt(model)
        self.feature_weights_, self.alpha_ = model.feature_weights, model.alpha
        self.n_iter_ = int(iteration_counts(model.n_iter))
        for failure in failures:
            warn_not_converged(failure)
        return self

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        return self.feature_weights_

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        mask = np.zeros(self.n_features_in_, bool)
        mask[self.model_.support] = True
        return mask

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
