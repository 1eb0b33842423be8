"""Seeded random problems, checked against the optimality conditions. `test_builds` repeats these."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit

import l1logreg
from l1logreg.matrix.in_memory import InMemoryMatrix
from logistic_oracle import STORAGES, Reference, assert_optimal, random_data, random_options

# Between them these reach both Hessians, both ways to form a Gram matrix, screening and threads.
SHAPES = {
    "tiny": (12, 3, 1.0),
    "wide": (40, 600, 1.0),
    "tall": (3000, 40, 1.0),
    "tall-sparse": (4000, 150, 0.06),
    "wide-sparse": (700, 2000, 0.01),
}


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_storage_reaches_the_optimum(shape, storage):
    m, n, density = SHAPES[shape]
    rng = np.random.default_rng([m, list(STORAGES).index(storage)])
    X, y = random_data(rng, m, n, density=density)
    options = {"standardize": bool(rng.integers(2))}
    alpha = rng.choice([0.3, 0.03, 0.003])
    model = l1logreg.fit(STORAGES[storage](X), y, alpha, relative=True, tol=1e-10, **options)
    assert_optimal(model, X, y, **options)


@pytest.mark.parametrize("n_classes", [2, 3, 9])
@pytest.mark.parametrize("seed", range(25))
def test_random_combinations_of_options(seed, n_classes):
    rng = np.random.default_rng([seed, n_classes])
    m, n, density = [(300, 12, 1.0), (60, 150, 1.0), (500, 300, 0.05)][seed % 3]
    m += 40 * n_classes
    X, y = random_data(rng, m, n, n_classes, density)
    X[:, 1:3] = rng.normal(size=(m, 2)).astype(np.float32)  # these may be unpenalized, so must not separate
    options = random_options(rng, m, n, n_classes)
    stored = STORAGES[rng.choice(list(STORAGES))](X)
    model = l1logreg.fit(stored, y, rng.choice([0.2, 0.02]), relative=True, tol=1e-11, **options)
    assert_optimal(model, X, y, **options)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("seed", range(12))
def test_every_reported_gap_is_a_true_bound(seed, n_classes):
    rng = np.random.default_rng([7, seed, n_classes])
    X, y = random_data(rng, 250, 400, n_classes, density=rng.choice([0.3, 1.0]))
    options = random_options(rng, *X.shape, n_classes)
    best = l1logreg.fit(X, y, 0.03, relative=True, tol=1e-12, **options)
    optimum = Reference(X, y, best.alpha, **options).objective(best)
    loose = [l1logreg.fit(X, y, best.alpha, tol=tol, **options) for tol in (0.3, 1e-2, 1e-4)]
    for entry in [*best.history, *loose]:
        assert entry.objective - entry.gap <= optimum * (1 + 1e-12)
        assert entry.objective >= optimum * (1 - 1e-11)


@pytest.mark.parametrize("storage", ["C", "F", "csc", "csr"])
def test_threads_reach_the_same_optimum_and_repeat_their_bits(storage):
    X, y = random_data(np.random.default_rng(1), 70_000, 40, density=0.4)
    stored = STORAGES[storage](X)
    first, again = (l1logreg.fit(stored, y, 0.01, relative=True, tol=1e-10, n_threads=2) for _ in range(2))
    assert_optimal(first, X, y)
    assert first.coef.tobytes() == again.coef.tobytes()


@pytest.mark.parametrize("n_threads", [2, 5])
@pytest.mark.parametrize("layout", ["csc", "csr"])
def test_threads_share_the_screen_and_the_steps_of_wide_data(layout, n_threads):
    rng, m, n, n_entries = np.random.default_rng(4), 1500, 40_000, 2_000_000
    places = rng.integers(m, size=n_entries), rng.integers(n, size=n_entries)
    X, y = sp.coo_array((rng.random(n_entries), places)).asformat(layout), rng.integers(2, size=m)
    matrix = InMemoryMatrix(X, None, n_threads)  # which allows more threads than cores
    first, again = (l1logreg.fit(matrix, y, 0.05, relative=True, l1_ratio=0.02, tol=1e-10) for _ in range(2))
    assert first.coef.tobytes() == again.coef.tobytes()
    gradient = X.T @ (expit(X @ first.coef + first.intercept) - y) / m + 0.98 * first.alpha * first.coef
    pulls = np.where(first.coef == 0, gradient.clip(-0.02 * first.alpha, 0.02 * first.alpha), 0)
    np.testing.assert_allclose(gradient, pulls - 0.02 * first.alpha * np.sign(first.coef), atol=1e-8)


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
def test_a_large_gram_matrix_in_any_units(scale):
    X, y = random_data(np.random.default_rng(6), 2000, 300)
    X[:, 150:] = X[:, :150] + 0.01 * X[:, 150:]  # too ill-conditioned for sweeps on factors
    model = l1logreg.fit(X * scale, y, 1e-6, relative=True, tol=1e-9)
    assert model.converged
    assert model.objective == pytest.approx(l1logreg.fit(X, y, 1e-6, relative=True).objective, rel=2e-6)
    assert model.history[-1].sweeps < 500


@pytest.mark.parametrize("n_classes", [2, 3])
def test_more_variables_than_a_gram_matrix_holds(n_classes):
    X, y = random_data(np.random.default_rng(2), 600, 3500, n_classes, density=0.08)
    model = l1logreg.fit(STORAGES["csr"](X), y, 1e-3, l1_ratio=0, tol=1e-10, n_threads=2)
    assert model.history[-1].cg_iterations > 0
    assert_optimal(model, X, y, l1_ratio=0)


@pytest.mark.parametrize("n_classes", [2, 3, 5])
@pytest.mark.parametrize("seed", range(8))
def test_a_hessian_from_sampled_rows_reaches_the_optimum(seed, n_classes):
    rng = np.random.default_rng([11, seed, n_classes])
    m, n, density = [(5000, 25, 1.0), (6000, 120, 0.05)][seed % 2]
    X, y = random_data(rng, m, n, n_classes, density)
    X[:, 1:3] = rng.normal(size=(m, 2)).astype(np.float32)
    options = random_options(rng, m, n, n_classes)
    stored = STORAGES[rng.choice(list(STORAGES))](X)
    model = l1logreg.fit(stored, y, 0.003, relative=True, tol=1e-10, n_threads=1 + seed // 4, **options)
    assert_optimal(model, X, y, **options)


def test_rare_columns_do_not_slow_a_sampled_hessian():
    rng = np.random.default_rng(5)
    X, y = random_data(rng, 20_000, 60)
    X[:, 20:] = rng.random((20_000, 40)) < 3e-4
    model = l1logreg.fit(X, y, 1e-4, relative=True, standardize=True, tol=1e-9)
    assert_optimal(model, X, y, standardize=True)
    assert model.n_iter <= 25


@pytest.mark.parametrize("n_classes", [2, 4])
def test_rows_enough_for_several_bands(n_classes):
    X, y = random_data(np.random.default_rng(3), 150_000, 12, n_classes, density=0.3)
    X[:, :5] += np.random.default_rng(4).normal(size=(len(X), 5))
    assert_optimal(l1logreg.fit(np.asfortranarray(X), y, 0.01, relative=True, tol=1e-10), X, y)


def test_scores_do_not_drift_along_a_long_path():
    X, y = random_data(np.random.default_rng(6), 300, 40)
    path = l1logreg.fit_path(X, y, n_alphas=3000, alpha_min_ratio=1e-3)
    for model in path[::500]:
        assert Reference(X, y, model.alpha).objective(model) == pytest.approx(model.objective, rel=1e-13)
