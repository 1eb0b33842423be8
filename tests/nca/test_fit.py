import _thread
import inspect
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

from l1logreg import ConvergenceWarning, fit_nca
from l1logreg.nca import fitting, lbfgs
from l1logreg.nca.neighbours import Neighbours
from nca import plain_nca
from nca.plain_nca import crossed_classes, three_classes

NULL_OBJECTIVE = -99 / 199


@pytest.mark.parametrize("scaling", ["range", "std", None])
def test_the_fit_is_a_minimum_of_the_stated_objective(scaling):
    X, y = three_classes()
    weights = np.random.default_rng(0).random(len(y))
    model = fit_nca(X, y, 0.02, scaling=scaling, length_scale=2, sample_weight=weights)
    variances = np.average((X - np.average(X, 0, weights)) ** 2, 0, weights) * len(y) / (len(y) - 1)
    scales = {"range": np.ptp(X, axis=0), "std": variances**0.5, None: np.ones(6)}[scaling]
    assert_allclose(model.scales, scales)

    def objective(w):
        return plain_nca.objective(X / scales, y, w, 0.02, weights, 2)

    w = model.feature_weights
    assert model.converged and 1 in model.support
    assert_allclose(model.objective, objective(w), rtol=1e-12)
    assert min(objective(w + step) for step in 0.01 * np.vstack([np.eye(6), -np.eye(6)])) > model.objective


def test_the_default_alpha_does_not_collapse():
    models = [fit_nca(*crossed_classes(seed)) for seed in range(20)]
    assert {model.alpha for model in models} == {1 / 200}
    assert sum(model.objective > NULL_OBJECTIVE - 1e-3 for model in models) <= 2
    assert sum(model.support.tolist() == [0, 1] for model in models) >= 18


def test_a_collapse_is_followed_by_a_start_from_a_smaller_alpha(monkeypatch):
    monkeypatch.setattr(lbfgs.LbfgsSolver, "first_alpha", 1.0)
    collapsing = [
        seed for seed in range(8) if len(fit_nca(*crossed_classes(seed), initial_weights=1).support) == 0
    ]
    assert collapsing
    for seed in collapsing:
        assert fit_nca(*crossed_classes(seed)).support.tolist() == [0, 1]


@pytest.mark.parametrize("solver", ["lbfgs", "sgd"])
@pytest.mark.parametrize("alpha", [0.02, 0.9, 1e300])
def test_a_large_alpha_selects_nothing(alpha, solver):
    X, y = crossed_classes(0, n_noise=5)
    model = fit_nca(X, y, alpha, solver=solver)
    assert model.converged and not model.feature_weights.any() and model.transform(X).shape == (200, 0)
    assert_allclose(model.objective, NULL_OBJECTIVE)
    assert_allclose(model.predict_proba(X), 0.5)


def test_no_penalty():
    model = fit_nca(*three_classes(), 0)
    assert model.converged and model.objective < -0.85


def test_a_weight_of_zero_can_rise():
    X, y = three_classes()
    assert_allclose(fit_nca(X, y, initial_weights=np.zeros(6)).objective, fit_nca(X, y).objective)


def test_a_row_of_weight_zero_is_dropped():
    X, y = three_classes()
    model = fit_nca(np.vstack([X, np.full(6, 1e9)]), [*y, 0], sample_weight=[3] * len(y) + [0])
    assert_array_equal(model.feature_weights, fit_nca(X, y).feature_weights)
    assert model.training_rows.shape == X.shape


@pytest.mark.parametrize("density", [1, 0.1])
@pytest.mark.parametrize(
    "convert", [np.asfortranarray, sp.csr_array, sp.csc_matrix, sp.coo_array, np.float32, np.ndarray.tolist]
)
def test_every_storage_gives_the_same_bits(convert, density):
    X, y = three_classes(n=20, density=density)
    X = X.astype(np.float32).astype(np.float64)
    expected, model = fit_nca(X, y, 0.002), fit_nca(convert(X), y, 0.002)
    assert_array_equal(model.feature_weights, expected.feature_weights)
    assert_array_equal(model.predict_proba(convert(X)), expected.predict_proba(X))


