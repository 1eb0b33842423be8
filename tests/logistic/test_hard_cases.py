"""Inputs that break other tools, under default settings, with their exact answers."""

import tracemalloc
from math import log

import numpy as np
import pytest
import scipy.sparse as sp

import l1logreg
from l1logreg import ConvergenceWarning, fit
from logistic_oracle import Reference, assert_optimal, random_data

X0, Y0, ALPHA0, W0 = np.array([[-1.0], [1.0]]), [0, 1], 0.05, log(19)


@pytest.fixture(
    params=[np.ascontiguousarray, np.asfortranarray, sp.csc_array, sp.csr_array], ids=lambda f: f.__name__
)
def store(request):
    return lambda X: request.param(np.asarray(X, dtype=float))


def assert_model(model, coef, intercept):
    assert model.converged
    assert model.coef == pytest.approx(coef, rel=1e-5, abs=0)
    assert model.intercept == pytest.approx(intercept, rel=1e-5, abs=1e-6)


def test_the_intercept_is_not_penalized(store):
    assert_model(fit(store(np.arange(10)[:, None] / 10), [1] * 9 + [0], 10), [0], log(9))


@pytest.mark.parametrize("mean", [0, 1000, 1e9])
def test_a_large_mean(store, mean):
    assert_model(fit(store(X0 + mean), Y0, ALPHA0), [W0], -mean * W0)


@pytest.mark.parametrize("scale", [1e8, 1e100])
def test_a_large_scale(store, scale):
    model = fit(store(X0 * scale), Y0, ALPHA0)
    assert_model(model, [log(20 * scale - 1) / scale], 0)
    assert model.support.tolist() == [0]


def test_a_tiny_alpha(store):
    assert_model(fit(store(X0), Y0, 5e-9), [log(2e8 - 1)], 0)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("scale", [1e100, 1e-100])
def test_extreme_scales_that_have_an_answer(store, scale, standardize):
    assert_model(fit(store(X0 * scale), Y0, 0.1, relative=True, standardize=standardize), [W0 / scale], 0)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(("scale", "fault"), [(-1e200, "too large"), (1e-208, "too small")])
def test_extreme_scales_that_are_refused(store, scale, fault, standardize):
    with pytest.raises(ValueError, match=f"column 0.*{fault}"):
        fit(store(X0 * scale), Y0, 0.1, relative=True, standardize=standardize)


def test_a_negligible_column_is_no_fault(store):
    assert_model(fit(store(X0 * [1, 1e-208]), Y0, ALPHA0), [W0, 0], 0)


@pytest.mark.parametrize("weight", [1000, 1e-300, 1e308])
def test_only_the_ratios_of_weights_matter(store, weight):
    assert_model(fit(store(X0), Y0, ALPHA0, sample_weight=[weight] * 2), [W0], 0)


def test_a_row_of_weight_zero_is_absent(store):
    assert_model(fit(store([[-1], [1], [1e6]]), [0, 1, 0], ALPHA0, sample_weight=[1, 1, 0]), [W0], 0)


@pytest.mark.parametrize(
    ("y", "options"),
    [
        (["spam"] * 2, {}),
        (["ham", "spam"], {"sample_weight": [1, 0]}),
        (["ham", "spam"], {"class_weight": {"spam": 0}}),
    ],
)
def test_a_missing_class_is_named(y, options):
    with pytest.raises(ValueError, match="'spam'"):
        fit(X0, y, ALPHA0, **options)


def test_one_positive_row_in_a_thousand(store):
    y = np.arange(1000) == 0
    assert_model(fit(store(y[:, None]), y, 1e-4), [11.406464], -9.209240)


def test_identical_columns_share_equally(store):
    first, again = (fit(store(X0 * [1, 1]), Y0, ALPHA0) for _ in range(2))
    assert_model(first, [W0 / 2] * 2, 0)
    assert first.coef.tobytes() == again.coef.tobytes()


def test_many_identical_columns_share_equally_in_any_order(store):
    rng = np.random.default_rng(0)
    X, y = random_data(rng, 300, 20, density=0.2)
    source = rng.integers(20, size=3000)
    model = fit(store(X[:, source]), y, 0.05, relative=True, tol=1e-10)
    single = fit(X, y, model.alpha, tol=1e-10)
    assert model.coef == pytest.approx((single.coef / np.bincount(source))[source], rel=1e-5)


