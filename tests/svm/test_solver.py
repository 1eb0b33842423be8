import _thread
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.svm import SVC

import l1logreg
from l1logreg import ConvergenceWarning, fit_svm
from l1logreg._builds import OVERRIDE_VARIABLE, available_builds
from l1logreg.svm import descent, newton, newton_system, products, solver
from l1logreg.svm.offsets import large_offsets
from l1logreg.svm.rows import Rows
from svm.problems import assert_certified, noisy


@pytest.mark.parametrize("C", [1e-3, 0.1, 10])
@pytest.mark.parametrize("shape", [(8, 2), (60, 5), (40, 90), (200, 12)])
@pytest.mark.parametrize("weighted", [False, True])
def test_agrees_with_svc(shape, C, weighted):
    X, y = noisy(*shape)
    weights = np.random.default_rng(1).uniform(0.1, 3, len(y)) if weighted else None
    model = fit_svm(X, y, C, sample_weight=weights, cost_factor=1 + weighted, tol=1e-12)
    oracle = SVC(kernel="linear", C=C, tol=1e-9, class_weight={1: 1 + weighted}).fit(X, y, weights)
    np.testing.assert_allclose(model.decision_function(X), oracle.decision_function(X), atol=1e-3)


@pytest.mark.parametrize(
    ("options", "objective"),
    [({}, 226.8839), ({"fit_intercept": False}, 228.131), ({"cost_factor": 2}, 231.233)],
)
def test_published_optima(example1, options, objective):
    model = fit_svm(*l1logreg.read_svmlight(example1 / "train.dat"), tol=1e-9, **options)
    assert pytest.approx(1, abs=1e-4) == model.C
    assert model.objective == pytest.approx(objective, abs=6e-4)
    if not options:
        assert model.threshold == pytest.approx(-0.132187, abs=2e-6)


DISTORTIONS = {
    "none": lambda X, rng: X,
    "scales from 1e-4 to 1e6": lambda X, rng: X * np.logspace(-4, 6, X.shape[1]),
    "one huge column": lambda X, rng: X * np.r_[1e6, np.ones(X.shape[1] - 1)],
    "means of 1e4": lambda X, rng: X + 1e4,
    "one mean of 1e6": lambda X, rng: X + np.r_[1e6, np.zeros(X.shape[1] - 1)],
    "rows of all lengths": lambda X, rng: X * 10 ** rng.uniform(-3, 3, (len(X), 1)),
    "repeated columns": lambda X, rng: 100 * np.tile(X, 2),
    "rows repeated with any label": lambda X, rng: X[rng.integers(4, size=len(X))],
    "empty rows": lambda X, rng: X * (rng.random((len(X), 1)) < 0.5),
}


@pytest.mark.parametrize("distortion", DISTORTIONS)
@pytest.mark.parametrize("shape", [(5, 2), (300, 8), (40, 300)])
@pytest.mark.parametrize("C", [None, 1.0])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_defaults_converge_with_a_true_gap(distortion, shape, C, fit_intercept):
    X, y = noisy(*shape, density=0.6)
    X = DISTORTIONS[distortion](X, np.random.default_rng(2))
    for stored in (X, sp.csr_array(X)):
        model = fit_svm(stored, y, C, fit_intercept=fit_intercept)
        assert_certified(model, X, y, fit_intercept=fit_intercept)


@pytest.mark.parametrize("C", [1e-12, 1e4, 1e9])
@pytest.mark.parametrize("noise", [0, 0.5])
def test_extreme_costs(C, noise):
    X, y = noisy(150, 6, noise=noise)
    assert_certified(fit_svm(X, y, C), X, y)


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_conjugate_gradients_on_badly_scaled_columns(monkeypatch, store):
    monkeypatch.setattr(newton_system, "LARGEST_FACTOR", 0)
    X, y = noisy(300, 60, density=0.2)
    X[:, :3] *= 1e4
    model = fit_svm(store(X), y, 1)
    assert_certified(model, X, y)
    assert model.history[-1].cg_iterations > 0


def test_conjugate_gradients_on_columns_that_few_free_rows_touch(monkeypatch):
    monkeypatch.setattr(solver, "PASSES_WORTH_DAMPING", np.inf)
    monkeypatch.setattr(newton_system, "LARGEST_FACTOR", 0)
    X, y = noisy(600, 2)
    X = sp.csr_array(np.hstack([X * [1, 1e4], noisy(600, 1500, seed=1, density=0.001)[0]]))
    model = fit_svm(X, y, 0.1)
    assert_certified(model, X, y)
    assert model.history[-1].cg_iterations > 0


