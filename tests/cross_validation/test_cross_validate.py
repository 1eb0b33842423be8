import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import l1logreg
from l1logreg import cross_validate

ALPHAS = [0.1, 0.03, 0.01]
TIGHT = {"tol": 1e-12}


def problem(m=90, n=8, n_classes=2, strength=1.5):
    random = np.random.default_rng(0)
    X = random.normal(size=(m, n)) * (random.random((m, n)) < 0.7)
    scores = strength * X[:, :3] @ random.normal(size=(3, n_classes))
    return X, (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def thirds(m):
    return [(np.flatnonzero(np.arange(m) % 3 != k), np.arange(k, m, 3)) for k in range(3)]


def by_hand(X, y, splits, loss="logloss", test_weights=None, **options):
    def of_rows(rows, *names):
        return {name: options[name][rows] for name in names if name in options}

    def held_out(train, test, alpha):
        settings = options | of_rows(train, "sample_weight", "offset")
        model = l1logreg.fit(X[train], y[train], alpha, **settings, **TIGHT)
        weights = None if test_weights is None else test_weights[test]
        return model.loss(X[test], y[test], loss, sample_weight=weights, **of_rows(test, "offset"))

    return np.array([[held_out(train, test, alpha) for alpha in ALPHAS] for train, test in splits])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("loss", ["logloss", "classiferror", "quadratic", "auc"])
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sp.csr_array, sp.csc_array])
def test_losses_are_those_of_separate_fits(layout, loss, n_classes):
    X, y = problem(n_classes=n_classes)
    result = cross_validate(layout(X), y, thirds(90), loss, alphas=ALPHAS, **TIGHT)
    expected = by_hand(X, y, thirds(90), loss)
    assert_allclose(result.fold_losses, expected, atol=1e-5)
    assert_allclose(result.losses, expected.mean(axis=0), atol=1e-5)
    assert_allclose(result.standard_errors, expected.std(axis=0, ddof=1) / np.sqrt(3), atol=1e-5)
    assert result.alpha == ALPHAS[(np.argmax if loss == "auc" else np.argmin)(result.losses)]
    assert_allclose(result.model.coef, l1logreg.fit(X, y, result.alpha, **TIGHT).coef, atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"standardize": True},
        {"fit_intercept": False, "l1_ratio": 0.3},
        {"penalty_factor": np.arange(8.0), "bounds": (-0.3, 0.4)},
        {"offset": np.linspace(-1, 1, 90)},
        {"sample_weight": np.arange(90.0) % 4, "standardize": True},
        {"class_weight": "balanced", "offset": np.linspace(-1, 1, 90), "sample_weight": np.arange(90.0) % 4},
    ],
    ids="+".join,
)
def test_options_apply_inside_each_fold(options):
    X, y = problem()
    X[0, 0] = 40  # standardizing on all rows would leak this into the fold that holds it out
    weights = options.get("sample_weight", np.ones(90))
    if "class_weight" in options:
        weights = weights / np.bincount(y, weights)[y]
    result = cross_validate(X, y, thirds(90), alphas=ALPHAS, **options, **TIGHT)
    expected = by_hand(X, y, thirds(90), test_weights=weights, **options)
    assert_allclose(result.fold_losses, expected, atol=1e-5)
    sizes = [weights[test].sum() for _, test in thirds(90)]
    assert_allclose(result.losses, np.average(expected, axis=0, weights=sizes), atol=1e-5)


def test_class_weights_go_by_label():
    X, y = problem()
    result = cross_validate(X, 1 - 2 * y, thirds(90), alphas=ALPHAS, class_weight={1: 3}, **TIGHT)
    weights = np.where(y, 1.0, 3.0)
    expected = by_hand(X, y, thirds(90), test_weights=weights, sample_weight=weights)
    assert_allclose(result.fold_losses, expected, atol=1e-5)


def test_many_held_out_rows_are_scored_in_batches():
    X, y = problem(m=30_000)
    result = cross_validate(X, y, thirds(len(y))[:1], alphas=np.geomspace(0.1, 0.001, 19), **TIGHT)
    train, test = thirds(len(y))[0]
    path = l1logreg.fit_path(X[train], y[train], result.alphas, **TIGHT)
    assert_allclose(result.losses, [model.loss(X[test], y[test], "logloss") for model in path], atol=1e-6)
    assert not result.standard_errors.any()


def test_splits_may_be_unsorted_and_repeat_rows():
    X, y = problem()
    random = np.random.default_rng(1)
    splits = [(random.choice(train, 80), random.choice(test, 40)) for train, test in thirds(90)]
    result = cross_validate(X, y, splits, alphas=ALPHAS, **TIGHT)
    assert_allclose(result.fold_losses, by_hand(X, y, splits), atol=1e-5)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_weights_equal_repeated_rows(class_weight):
    X, y = problem()
    counts, fold_of = np.arange(90) % 4, np.arange(90) % 3
    copies = np.repeat(np.arange(90), counts)
    options = {"class_weight": class_weight, "n_alphas": 20, **TIGHT}
    weighted = cross_validate(X, y, 3, groups=fold_of, sample_weight=counts, **options)
    repeated = cross_validate(sp.csc_array(X[copies]), y[copies], 3, groups=fold_of[copies], **options)
    assert_allclose(weighted.alphas, repeated.alphas)
    assert_allclose(weighted.losses, repeated.losses, atol=1e-5)
    assert_allclose(weighted.model.coef, repeated.model.coef, atol=1e-5)


