"""The options of a logistic fit, declared once for every function that takes them."""

from dataclasses import dataclass
from typing import Literal

from numpy.typing import ArrayLike

from ..arguments import as_count, as_number, require_one_of, takes_fields_of
from ..labels import ClassWeight
from ..linear_model import LinearModel

SOLVERS = ("newton", "interior-point")


@dataclass(frozen=True, kw_only=True)
class Options:
    """
    relative : bool
        Whether alphas are given as multiples of `alpha_max`.
    standardize : bool
        Penalize the coefficients of columns scaled to standard deviation 1. X is not changed or
        copied, and the model is reported on the raw scale.
    fit_intercept : bool
        Whether to fit an intercept. It is never penalized.
    l1_ratio : float
        The l1 share of the elastic-net penalty, from 0 (ridge) to 1 (lasso).
    sample_weight : array-like of shape (m,), optional
        Weight k counts as k copies of the row.
    class_weight : dict or "balanced", optional
        A further factor for the rows of each class.
    penalty_factor : array-like of shape (n,), optional
        Multiplies each feature's penalty; 0 leaves it unpenalized. Not rescaled.
    offset : array-like of shape (m,), or (m, classes) for three or more classes, optional
        A known part of each row's score.
    bounds : (lower, upper), optional
        Limits on the raw coefficients: each a number, an array of shape (n,), or None.
    solver : "newton" or "interior-point"
        The second is much slower, and serves as an independent check.
    tol, atol : float
        A fit has converged when its duality gap is at most `max(tol * objective, atol)`.
    max_iter : int
        The most Newton steps for one alpha.
    warm_start : LogisticModel, optional
        A model to start from. It changes the time that a fit takes, and not its optimum.
    n_threads : int, optional
        By default, every available core. The same input and thread count give the same bits.
    verbose : bool
        Show progress on a terminal.
    """

    relative: bool = False
    standardize: bool = False
    fit_intercept: bool = True
    l1_ratio: float = 1.0
    sample_weight: ArrayLike | None = None
    class_weight: ClassWeight = None
    penalty_factor: ArrayLike | None = None
    offset: ArrayLike | None = None
    bounds: tuple[ArrayLike | None, ArrayLike | None] | None = None
    solver: Literal["newton", "interior-point"] = "newton"
    tol: float = 1e-6
    atol: float = 0.0
    max_iter: int = 1000
    warm_start: LinearModel | None = None
    n_threads: int | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        for name in ("relative", "standardize", "fit_intercept"):
            if getattr(self, name) not in (True, False):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}")
        as_number(self.l1_ratio, "l1_ratio", most=1)
        as_number(self.tol, "tol")
        as_number(self.atol, "atol")
        as_count(self.max_iter, "max_iter", least=0)
        require_one_of(SOLVERS, self.solver, "solver")
        if not (self.warm_start is None or isinstance(self.warm_start, LinearModel)):
            raise ValueError(f"warm_start must be a fitted model or None, not {self.warm_start!r}")

    def tolerance(self, objective: float) -> float:
        """Return the largest duality gap that counts as converged."""
        return max(self.tol * objective, self.atol)


takes_options = takes_fields_of(Options)