@pytest.mark.parametrize("standardize", [False, True])
def test_constant_columns_get_exactly_zero(store, standardize):
    model = fit(store([[-1, 5, 0], [1, 5, 0]]), Y0, 0.1, relative=True, standardize=standardize)
    assert_model(model, [W0, 0, 0], 0)


@pytest.mark.parametrize(
    "options", [{}, {"standardize": True}, {"l1_ratio": 0}, {"solver": "newton", "tol": 1e-12}]
)
def test_only_constant_columns_give_the_null_model(store, options):
    X, y = store(np.tile([0.1, 0, 7e5], (301, 1))), np.arange(301) % 7 == 0
    assert l1logreg.alpha_max(X, y, **options) == 0
    models = [fit(X, y, 0.1, relative=True, **options), fit(X, y, 0.1, **options)]
    for model in [*models, *l1logreg.fit_path(X, y, n_alphas=4, **options)]:
        assert_model(model, [0, 0, 0], log(43 / 258))


def test_standardizing_tells_a_constant_from_a_tiny_column(store):
    rng = np.random.default_rng(0)
    varying, weights = rng.normal(size=200), rng.random(200)
    y = varying + rng.normal(size=200) > 0
    options = {"standardize": True, "sample_weight": weights}
    model = fit(store(np.column_stack([np.full(200, 0.1), varying * 1e-10])), y, 0.01, **options)
    expected = fit(varying[:, None], y, 0.01, **options)
    assert_model(model, [0, expected.coef[0] * 1e10], expected.intercept)


def test_without_an_intercept_a_constant_column_stays_in(store):
    X, y = np.full((10, 1), 2.0), (np.arange(10) > 0).astype(int)
    model = fit(store(X), y, 0.1, fit_intercept=False, standardize=True)
    assert_model(model, [log(0.85 / 0.15) / 2], 0)


@pytest.mark.parametrize("layout", [sp.csc_array, sp.csr_array])
@pytest.mark.parametrize("standardize", [False, True])
def test_untidy_sparse_input_is_read_rightly_and_left_alone(layout, standardize):
    rng = np.random.default_rng(0)
    X, y = random_data(rng, 80, 30, density=0.3)
    lines = X.T if layout is sp.csc_array else X
    # Each entry is stored as two halves, in random order, zeros included.
    order = rng.permuted(np.tile(np.arange(lines.shape[1]), (len(lines), 2)), axis=1)
    halves = np.take_along_axis(lines, order, axis=1).ravel() / 2
    untidy = layout((halves, order.ravel(), np.arange(len(lines) + 1) * order.shape[1]), shape=X.shape)
    parts = untidy.data, untidy.indices, untidy.indptr
    for part in parts:
        part.flags.writeable = False
    before = [part.tobytes() for part in parts]
    model = fit(untidy, y, 0.01, standardize=standardize, tol=1e-10)
    assert_optimal(model, X, y, standardize=standardize)
    assert model.decision_function(untidy) == pytest.approx(model.decision_function(X))
    assert [part.tobytes() for part in (untidy.data, untidy.indices, untidy.indptr)] == before


@pytest.mark.parametrize("layout", [sp.csc_array, sp.csr_array])
@pytest.mark.parametrize(
    ("part", "at", "value"),
    [
        ("indices", 1, 2),
        ("indices", 0, -1),
        ("indices", 2, 2**30),
        ("indptr", 1, 9),
        ("indptr", 2, 99),
        ("indptr", 0, -5),
    ],
)
def test_indices_outside_the_shape_are_refused(layout, part, at, value):
    model = fit([[1, 2], [3, 5]], Y0, ALPHA0)
    X = layout(np.array([[1.0, 2], [3, 5]]))
    getattr(X, part)[at] = value
    for use in (lambda: fit(X, Y0, ALPHA0), lambda: model.predict(X)):
        with pytest.raises(ValueError, match="not a valid sparse matrix"):
            use()