def test_weight_zero_equals_deleting_the_row():
    X, y = problem()
    kept = np.arange(90) % 7 != 0
    weighted = cross_validate(X, y, sample_weight=kept, alphas=ALPHAS, **TIGHT)
    assert_allclose(
        weighted.losses, cross_validate(X[kept], y[kept], alphas=ALPHAS, **TIGHT).losses, atol=1e-5
    )


def test_one_standard_error_rule():
    X, y = problem(m=200, n=30)
    best, simple = cross_validate(X, y), cross_validate(X, y, rule="1se")
    limit = best.losses.min() + best.standard_errors[best.losses.argmin()]
    assert simple.alpha == best.alphas[best.losses <= limit].max() == best.alpha_1se == simple.model.alpha
    assert simple.alpha > best.alpha == simple.alpha_min


def test_default_grid_extends_until_the_loss_turns():
    X, y = problem(m=300, n=30)
    result = cross_validate(X, y, n_alphas=5, alpha_min_ratio=0.6, **TIGHT)
    assert 5 <= result.index < len(result.alphas) - 1
    assert_allclose(result.alphas, l1logreg.alpha_max(X, y) * 0.6 ** (np.arange(len(result.alphas)) / 4))
    assert_allclose(result.losses, cross_validate(X, y, alphas=result.alphas, **TIGHT).losses, atol=1e-5)


def test_given_alphas_are_not_extended_and_may_be_relative():
    X, y = problem()
    result = cross_validate(X, y, alphas=[0.8, 0.9], relative=True)
    assert_allclose(result.alphas, l1logreg.alpha_max(X, y) * np.array([0.9, 0.8]))
    assert result.index == 1


def test_extension_ends_on_separable_data():
    y = np.arange(20) % 2
    result = cross_validate(2.0 * y[:, None] - 1, y, n_alphas=10)
    assert 1e-10 <= result.alpha / result.alphas[0] < 1e-9
    assert result.model.converged


@pytest.mark.parametrize("options", [{"n_alphas": 1}, {"alpha_min_ratio": 1.0, "n_alphas": 3}])
def test_grid_of_one_value(options):
    assert len(cross_validate(*problem(), **options).model.support) == 0


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("loss", ["logloss", "auc"])
def test_constant_columns_give_the_null_model(standardize, loss):
    result = cross_validate(np.full((30, 2), 5.0), np.arange(30) % 3 == 0, loss=loss, standardize=standardize)
    assert len(result.alphas) == 100 and np.isfinite(result.losses).all()
    assert not result.model.coef.any()
    assert result.model.intercept == pytest.approx(np.log(0.5))


def test_class_with_fewer_rows_than_folds():
    X, _ = problem()
    y = np.where(np.arange(90) < 2, "rare", "common")
    assert np.isfinite(cross_validate(X, y).losses).all()
    with pytest.raises(ValueError, match="holds out only class 'common'"):
        cross_validate(X, y, loss="auc")
    with pytest.raises(ValueError, match="class 'rare' has only 1 row"):
        cross_validate(X[1:], y[1:])


def test_bad_input_is_located_in_the_whole_data():
    X, y = problem()
    with pytest.raises(ValueError, match="rule must be 'min' or '1se'"):
        cross_validate(X, y, rule="best")
    with pytest.raises(ValueError, match="loss must be one of"):
        cross_validate(X, y, loss="mse")
    X[77, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 77, column 2"):
        cross_validate(X, y)


def test_folds_that_do_not_converge_warn_once():
    with pytest.warns(l1logreg.ConvergenceWarning, match="max_iter=1") as caught:
        cross_validate(*problem(), alphas=ALPHAS, max_iter=1, **TIGHT)
    assert [warning.filename for warning in caught] == [__file__]


def test_threads_give_the_same_bits_every_time():
    X, y = problem(m=2000, n=60)
    first, second, serial = (cross_validate(X, y, n_alphas=10, n_threads=count) for count in (2, 2, 1))
    assert_array_equal(first.fold_losses, second.fold_losses)
    assert_allclose(first.losses, serial.losses, atol=1e-4)


def test_no_fold_copies_x():
    X, y = problem(m=500, n=4000, strength=5)
    cross_validate(*problem(), alphas=ALPHAS)  # loads the libraries
    tracemalloc.start()
    cross_validate(X, y, alphas=[0.9, 0.7], relative=True, standardize=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3


def test_result_names_features_prints_and_pickles():
    X, y = problem()
    result = cross_validate(
        pd.DataFrame(X, columns=list("abcdefgh")), np.array(["no", "yes"])[y], verbose=True
    )
    assert result.model.feature_names == tuple("abcdefgh")
    assert f"alpha={result.alpha:.6g} by rule 'min', logloss" in repr(result)
    (chosen,) = [line for line in result.summary().splitlines() if line.endswith(" min")]
    assert chosen.split()[::2] == [f"{result.alpha:.6g}", f"{result.losses.min():.5f}", "min"]
    assert pickle.loads(pickle.dumps(result)).summary() == result.summary()
