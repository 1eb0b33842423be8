"""The two solvers check each other, and both reproduce the results of Koh, Kim and Boyd."""

import numpy as np
import pytest

import l1logreg
from logistic_oracle import STORAGES, assert_optimal, random_data, random_options

RATIOS = (0.5, 0.1, 0.05, 0.01)
# alpha_max, then the objective and number of features at each ratio. internetad has identical columns.
PUBLISHED = {
    "leukemia": (0.3706689166, (0.50268469, 0.18781965, 0.11192244, 0.03070538), (6, 14, 14, 18)),
    "colon": (0.2997343218, (0.59228662, 0.30540258, 0.19875025, 0.06123742), (7, 22, 25, 28)),
    "ionosphere": (0.2486785502, (0.59945766, 0.40738803, 0.34058236, 0.23220933), (3, 11, 14, 24)),
    "spambase": (0.1872447631, (0.63478452, 0.42588315, 0.35454050, 0.25477010), (8, 28, 38, 52)),
    "internetad": (0.2205991872, (0.39353030, 0.23317675, 0.17584410, 0.08649226), None),
}


@pytest.mark.parametrize("solver", ["newton", "interior-point"])
@pytest.mark.parametrize("name", PUBLISHED)
def test_published_results(reference_folder, name, solver):
    X, y = (
        l1logreg.read_matrix_market(reference_folder / "data" / "paper" / f"{name}_{part}") for part in "Xb"
    )
    options = {"relative": True, "standardize": True, "tol": 0, "atol": 1e-8, "solver": solver}
    models = [l1logreg.fit(X, y, ratio, **options) for ratio in RATIOS]
    alpha_max, objectives, sizes = PUBLISHED[name]
    assert models[0].alpha_max == pytest.approx(alpha_max, abs=1e-9)
    assert [model.objective for model in models] == pytest.approx(objectives, abs=3e-8)
    assert sizes in (None, tuple(len(model.support) for model in models))
    if solver == "interior-point":
        assert all(25 <= model.n_iter <= 45 for model in models)


@pytest.mark.parametrize("seed", range(24))
def test_the_solvers_agree(seed):
    rng = np.random.default_rng([3, seed])
    m, n, density = [(200, 20, 1.0), (50, 200, 1.0), (300, 400, 0.1)][seed % 3]
    X, y = random_data(rng, m, n, density=density)
    options = random_options(rng, m, n)
    options.pop("bounds", None)
    options["penalty_factor"] = np.maximum(options.get("penalty_factor", np.ones(n)), 0.1)
    options["l1_ratio"] = max(options.get("l1_ratio", 1), 0.5)
    stored = STORAGES[rng.choice(list(STORAGES))](X)
    newton = l1logreg.fit(stored, y, 0.05, relative=True, tol=1e-10, **options)
    barrier = l1logreg.fit(stored, y, newton.alpha, tol=1e-10, solver="interior-point", **options)
    assert_optimal(barrier, X, y, **options)
    assert barrier.support.tolist() == newton.support.tolist()


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-6])
def test_a_loose_tolerance_keeps_the_model_and_its_zeros(tol):
    X, y = random_data(np.random.default_rng(0), 200, 60)
    best = l1logreg.fit(X, y, 0.1, relative=True, tol=1e-12)
    model = l1logreg.fit(X, y, best.alpha, tol=tol, solver="interior-point")
    assert model.converged
    assert model.objective - best.objective <= model.gap <= tol * model.objective
    assert abs(len(model.support) - len(best.support)) <= 2


def test_a_path_starts_at_the_null_model():
    X, y = random_data(np.random.default_rng(0), 80, 10)
    path = l1logreg.fit_path(X, y, n_alphas=4, solver="interior-point")
    assert len(path[0].support) == 0
    assert path.coefs.toarray() == pytest.approx(
        l1logreg.fit_path(X, y, n_alphas=4).coefs.toarray(), abs=1e-3
    )


@pytest.mark.parametrize(
    ("X", "alpha", "coef"),
    [
        ([[999, 5], [1001, 5]], 0.05, [np.log(19), 0]),
        ([[-1e8], [1e8]], 0.05, [np.log(2e9 - 1) / 1e8]),
        ([[-1], [1]], 5e-9, [np.log(2e8 - 1)]),
        ([[5, 0], [5, 0]], 0, [0, 0]),
    ],
)
def test_hard_cases(X, alpha, coef):
    assert l1logreg.fit(X, [0, 1], alpha, solver="interior-point").coef == pytest.approx(
        coef, rel=1e-3, abs=0
    )


@pytest.mark.parametrize("options", [{"max_iter": 3}, {"tol": 0}])
def test_a_missed_tolerance_warns(options):
    X, y = random_data(np.random.default_rng(0), 80, 10)
    with pytest.warns(l1logreg.ConvergenceWarning):
        model = l1logreg.fit(X, y, 0.01, solver="interior-point", **options)
    assert not model.converged
    assert np.isfinite(model.coef).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": [0, 1, 2]}, "three or more classes"),
        ({"bounds": (0, 1)}, "bounds"),
        ({"l1_ratio": 0}, "l1_ratio"),
        ({"penalty_factor": [0]}, "penalty_factor"),
        ({"alpha": 0}, "alpha above 0"),
    ],
)
def test_problems_without_a_barrier_are_refused_by_name(change, cause):
    with pytest.raises(ValueError, match=cause):
        l1logreg.fit(
            **{"X": [[1], [2], [4]], "y": [0, 1, 0], "alpha": 0.1, "solver": "interior-point", **change}
        )