def test_coordinates_outside_the_shape_are_refused():
    X = sp.coo_array(X0)
    X.row[1] = 10**6
    with pytest.raises(ValueError, match="exceeds"):
        fit(X, Y0, ALPHA0)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
        lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
        lambda X: np.hstack([X, X])[:, : X.shape[1]],
        lambda X: np.asfortranarray(np.vstack([X, X]))[: len(X)],
        lambda X: np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),
        *(lambda X, dtype=dtype: X.astype(dtype) for dtype in (">f8", bool, np.int8, np.float16, object)),
        *(
            lambda X, form=form: sp.coo_array(X.astype(np.int8)).asformat(form)
            for form in ("coo", "csr", "lil", "dok", "bsr")
        ),
        lambda X: X.tolist(),
    ],
)
def test_other_kinds_of_array_count_as_float64(convert):
    X, y = random_data(np.random.default_rng(0), 60, 8)
    X = (X > 0.5).astype(float)
    model = fit(convert(X), y, 0.01, tol=1e-10)
    assert_optimal(model, X, y)
    assert model.decision_function(convert(X)) == pytest.approx(X @ model.coef + model.intercept)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")])
def test_a_value_that_is_not_finite_is_located(store, value, name, standardize):
    X, y = random_data(np.random.default_rng(0), 30, 5)
    null_model = fit(X, y, 100)
    X[17, 3] = value
    for use in (lambda: fit(store(X), y, 0.1, standardize=standardize), lambda: null_model.predict(store(X))):
        with pytest.raises(ValueError, match=f"X contains {name} at row 17, column 3"):
            use()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [0, np.nan]}, "y contains NaN at row 1"),
        ({"y": [np.inf, 0]}, "y contains infinity at row 0"),
        ({"y": ["a", np.nan]}, "y contains NaN at row 1"),
        ({"y": ["a", None]}, "y contains a missing value .* at row 1"),
        ({"y": ["a", 1]}, "cannot be put in order"),
        ({"y": [0, 1, 0]}, "X has 2 rows, but y has length 3"),
        ({"X": np.zeros((0, 3)), "y": []}, "X has no rows"),
        ({"X": np.zeros((2, 0))}, "X has no columns"),
        ({"X": [1, 2]}, "two dimensions"),
        ({"X": [[1], [2, 3]]}, "same number of values"),
        ({"X": [["a"], ["b"]]}, "X must hold numbers"),
        ({"X": [[1j], [2]]}, "real numbers"),
        ({"X": np.ma.masked_less(X0, 0)}, "masked"),
        ({"X": [[1], [2], [3]], "y": [0.1, 0.5, 0.7]}, "continuous"),
        ({"alpha": np.nan}, "alpha .* NaN"),
        ({"alpha": np.inf}, "alpha .* inf"),
        ({"alpha": -1}, "alpha .* not negative"),
        ({"alpha": "0.1"}, "alpha must be"),
        ({"sample_weight": [1, np.nan]}, "sample_weight .* NaN at index 1"),
        ({"sample_weight": [-1, 1]}, "sample_weight must not be negative, but is -1 at index 0"),
        ({"sample_weight": [1, 1, 1]}, "sample_weight has length 3"),
        ({"class_weight": {2: 1}}, "class_weight names 2"),
        ({"class_weight": "even"}, "class_weight must be"),
        ({"penalty_factor": [1, 1]}, "penalty_factor has shape"),
        ({"penalty_factor": [-1]}, "penalty_factor must not be negative"),
        ({"offset": [0, np.inf]}, "offset must be finite"),
        ({"offset": [0]}, "offset must have shape"),
        ({"bounds": (1, 0)}, "no value for feature 0"),
        ({"bounds": (np.nan, 0)}, "no value for feature 0"),
        ({"bounds": 3}, "pair"),
        ({"l1_ratio": 1.5}, "l1_ratio"),
        ({"tol": -1}, "tol"),
        ({"max_iter": 1.5}, "max_iter"),
        ({"n_threads": 0}, "n_threads"),
        ({"standardize": "no"}, "standardize"),
        ({"solver": "saga"}, "solver must be"),
        ({"warm_start": True}, "warm_start"),
    ],
)
def test_bad_input_says_which_and_where(change, message):
    with pytest.raises(ValueError, match=message):
        fit(**{"X": X0, "y": Y0, "alpha": ALPHA0, **change})


