"""Cross-validated logistic regression, after scikit-learn's `LogisticRegressionCV`."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_is_fitted

from ..arguments import as_count, as_number
from ..cross_validation import TIE
from ..folds import Fold, Rows, make_folds
from ..labels import ClassWeight, as_sample_weights, training_labels
from ..logistic.fitting import alpha_grid
from ..logistic.fold_paths import FoldPaths
from ..logistic.model import LogisticModel
from ..logistic.options import Options
from ..matrix import Coefficients
from ..threads import serial_blas
from .base import Floats, iteration_counts
from .logistic import L1LogisticRegression, LogisticEstimator, inverse, total_weight

DEFAULT_CS, DEFAULT_FOLDS = 10, 5
ALPHA_MIN_RATIO = 1e-3
# Scores that our own measures give for a whole path at once, as constant + sign * loss.
_OWN_SCORES = {
    None: ("classiferror", 1, -1),
    "accuracy": ("classiferror", 1, -1),
    "neg_log_loss": ("logloss", 0, -1),
}


class L1LogisticRegressionCV(LogisticEstimator):
    """Sparse logistic regression whose penalty is chosen by cross-validation.

    It stands in for `LogisticRegressionCV(l1_ratios=[1])`, with the same grid, folds and scoring by default.

    Parameters
    ----------
    Cs : int or array-like
        The values of C, or how many to space evenly in logarithm from 1e-4 to 1e4.
    alphas : int or array-like, optional
        In place of `Cs`: the values of alpha, or how many to space evenly in logarithm from the data's
        `alpha_max` down to 0.001 times that.
    l1_ratios : array-like, optional
        The elastic-net mixtures to try. By default, only the lasso.
    cv : int, splitter or iterable, optional
        As everywhere in scikit-learn. By default, five stratified folds, or fewer if no class has five rows.
    scoring : str or callable, optional
        By default, accuracy. "neg_log_loss" usually chooses better.
    refit : bool
        Fit all rows at the best mean score. Otherwise, average each fold's best model.
    use_legacy_attributes : bool
        Give the attributes the default shapes of scikit-learn 1.9, or else the simpler ones of 1.10.

    The others are those of `L1LogisticRegression`.

    Attributes
    ----------
    Cs_, l1_ratios_, C_, l1_ratio_, scores_, coefs_paths_, n_iter_
        As in `LogisticRegressionCV`.
    alphas_ : ndarray
        The alpha that each of `Cs_` means on all rows.
    alpha_ : float
    coef_, intercept_, classes_, n_features_in_, feature_names_in_, model_
        As in `L1LogisticRegression`.
    """

    def __init__(
        self,
        *,
        Cs: Any = DEFAULT_CS,
        alphas: Any = None,
        l1_ratios: Any = None,
        cv: Any = None,
        scoring: Any = None,
        refit: bool = True,
        use_legacy_attributes: bool = True,
        penalty: str = "l1",
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        bounds: Any = None,
        tol: float | None = None,
        max_iter: int = Options.max_iter,
        solver: str = "newton",
        n_jobs: int | None = None,
        verbose: int = 0,
        dual: bool = False,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.Cs = Cs
        self.alphas = alphas
        self.l1_ratios = l1_ratios
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.use_legacy_attributes = use_legacy_attributes
        self.penalty = penalty
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.tol = tol
        self.max_iter = max_iter
        self.solver = solver
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.dual = dual
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> "L1LogisticRegressionCV":
        """Score every penalty on every fold, and fit the best. `groups` goes to the splitter."""
        if self.penalty is None:
            raise ValueError("penalty=None leaves nothing to choose; use L1LogisticRegression")
        scorer = get_scorer(self.scoring)  # refuses a bad one before any fold is fitted
        X, y = self._training_data(X, y)
        labels = training_labels(y, X.shape[0], sample_weight, self.class_weight)
        held_out_weights = as_sample_weights(sample_weight, X.shape[0])
        cv = max(2, min(DEFAULT_FOLDS, np.bincount(labels.codes).max())) if self.cv is None else self.cv
        splitter = check_cv(cv, y, classifier=True)
        folds = make_folds(splitter, X, labels, groups=groups, seed=None, loss="classiferror")
        given_ratios = [None] if self.l1_ratios is None else _as_list(self.l1_ratios, "l1_ratios")
        ratios = [as_number(self._l1_share(ratio), "l1_ratios", most=1) for ratio in given_ratios]
        options = self._options(X, labels, l1_ratio=min(ratios))

        with serial_blas:
            paths = FoldPaths(X, labels.codes, options)
            alphas, Cs = self._grid(paths)

            def score_fold(number: int) -> tuple[list[list[LogisticModel]], list[Floats]]:
                fold = folds[number]
                models = [self._fit_fold(paths, fold, alphas, ratio) for ratio in ratios]
                if callable(self.scoring) or self.scoring not in _OWN_SCORES:
                    return models, []
                loss, constant, sign = _OWN_SCORES[self.scoring]
                losses = [paths.losses(path, fold.test, held_out_weights, loss) for path in models]
                return models, [constant + sign * each for each in losses]

            models, own_scores = zip(*paths.for_each(score_fold, len(folds)), strict=True)
        scores = np.array(
            [
                own or _run_scorer(scorer, fitted, X, y, labels.classes, fold.test, held_out_weights)
                for own, fitted, fold in zip(own_scores, models, folds, strict=True)
            ]
        )

        if self.refit:
            choices = [_best(scores.mean(axis=0))]
            at_ratio, at_alpha = choices[0]
            options = replace(options, l1_ratio=ratios[at_ratio])
            self._adopt(self._solve(X, labels, alphas[at_alpha], options, paths.unconverged))
        else:
            choices = [_best(of_fold) for of_fold in scores]
            chosen = [fitted[ratio][alpha] for fitted, (ratio, alpha) in zip(models, choices, strict=True)]
            solver = paths.solver
            self._warn_of_misses(paths.unconverged, X, solver.options, solver.separable, stacklevel=3)
            converged = not solver.separable and all(self._meets_tolerance(model, X) for model in chosen)
            self._adopt(replace(_mean_model(chosen, labels.classes), converged=converged))
        self._fold_models, self.alphas_, self.Cs_ = models, alphas, Cs
        self.l1_ratios_ = np.array(given_ratios)
        self._legacy_layout = self.use_legacy_attributes, self.l1_ratios is not None, self.fit_intercept
        C, l1_ratio = np.mean([(Cs[alpha], ratios[ratio]) for ratio, alpha in choices], axis=0).tolist()
        self.alpha_ = float(alphas[choices[0][1]]) if self.refit else inverse(C) / total_weight(labels)
        self._set_tables(C, l1_ratio, scores)
        return self

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the `scoring` of the predictions for X."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return get_scorer(self.scoring or "accuracy")(self, X, y, **weights)

    @property
    def coefs_paths_(self) -> Any:
        """Every fold's coefficients, then intercept. Built on request, since it is dense and can be huge."""
        check_is_fitted(self)
        legacy, _, has_intercept = self._legacy_layout
        n_scores, n_features = len(self.intercept_), self.n_features_in_
        shape = (len(self._fold_models), len(self.l1_ratios_), len(self.Cs_))
        table = np.zeros((*shape, n_scores, n_features + has_intercept))
        for fold, ratio, point in np.ndindex(shape):
            model, rows = self._fold_models[fold][ratio][point], table[fold, ratio, point]
            rows[:, model.support] = model.coefficients.values.T
            rows[:, n_features:] = np.reshape(model.intercept, (-1, 1))
        return self._by_class([table[:, :, :, k] for k in range(n_scores)]) if legacy else table

    def _grid(self, paths: FoldPaths) -> tuple[Floats, Floats]:
        """Return the alphas and the Cs, in the caller's order."""
        total = total_weight(paths.labels)
        if self.alphas is None:
            is_count = isinstance(self.Cs, Integral)
            Cs = np.logspace(-4, 4, as_count(self.Cs, "Cs", least=1)) if is_count else _as_list(self.Cs, "Cs")
            return np.array([inverse(C) / total for C in Cs]), np.array(Cs, np.float64)
        if not np.array_equal(self.Cs, DEFAULT_CS):
            raise ValueError("give either Cs or alphas, not both")
        if isinstance(self.alphas, Integral):
            count = as_count(self.alphas, "alphas", least=1)
            alphas = np.array(alpha_grid(paths.solver, None, count, ALPHA_MIN_RATIO))
        else:
            alphas = np.array([as_number(alpha, "alphas") for alpha in _as_list(self.alphas, "alphas")])
        with np.errstate(divide="ignore"):
            return alphas, 1 / (alphas * total)

    def _fit_fold(self, paths: FoldPaths, fold: Fold, alphas: Floats, l1_ratio: float) -> list[LogisticModel]:
        if self.alphas is None:  # the same C is a larger alpha on fewer rows
            alphas = alphas * (total_weight(paths.labels) / fold.train.total(paths.labels.weights))
        descending = np.argsort(-alphas, kind="stable")
        models = list(paths.fit(fold, alphas[descending].tolist(), l1_ratio=l1_ratio))
        return [models[at] for at in np.argsort(descending)]

    def _set_tables(self, C: float, l1_ratio: float, scores: Floats) -> None:
        n_iter = np.array([[[model.n_iter for model in path] for path in fold] for fold in self._fold_models])
        self.C_: Any = C
        self.l1_ratio_: Any = l1_ratio
        self.scores_: Any = scores
        self.n_iter_ = iteration_counts(n_iter)
        if self.use_legacy_attributes:
            n_scores = len(self.intercept_)
            self.C_, self.l1_ratio_ = np.full(n_scores, C), np.full(n_scores, l1_ratio)
            self.scores_ = self._by_class([scores] * n_scores)
            self.n_iter_ = self._legacy_axes(self.n_iter_)[None]

    def _by_class(self, tables: list[NDArray[Any]]) -> dict[Any, NDArray[Any]]:
        return dict(zip(self.classes_[-len(tables) :], map(self._legacy_axes, tables), strict=True))

    def _legacy_axes(self, table: NDArray[Any]) -> NDArray[Any]:
        """Turn (folds, ratios, Cs, ...) into (folds, Cs, ratios, ...), without ratios if none were given."""
        return table.swapaxes(1, 2) if self._legacy_layout[1] else table[:, 0]


