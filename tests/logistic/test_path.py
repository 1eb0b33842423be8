import numpy as np
import pytest

import l1logreg
from logistic_oracle import STORAGES, assert_optimal, random_data, random_options


@pytest.fixture(scope="module")
def data():
    return random_data(np.random.default_rng(0), 120, 400)


@pytest.mark.parametrize("seed", range(24))
def test_every_point_is_optimal(seed):
    rng = np.random.default_rng([5, seed])
    n_classes = 3 if seed % 4 == 3 else 2
    X, y = random_data(rng, 200, 900, n_classes, density=[1.0, 0.3][seed % 2])
    options = random_options(rng, *X.shape, n_classes) if seed >= 6 else {}
    stored = STORAGES[rng.choice(list(STORAGES))](X)
    path = l1logreg.fit_path(stored, y, n_alphas=rng.choice([5, 40]), tol=1e-11, **options)
    for model in path:
        assert_optimal(model, X, y, **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"standardize": True},
        {"l1_ratio": 0.3},
        {"penalty_factor": np.arange(400) != 1},
        {"offset": np.sin(np.arange(120))},
    ],
)
def test_alpha_max_is_where_the_first_feature_enters(data, options):
    top = l1logreg.alpha_max(*data, **options)
    n_unpenalized = int("penalty_factor" in options)
    assert len(l1logreg.fit(*data, top, **options).support) == n_unpenalized
    assert len(l1logreg.fit_path(*data, n_alphas=3, **options)[0].support) == n_unpenalized
    assert len(l1logreg.fit(*data, 0.99 * top, **options).support) > n_unpenalized


def test_the_default_grid(data):
    X, y = data
    top = np.abs(X.T @ (y - y.mean())).max() / len(y)
    assert l1logreg.fit_path(X, y).alphas == pytest.approx(np.geomspace(top, top / 100, 100))
    assert l1logreg.fit_path(X, y, n_alphas=1).alphas == pytest.approx([top])
    assert l1logreg.alpha_max(X, y, l1_ratio=0) == pytest.approx(1000 * top)


def test_given_alphas_are_sorted_and_may_repeat_or_be_zero():
    X, y = random_data(np.random.default_rng(1), 400, 6)
    path = l1logreg.fit_path(X, y, [0.1, 0, 2, 0.1, 0.01], relative=True, tol=1e-10)
    assert path.alphas == pytest.approx(np.array([2, 0.1, 0.1, 0.01, 0]) * path[0].alpha_max)
    for model in path:
        assert_optimal(model, X, y)


@pytest.mark.parametrize(
    "arguments",
    [{"alphas": []}, {"alphas": [1, -1]}, {"n_alphas": 0}, {"alpha_min_ratio": 0}, {"max_features": -1}],
)
def test_a_bad_grid_is_named(data, arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        l1logreg.fit_path(*data, **arguments)


def test_max_features_ends_the_path(data):
    seen = []
    path = l1logreg.fit_path(*data, max_features=10, callback=seen.append)
    sizes = [len(model.support) for model in path]
    assert max(sizes[:-1]) < 10 <= sizes[-1]
    assert seen == list(path)


@pytest.mark.parametrize("storage", ["C", "F", "csc", "csr"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_path_predicts_as_its_models_do(storage, n_classes):
    X, y = random_data(np.random.default_rng(2), 90, 50, n_classes, density=0.4)
    path, X = l1logreg.fit_path(X, y, n_alphas=11), STORAGES[storage](X)
    for method in ("decision_function", "predict", "predict_proba"):
        expected = np.stack([getattr(model, method)(X) for model in path], axis=1)
        assert getattr(path, method)(X) == pytest.approx(expected)
    assert path.coefs.toarray().tolist() == [model.coef.ravel().tolist() for model in path]
    assert path[2:5].alphas.tolist() == path.alphas[2:5].tolist()
    assert len(path.summary().splitlines()) == 3 + len(path)


def test_a_warm_start_saves_steps_and_changes_nothing(data):
    cold = l1logreg.fit(*data, 0.02, relative=True, tol=1e-10)
    warm = l1logreg.fit(*data, 0.02, relative=True, warm_start=cold)
    assert warm.n_iter == 0
    assert warm.coef == pytest.approx(cold.coef)
    for options in ({"bounds": (0, 0.1)}, {"fit_intercept": False}, {"penalty_factor": np.full(400, 100)}):
        assert_optimal(
            l1logreg.fit(*data, cold.alpha, warm_start=cold, tol=1e-10, **options), *data, **options
        )
    X, y = data
    assert_optimal(l1logreg.fit(X * 1e6, 1 - y, 1e4, warm_start=cold, tol=1e-10), X * 1e6, 1 - y)
    assert_optimal(l1logreg.fit_path(X, y, n_alphas=3, warm_start=cold, tol=1e-10)[0], X, y)
    with pytest.raises(ValueError, match="399 features"):
        l1logreg.fit(X[:, 1:], y, 0.1, warm_start=cold)


@pytest.mark.parametrize("seed", range(20))
def test_a_class_that_separates_from_the_others_at_tiny_alphas(seed):
    """Its curvature vanishes, and the system for the intercepts becomes singular."""
    rng = np.random.default_rng(seed)
    y = np.arange(45) % 3
    X = rng.normal(size=(45, 6)) * 10 ** rng.uniform(-2, 3, 6) + 100
    X[:, 0] += 50 * X[:, 0].std() * (y == 2)
    path = l1logreg.fit_path(X, y, n_alphas=10, alpha_min_ratio=1e-8)
    assert path.converged
    assert (np.diff([model.objective for model in path]) < 0).all()