@pytest.mark.parametrize("layout", [sp.csc_array, sp.csr_array])
def test_four_million_mostly_empty_columns(layout):
    rng, width = np.random.default_rng(0), 4_000_000
    columns = np.sort(rng.choice(width, 300, replace=False))
    rows, y = rng.integers(100, size=300), np.arange(100) % 2
    X = layout((rng.normal(size=300), (rows, columns)), shape=(100, width))
    tracemalloc.start()
    model = fit(X, y, 0.3, relative=True, standardize=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * width
    assert model.objective == pytest.approx(fit(X[:, columns], y, model.alpha, standardize=True).objective)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_integer_weights_equal_repeated_rows(store, class_weight):
    rng = np.random.default_rng(0)
    X, y = random_data(rng, 90, 12, density=0.5)
    counts, options = rng.integers(4, size=90), {"n_alphas": 8, "class_weight": class_weight}
    weighted = l1logreg.fit_path(store(X), y, sample_weight=counts, **options)
    repeated = l1logreg.fit_path(X.repeat(counts, axis=0), y.repeat(counts), **options)
    assert weighted.alphas == pytest.approx(repeated.alphas, rel=1e-12)
    assert weighted.coefs.toarray() == pytest.approx(repeated.coefs.toarray(), abs=1e-4)


def test_alpha_zero_is_maximum_likelihood(store):
    X, y = [[0]] * 4 + [[1]] * 4, [0, 0, 0, 1, 0, 1, 1, 1]
    assert_model(fit(store(X), y, 0), [log(9)], -log(3))


@pytest.mark.parametrize(
    ("X", "y", "options"),
    [
        (X0, Y0, {"alpha": 0}),
        ([[0], [0], [0], [1]], [0, 1, 0, 1], {"alpha": 0}),
        ([[-1], [0], [1]], [0, 1, 2], {"alpha": 0}),
        ([[-1, 1], [1, 2], [2, 1]], [0, 1, 1], {"alpha": 0.1, "penalty_factor": [0, 1]}),
    ],
    ids=["wholly", "in part", "three classes", "by an unpenalized column"],
)
def test_separable_data_has_no_unpenalized_optimum(store, X, y, options):
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = fit(store(X), y, **options)
    assert not model.converged
    assert np.isfinite(model.coef).all()


def test_a_far_outlier_is_not_mistaken_for_convergence_or_separation():
    X, y = np.array([[0.0]] * 4 + [[1.0]] * 4 + [[1e7]]), [0, 0, 0, 1, 0, 1, 1, 1, 1]
    assert_model(fit(X, y, 0), [log(9)], -log(3))


def test_ill_conditioned_columns():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 2, 400)
    X, y = x[:, None] ** np.arange(1, 6), (rng.random(400) < 0.5 + 0.4 * np.sin(9 * x)).astype(int)
    orthonormal = np.linalg.qr(X - X.mean(axis=0))[0]
    assert fit(X, y, 0).objective == pytest.approx(fit(orthonormal, y, 0).objective, rel=1e-6)
    assert fit(X + 100, y, 1e-5, fit_intercept=False).converged


@pytest.mark.parametrize("size", [30, 1000])
def test_offsets_that_saturate_the_loss(size):
    rng = np.random.default_rng(0)
    X, y = random_data(rng, 200, 5)
    offset = size * rng.choice([-1, 1, 0.01], 200)
    model = fit(X, y, 0.01, offset=offset)
    assert model.converged
    assert Reference(X, y, 0.01, offset=offset).violation(model) < 1e-3


def test_log_probabilities_keep_their_digits():
    log_proba = fit(X0, Y0, ALPHA0).predict_log_proba([[20]])[0]
    assert log_proba == pytest.approx([-20 * W0, -(19.0**-20)], rel=1e-4, abs=0)


@pytest.mark.parametrize(("options", "cause"), [({"max_iter": 1}, "max_iter=1"), ({"tol": 0}, "rounding")])
def test_a_missed_tolerance_warns(options, cause):
    X, y = random_data(np.random.default_rng(0), 100, 300)
    with pytest.warns(ConvergenceWarning, match=cause) as caught:
        model = fit(X, y, 0.01, relative=True, **options)
    assert not model.converged
    assert "NOT converged" in repr(model)
    assert caught[0].filename == __file__