@pytest.mark.parametrize("scaling", ["range", "std"])
@pytest.mark.parametrize("unit, origin", [(1e100, 0), (-1e200, 0), (1e-208, 0), (1, 1e9)])
def test_units_and_origins_do_not_matter(scaling, unit, origin):
    X, y = three_classes()
    expected, model = (fit_nca(data, y, scaling=scaling) for data in (X, X * unit + origin))
    assert_allclose(model.feature_weights, expected.feature_weights, atol=1e-3)
    assert_allclose(model.predict_proba(X * unit + origin), expected.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("origin", [1e12, -1e14])
def test_the_origin_of_a_full_column_among_sparse_ones_does_not_matter(origin):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 30)) * (random.random((200, 30)) < 0.1)
    X[:, 0] = random.integers(1, 64, 200) / 64  # exact at either origin
    y, moved = abs(X[:, 0] - 0.5) < 0.2, X + origin * (np.arange(30) == 0)
    expected, model = fit_nca(X, y, 1e-4), fit_nca(moved, y, 1e-4)
    assert model.converged and model.objective == pytest.approx(expected.objective, abs=1e-8)
    pairs = [Neighbours(rows, np.ones(30), y.astype(np.intp), 1) for rows in (X, moved)]
    X[0, 0], moved[0, 0] = -5 * np.sign(origin), 0  # both beyond the same end of the training range
    assert_allclose(
        pairs[1].log_probabilities(moved, np.ones(30)), pairs[0].log_probabilities(X, np.ones(30))
    )


def test_raw_scales_far_from_one():
    X, y = three_classes()
    model = fit_nca(X * [1e-208, 1e4, 1, 1, 1, 1], y, scaling=None)
    assert model.converged and model.feature_weights[0] == 0 and model.objective < -0.8


@pytest.mark.parametrize("solver", ["lbfgs", "sgd"])
def test_constant_columns_get_no_weight(solver):
    X, y = three_classes()
    X[:, [0, 4]] = 5, 0
    for alpha in None, 0:
        assert not fit_nca(X, y, alpha, solver=solver).feature_weights[[0, 4]].any()
        assert not fit_nca(X[:, [0, 4]], y, alpha, solver=solver).feature_weights.any()


def test_two_rows():
    assert fit_nca([[0], [1]], ["a", "b"]).objective == pytest.approx(0)


def test_millions_of_empty_columns():
    y = np.arange(100) % 2
    X = sp.csr_array((np.ones(100), (np.arange(100), np.where(y, 3_999_999, np.arange(100)))))
    assert fit_nca(X, y).support.tolist() == [3_999_999]


def test_sampling_comes_close_to_the_exact_fit():
    X, y = crossed_classes(0, 750, n_noise=20)
    weights = np.random.default_rng(0).random(len(y))
    exact, sampled = (fit_nca(X, y, sample_weight=weights, solver=name) for name in ("lbfgs", "sgd"))
    reached = plain_nca.objective(X / sampled.scales, y, sampled.feature_weights, sampled.alpha, weights)
    assert sampled.converged and reached < exact.objective + 1e-3
    assert_allclose(sampled.feature_weights[:2], exact.feature_weights[:2], rtol=0.05)
    assert sampled.objective == pytest.approx(reached, abs=0.02)


def test_many_rows_choose_sampling(monkeypatch):
    X, y = three_classes(m=300)
    monkeypatch.setattr(fitting, "MOST_ROWS_FOR_LBFGS", 299)
    assert fit_nca(X, y).objective == fit_nca(X, y, solver="sgd").objective
    assert fit_nca(X, y).objective != fit_nca(X, y, seed=1).objective


@pytest.mark.parametrize("solver", ["lbfgs", "sgd"])
def test_concurrent_fits_give_the_same_bits(solver):
    X, y = crossed_classes(0, 200, n_noise=40)
    with ThreadPoolExecutor(3) as pool:
        models = list(pool.map(lambda _: fit_nca(X, y, solver=solver, n_threads=2), range(3)))
    assert len({model.feature_weights.tobytes() for model in models}) == 1


