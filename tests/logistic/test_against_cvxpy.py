"""Each option, and random combinations, against an independent convex solver."""

import numpy as np
import pytest

import l1logreg
from logistic_oracle import Reference, random_data, random_options

cp = pytest.importorskip("cvxpy")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:cvxpy", "ignore::RuntimeWarning:cvxpy")

M, N = 120, 6
OPTIONS = {
    "plain": {},
    "standardize": {"standardize": True},
    "no intercept": {"fit_intercept": False},
    "standardize without intercept": {"standardize": True, "fit_intercept": False},
    "elastic net": {"l1_ratio": 0.4},
    "ridge": {"l1_ratio": 0.0},
    "sample weights": {"sample_weight": np.arange(M) % 4},
    "class weights": {"class_weight": {0: 3.0}},
    "balanced": {"class_weight": "balanced"},
    "factors": {"penalty_factor": np.array([2, 0, 0, 1, 0.5, 4])},
    "bounds": {"bounds": (-0.1, np.array([0.2, 0, 1, np.inf, 0.05, 0.1]))},
    "bounds that exclude 0": {"bounds": (0.05, 0.5)},
    "bounded and unpenalized": {"bounds": (0, 0.3), "penalty_factor": np.array([0, 0, 0, 0, 1, 1])},
}


def solve_with_cvxpy(problem):
    m, n = problem.X.shape
    width = 1 if problem.n_classes == 2 else problem.n_classes
    coef, intercept = cp.Variable((n, width)), cp.Variable((1, width))
    scores = problem.X @ coef + np.ones((m, 1)) @ intercept + np.broadcast_to(problem.offset, (m, width))
    if width == 1:
        losses = cp.logistic(cp.multiply(1 - 2 * problem.y, scores[:, 0]))
    else:
        own = cp.sum(cp.multiply(np.eye(width)[problem.y], scores), axis=1)
        losses = cp.log_sum_exp(scores, axis=1) - own
    penalty = cp.sum(problem.l1 @ cp.abs(coef) + problem.l2 @ cp.square(coef) / 2)
    constraints = [] if problem.fit_intercept else [intercept == 0]
    constraints += [coef[j] >= bound for j, bound in enumerate(problem.lower) if np.isfinite(bound)]
    constraints += [coef[j] <= bound for j, bound in enumerate(problem.upper) if np.isfinite(bound)]
    optimum = cp.Problem(cp.Minimize(problem.weights @ losses + penalty), constraints).solve("CLARABEL")
    return optimum, coef.value


def assert_agrees(X, y, alpha, options):
    model = l1logreg.fit(X, y, alpha, **options)
    problem = Reference(X, y, alpha, **options)
    optimum, coef = solve_with_cvxpy(problem)
    assert model.converged
    assert problem.objective(model) == pytest.approx(optimum, rel=2e-6)
    assert model.objective == pytest.approx(optimum, rel=2e-6)
    if problem.n_classes == 2:  # softmax coefficients need not be unique
        assert model.coef == pytest.approx(coef[:, 0], abs=5e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", [*OPTIONS, "offset", "alpha 0"])
def test_each_option(name, n_classes):
    rng = np.random.default_rng(3)
    X, y = random_data(rng, M, N, n_classes)
    X[:, ::5] = rng.normal(size=(M, 2))
    offset = {"offset": rng.normal(size=M if n_classes == 2 else (M, n_classes))}
    assert_agrees(
        X, y, 0 if name == "alpha 0" else 0.02, offset if name == "offset" else OPTIONS.get(name, {})
    )


@pytest.mark.parametrize("seed", range(30))
def test_random_combinations(seed):
    rng = np.random.default_rng([11, seed])
    n_classes = 2 + seed % 2
    X, y = random_data(rng, M, N, n_classes)
    assert_agrees(X, y, 0.02, random_options(rng, M, N, n_classes))