def test_slow_conjugate_gradients_give_way_to_factoring(monkeypatch):
    monkeypatch.setattr(newton_system, "SMALL_FACTOR", 0)
    X, y = noisy(300, 140)
    X *= np.logspace(-2, 3, 140)
    model = fit_svm(X, y, 1)
    assert_certified(model, X, y)
    assert 0 < model.history[-3].cg_iterations == model.history[-1].cg_iterations


@pytest.mark.parametrize("distortion", DISTORTIONS)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_steps_on_the_near_rows_alone(monkeypatch, distortion, fit_intercept):
    monkeypatch.setattr(newton, "LEAST_ENTRIES_SPARED", 0)
    X, y = noisy(1500, 8, density=0.6)
    X, weights = DISTORTIONS[distortion](X, np.random.default_rng(2)), 1 + np.arange(1500) % 3
    model = fit_svm(X, y, 10, sample_weight=weights, fit_intercept=fit_intercept)
    assert_certified(model, X, y, weights, fit_intercept)


@pytest.mark.parametrize("density", [0.01, 0.5])
@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_products_follow_the_free_rows(monkeypatch, store, density):
    monkeypatch.setattr(products, "SPARE_ROWS", 8)
    rng = np.random.default_rng(0)
    X, shares = noisy(80, 200, density=density)[0], rng.uniform(0.5, 2, 80)
    X[0] *= 1e6  # when it goes, its rounding errors must go too
    rows, is_free = Rows(store(X), 1), np.arange(80) < 50
    of_columns, of_rows = products.ColumnProducts(rows, shares), products.RowProducts(rows, shares)
    for step in range(8):
        free = np.flatnonzero(is_free)
        A = X[free] * shares[free, None] ** 0.5
        np.testing.assert_allclose(np.tril(of_columns.over(free, 1e3)), np.tril(A.T @ A), atol=1e-6)
        among, ridge = of_rows.among(free, 10.0 ** (step // 2))
        np.testing.assert_allclose(among, A / ridge @ A.T, atol=1e-6)
        is_free ^= rng.random(80) < 0.1
        is_free[0] = step % 4 == 0


def test_nearly_equal_rows_do_not_hold_up_the_sweeps():
    X, y = noisy(1000, 4000, density=0.01)
    X[-5:], y[-5:] = X[:5] * (1 + 0.05 * np.random.default_rng(0).normal(size=(5, 4000))), y[:5]
    model = fit_svm(sp.csr_array(X), y)
    assert_certified(model, X, y)
    assert model.history[-1].sweeps < 40


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("dtypes", [("f8", "i4"), ("f8", "i8"), ("f4", "i4"), ("f4", "i8"), ("f8", None)])
def test_heavy_columns_do_not_hold_up_the_sweeps(dtypes, fit_intercept):
    X, y = noisy(500, 2000, density=0.02)
    X[:, :3] = 1000 * np.random.default_rng(0).lognormal(size=(500, 3))
    stored = X = X.astype(dtypes[0])
    if dtypes[1]:
        stored = sp.csr_array(X)
        stored.indices, stored.indptr = stored.indices.astype(dtypes[1]), stored.indptr.astype(dtypes[1])
    model = fit_svm(stored, y, 1, fit_intercept=fit_intercept)
    assert_certified(model, X, y, fit_intercept=fit_intercept)
    assert np.isnan(model.history[-1].step) or not dtypes[1]  # Newton's method was not needed


@pytest.mark.parametrize("distortion", DISTORTIONS)
@pytest.mark.parametrize("shape", [(5, 2), (300, 8), (40, 300)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_damping_where_it_does_not_pay_still_gives_a_true_gap(monkeypatch, distortion, shape, fit_intercept):
    monkeypatch.setattr(solver, "PASSES_WORTH_DAMPING", 0)
    for name in ("TRIAL_PASSES", "SLOW_GAP", "LEAST_EXCESS"):
        monkeypatch.setattr(descent, name, 0)
    X, y = noisy(*shape, density=0.6)
    X, weights = DISTORTIONS[distortion](X, np.random.default_rng(2)), 1 + np.arange(len(y)) % 3
    model = fit_svm(X, y, 1, sample_weight=weights, fit_intercept=fit_intercept)
    assert_certified(model, X, y, weights, fit_intercept)


@pytest.mark.parametrize("m", [2, 12, 13, 100])
def test_offsets_are_found_in_any_storage(m):
    X = noisy(m, 6, density=0.3)[0]
    X[0], X[:, 1], X[:, 4] = 0, 1e4 + np.arange(m) / m, -1e5
    descending = sp.csr_array(X[:, ::-1])
    descending.indices = 5 - descending.indices
    for stored in (X, sp.csr_array(X), descending):
        columns, offsets = large_offsets(Rows(stored, 1), (X * X).sum(axis=1))
        assert columns.tolist() == [1, 4]
        np.testing.assert_allclose(offsets, [1e4, -1e5], atol=1)


@pytest.mark.parametrize("scale", [1, 1e8, 1e100, 1e-100])
def test_two_points(scale):
    X = np.array([[-scale], [scale]])
    for C in (None, 1e6 / scale**2, max(1, scale**-2)):
        model = fit_svm(X, [0, 1], C)
        assert model.converged
        assert model.coef * scale == pytest.approx([1], rel=1e-5)
        assert model.intercept == pytest.approx(0, abs=1e-5)


def test_two_points_far_from_the_origin():
    model = fit_svm([[1e6 - 1], [1e6 + 1]], [0, 1], 1)
    assert (*model.coef, model.intercept) == pytest.approx((1, -1e6), rel=1e-6)


@pytest.mark.parametrize("X", [np.zeros((5, 2)), np.full((5, 2), 5.0), sp.csr_array((5, 2))])
def test_constant_columns_leave_the_majority(X):
    model = fit_svm(X, [0, 1, 1, 1, 0])
    assert (len(model.support), model.intercept, model.converged) == (0, 1, True)
    assert model.objective == pytest.approx(4 * model.C)


def test_max_violation():
    X, y = noisy(200, 30)
    model = fit_svm(X, y, tol=1, max_violation=1e-7)
    margins, shares = y * model.decision_function(X), y * model.multipliers / model.C
    assert margins[shares < 1].min() >= 1 - 1e-7 and margins[shares > 0].max() <= 1 + 1e-7


@pytest.mark.parametrize("m", [14, 30, 60, 100])
@pytest.mark.parametrize("C", [1e-5, 3e-5, 7e-5])
def test_max_violation_when_every_multiplier_is_at_its_bound(m, C):
    X, y = noisy(m, 50)[0], np.random.default_rng(0).permutation(m) % 2
    model = fit_svm(X, y, C, max_violation=1e-3)
    assert_certified(model, X, y)
    assert (np.abs(model.multipliers) == C).all()


def test_a_missed_tolerance_warns_with_a_true_gap():
    X, y = noisy(300, 8)
    with pytest.warns(ConvergenceWarning, match="duality gap.*max_iter=1 "):
        early = fit_svm(X, y, 100, max_iter=1)
    assert not early.converged and early.n_iter == 1
    assert 0 <= early.objective - early.gap <= fit_svm(X, y, 100).objective < early.objective


@pytest.mark.parametrize(("scale", "options"), [(1, {"tol": 0}), (1e30, {"C": 1}), (1e100, {"C": 1})])
def test_what_float64_cannot_certify_ends_with_a_warning(scale, options):
    X, y = noisy(100, 4)
    with pytest.warns(ConvergenceWarning, match="rounding"):
        model = fit_svm(X * scale, y, **options)
    assert not model.converged and np.isfinite([*model.coef, model.intercept, model.objective]).all()
    assert model.loss(X * scale, y) < 0.3


def test_same_bits_for_any_threads_and_concurrent_fits():
    X, y = noisy(3000, 100)
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda n: fit_svm(X, y, 1, n_threads=n), [1, 2, 2])
    assert np.isfinite(first.history[-1].step)  # both methods ran
    for other in others:
        assert (other.coef.tobytes(), other.intercept) == (first.coef.tobytes(), first.intercept)


@pytest.mark.parametrize("build", available_builds("l1logreg.svm._kernels"))
def test_every_build(build):
    code = (
        "from svm.problems import *; from l1logreg import fit_svm\n"
        "X, y = noisy(200, 70)\n"
        "for A in (X, X.astype('f4'), sp.csr_array(X)): assert_certified(fit_svm(A, y, 1), A, y)"
    )
    folder = os.path.dirname(os.path.dirname(__file__))
    subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=os.environ | {OVERRIDE_VARIABLE: build}, check=True
    )


@pytest.mark.parametrize("after_iteration", [1, 3])
def test_ctrl_c(after_iteration, request):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    X, y = noisy(4000, 300)
    timer = threading.Timer(0.005, _thread.interrupt_main)
    entries = []

    def note(entry):
        entries.append(entry)
        if entry.iteration == after_iteration:
            timer.start()

    with pytest.raises(KeyboardInterrupt):
        fit_svm(X * 100, y, 1, tol=0, callback=note)
    timer.join()
    assert len(entries) < after_iteration + 10
