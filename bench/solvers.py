"""The solvers that race, and the settings that each may choose from."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bench.environments import python_with, rscript_with_glmnet


@dataclass(frozen=True)
class Solver:
    """How to start a solver, and what can be asked of it."""

    name: str
    adapter: str  # its script in adapters/
    interpreter: Callable[[], str]  # sets up or finds the program that runs the script
    tolerances: tuple[float, ...]  # loosest first; a step gains about one digit of the objective
    layouts: dict[str, str]  # its preferred layout for each kind of storage
    starts: tuple[str, ...] = ("cold",)  # "path" comes down to a single alpha in 10 steps
    threaded: bool = False


def _ladder(loosest: int, tightest: int, mantissas: tuple[int, ...]) -> tuple[float, ...]:
    steps = (float(f"{digit}e{power}") for power in range(loosest, tightest - 1, -1) for digit in mantissas)
    return tuple(step for step in steps if step <= float(f"1e{loosest}"))


# The objective's error goes as the square of a gradient or a gap, but in proportion to a change of loss.
_ON_GRADIENT = _ladder(-1, -11, (3, 1))
_ON_LOSS = _ladder(-3, -16, (1,))
_BY_COLUMN = {"dense": "F", "sparse": "csc"}
_python = partial(python_with, "numpy2", "liblinear-official==2.50.*", "skglm==0.5.*", "scikit-learn==1.9.*")
_python_with_numpy1 = partial(python_with, "adelie", "adelie==1.1.*")

OURS = Solver("l1logreg", "run_l1logreg.py", lambda: sys.executable, _ON_GRADIENT, _BY_COLUMN, threaded=True)
PEERS = {
    solver.name: solver
    for solver in [
        Solver("skglm", "run_skglm.py", _python, (0.3, *_ON_GRADIENT), _BY_COLUMN),
        Solver("LIBLINEAR", "run_liblinear.py", _python, _ON_GRADIENT, {"dense": "csr", "sparse": "csr"}),
        Solver("glmnet", "run_glmnet.R", rscript_with_glmnet, _ON_LOSS, _BY_COLUMN, ("path", "cold")),
        Solver("adelie", "run_adelie.py", _python_with_numpy1, _ON_LOSS, _BY_COLUMN, ("path", "cold"), True),
        Solver("saga", "run_saga.py", _python, _ON_GRADIENT, {"dense": "C", "sparse": "csr"}),
    ]
}