@pytest.mark.parametrize("solver", ["lbfgs", "sgd"])
@pytest.mark.parametrize("max_iter", [0, 2])
def test_running_out_of_iterations_warns(solver, max_iter):
    X, y = three_classes()
    with pytest.warns(ConvergenceWarning, match=f"after max_iter={max_iter}") as caught:
        model = fit_nca(X, y, solver=solver, max_iter=max_iter)
    assert caught[0].filename == __file__
    assert not model.converged and model.n_iter == max_iter and "NOT converged" in repr(model)
    assert_allclose(model.objective, plain_nca.objective(X / model.scales, y, model.feature_weights, 1 / 90))


def test_an_impossible_tolerance_ends_with_a_warning():
    with pytest.warns(ConvergenceWarning, match="rounding prevents progress"):
        fit_nca(*crossed_classes(0), tol=0)


def test_verbose_prints_a_row_for_each_iteration(capsys):
    seen = []
    model = fit_nca(*three_classes(), verbose=True, callback=seen.append)
    heads, *rows = capsys.readouterr().err.splitlines()
    assert heads.split()[:3] == ["iteration", "alpha", "objective"]
    assert len(rows) == model.n_iter and tuple(seen) == model.history
    assert float(rows[-1].split()[2]) == pytest.approx(model.objective)


def test_the_signature_shows_the_options():
    assert inspect.signature(fit_nca).parameters["scaling"].default == "range"
    assert "length_scale : float" in fit_nca.__doc__


@pytest.mark.parametrize(
    "change, message",
    [
        ({"X": [[0], [np.nan], [1]]}, "NaN at row 1, column 0"),
        ({"X": sp.csr_array([[0], [np.inf], [1]])}, "infinity at row 1, column 0"),
        ({"X": np.empty((3, 0))}, "no columns"),
        ({"X": [[-1e308], [1e308], [0]]}, "range of X's column 0 is too large"),
        ({"X": [[0], [1e100], [1]], "scaling": None}, "column 0 spans 1e\\+100 times length_scale"),
        ({"y": [1, 1, 1]}, "only one class"),
        ({"y": [0, 1]}, "3 rows, but y has length 2"),
        ({"alpha": -1}, "alpha must be a finite number"),
        ({"alpha": np.nan}, "alpha must be a finite number"),
        ({"length_scale": 0}, "length_scale must be above 0"),
        ({"length_scale": 1e-320}, "too wide"),
        ({"scaling": "max"}, "scaling must be 'range', 'std' or None, not 'max'"),
        ({"solver": None}, "solver must be"),
        ({"initial_weights": [1, 1]}, "1 features, but initial_weights has shape"),
        ({"initial_weights": [np.nan]}, "initial_weights must be finite"),
        ({"initial_weights": [1e200]}, "too wide"),
        ({"sample_weight": [1, -1, 1]}, "must not be negative"),
        ({"sample_weight": [1, 0, 0]}, "class 1 has weight 0"),
        ({"max_iter": 1.5}, "max_iter must be a whole number"),
        ({"n_threads": 0}, "n_threads must be"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        fit_nca(**{"X": [[0], [1], [2]], "y": [0, 1, 1]} | change)


def test_ctrl_c_ends_an_evaluation(request):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    X, y = crossed_classes(0, 100_000, n_noise=2)  # one evaluation would take a minute
    timer, began = threading.Timer(0.5, _thread.interrupt_main), time.monotonic()
    timer.start()
    request.addfinalizer(timer.cancel)
    with pytest.raises(KeyboardInterrupt):
        fit_nca(X, y, solver="lbfgs")
    assert time.monotonic() - began < 10


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak size from /proc")
@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer adds memory of its own")
def test_ten_thousand_rows_stay_under_300_megabytes():
    script = """
import numpy, l1logreg
X = numpy.random.default_rng(0).random((10_000, 100))
for solver in "lbfgs", "sgd":
    l1logreg.fit_nca(X, X[:, 0] > 0.5, solver=solver, max_iter=1, initial_weights=1).predict(X[:1000])
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert int(done.stdout) * 1024 < 300e6


def test_a_step_that_falls_short_of_zero_by_rounding_still_converges(monkeypatch):
    def falling_short(*arguments, **keywords):
        result = minimize(*arguments, **keywords)
        result.x[result.x == 0] = 5e-16
        return result

    monkeypatch.setattr("l1logreg.nca.lbfgs.minimize", falling_short)
    model = fit_nca(*crossed_classes(0))
    assert model.converged
    assert len(model.support) < 10
