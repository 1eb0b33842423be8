"""The options of an NCA fit, declared once for every function that takes them."""

from dataclasses import dataclass
from typing import Literal

from numpy.typing import ArrayLike

from ..arguments import as_count, as_number, require_one_of, takes_fields_of

SCALINGS = ("range", "std", None)
SOLVERS = ("auto", "lbfgs", "sgd")


@dataclass(frozen=True, kw_only=True, eq=False)
class Options:
    """
    length_scale : float
        The distance over which a neighbour's influence falls by the factor e.
    scaling : "range", "std" or None
        What each column is divided by, as measured on the training rows.
    initial_weights : array-like of shape (n,), optional
        Descend once from these feature weights. By default the fit starts from 1 and comes up from a
        smaller alpha, which keeps it from collapsing to all zeros.
    sample_weight : array-like of shape (m,), optional
        Weights the mean over the rows i. A row of weight 0 is dropped.
    solver : "auto", "lbfgs" or "sgd"
        "sgd" samples the rows i. "auto" chooses it above 5,000 rows.
    tol : float
        L-BFGS has converged when no feature's optimality condition is violated by more than this.
    max_iter : int
        The most iterations in all. One iteration of "sgd" is a round of 50 small steps.
    seed : int
        Decides which rows are sampled, and the shuffle of cross-validation.
    n_threads : int, optional
        By default, every available core. The same input and thread count give the same bits.
    verbose : bool
        Print a table of the iterations on standard error.
    """

    length_scale: float = 1.0
    scaling: Literal["range", "std"] | None = "range"
    initial_weights: ArrayLike | None = None
    sample_weight: ArrayLike | None = None
    solver: Literal["auto", "lbfgs", "sgd"] = "auto"
    tol: float = 1e-6
    max_iter: int = 5000
    seed: int = 0
    n_threads: int | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        if as_number(self.length_scale, "length_scale") == 0:
            raise ValueError("length_scale must be above 0")
        require_one_of(SCALINGS, self.scaling, "scaling")
        require_one_of(SOLVERS, self.solver, "solver")
        as_number(self.tol, "tol")
        as_count(self.max_iter, "max_iter", least=0)
        as_count(self.seed, "seed", least=0)


takes_options = takes_fields_of(Options)