def _run_scorer(
    scorer: Any, models: Any, X: Any, y: Any, classes: NDArray[Any], test: Rows, weights: Floats | None
) -> list[list[float]]:
    """Score one fold's models with any scorer, which takes an estimator and a copy of the rows."""
    stand_in = L1LogisticRegression()
    X, y, weights = X[test.indices], y[test.indices], test.weights(weights)
    keywords = {} if weights is None else {"sample_weight": weights}

    def score(model: LogisticModel) -> float:
        stand_in._adopt(replace(model, classes=classes))
        return scorer(stand_in, X, y, **keywords)

    return [[score(model) for model in path] for path in models]


def _as_list(values: Any, name: str) -> list[Any]:
    if np.ndim(values) != 1 or len(values) == 0:
        raise ValueError(f"{name} must be a list of one or more numbers, not {values!r}")
    return list(values)


def _best(scores: Floats) -> tuple[int, int]:
    """Return the positions of the best l1_ratio and C; of equals, the first C, as in scikit-learn."""
    if np.isnan(scores).all():
        raise ValueError("scoring gave NaN for every penalty; does each fold hold out every class?")
    best = np.nanmax(scores)
    at_alpha, at_ratio = np.argwhere(np.isclose(scores.T, best, rtol=TIE, atol=0))[0]
    return int(at_ratio), int(at_alpha)


def _mean_model(models: Sequence[LogisticModel], classes: NDArray[Any]) -> LogisticModel:
    return LogisticModel(
        coefficients=Coefficients.from_dense(np.transpose(sum(model.coef for model in models)) / len(models)),
        intercept=sum(model.intercept for model in models) / len(models),
        classes=classes,
    )
