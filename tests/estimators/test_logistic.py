import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import l1logreg
from l1logreg.sklearn import L1LogisticRegression, L1LogisticRegressionCV

ESTIMATORS = [L1LogisticRegression, L1LogisticRegressionCV]
SAGA = {"solver": "saga", "tol": 1e-9, "max_iter": 5000, "random_state": 0}
WEIGHTS = (1 + np.arange(120) % 3) / 3  # saga, the reference, fails to converge with larger ones


def assert_alike(found, wanted, **options):
    """`assert_allclose(strict=True)`, which NumPy 1 lacks."""
    found, wanted = np.asarray(found), np.asarray(wanted)
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    assert_allclose(found, wanted, **options)


def problem(n_classes=2):
    X, y = make_classification(120, 8, n_informative=4, n_redundant=0, n_classes=n_classes, random_state=0)
    return X, np.array(["a", "b", "c"])[y]


def theirs(estimator, *data, **keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # deprecations
        return estimator.fit(*data, **keywords)


@parametrize_with_checks([L1LogisticRegression(), L1LogisticRegressionCV()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_column_names(estimator):
    check_dataframe_column_names_consistency(estimator.__name__, estimator())
    X, y = problem()
    assert estimator().fit(pd.DataFrame(X, columns=list("stuvwxyz")), y).model_.feature_names == tuple(
        "stuvwxyz"
    )


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "parameters",
    [
        {"l1_ratio": 1, "C": 0.3},
        {"l1_ratio": 0.5, "fit_intercept": False},
        {"l1_ratio": 0},
        {"l1_ratio": 1, "C": np.inf},
        {"l1_ratio": 1, "C": 0.15, "class_weight": "balanced"},
        {"l1_ratio": 1, "C": 0.15, "class_weight": {"a": 0.3}},
    ],
    ids=str,
)
def test_changing_the_import_is_enough(parameters, n_classes):
    X, y = problem(n_classes)
    expected = theirs(LogisticRegression(**parameters, **SAGA), X, y, sample_weight=WEIGHTS)
    ours = L1LogisticRegression(**parameters, **SAGA).fit(X, y, sample_weight=WEIGHTS)
    assert_array_equal(ours.classes_, expected.classes_)
    assert ours.n_iter_.shape == expected.n_iter_.shape
    for name in ("coef_", "intercept_"):
        assert_alike(getattr(ours, name), getattr(expected, name), atol=1e-4)
    for name in ("decision_function", "predict_proba", "predict_log_proba"):
        assert_alike(getattr(ours, name)(X), getattr(expected, name)(X), atol=1e-3)


@pytest.mark.parametrize(
    ("parameters", "alpha", "options"),
    [
        ({"penalty": "l1", "solver": "liblinear", "C": 0.5, "n_jobs": -1}, 1 / 60, {}),
        ({"penalty": "l2", "alpha": 0.1}, 0.1, {"l1_ratio": 0}),
        ({"penalty": "elasticnet", "l1_ratio": 0.2, "alpha": 0.1}, 0.1, {"l1_ratio": 0.2}),
        ({"penalty": None}, 0, {}),
        (
            {"alpha": 0.02, "standardize": True, "bounds": (0, 1)},
            0.02,
            {"standardize": True, "bounds": (0, 1)},
        ),
        ({"alpha": 0.02, "penalty_factor": range(8)}, 0.02, {"penalty_factor": range(8)}),
    ],
)
def test_parameters_reach_the_solver(parameters, alpha, options):
    X, y = problem()
    expected = l1logreg.fit(X, y, alpha, tol=1e-12, **options)
    assert_allclose(L1LogisticRegression(**parameters).fit(X, y).coef_[0], expected.coef, atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "parameters",
    [
        {"penalty": "l1"},
        {"l1_ratios": [1], "scoring": "neg_log_loss", "class_weight": "balanced"},
        {"l1_ratios": [0.3, 1], "scoring": "neg_log_loss", "use_legacy_attributes": False},
        {"l1_ratios": [0.3, 1], "scoring": "balanced_accuracy", "fit_intercept": False},
        {"l1_ratios": np.array([0.3, 1]), "scoring": "neg_log_loss", "refit": False},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*Cs?_.* deprecated:FutureWarning")
def test_cv_matches_scikit_learn(parameters, n_classes):
    if not parameters.keys() <= LogisticRegressionCV().get_params().keys():
        pytest.skip("scikit-learn has removed this parameter")
    if "class_weight" in parameters and hasattr(LogisticRegressionCV(), "alphas"):
        pytest.xfail("from 1.10, scikit-learn also applies class weights to the held-out scores")
    X, y = problem(n_classes)
    parameters = {"Cs": [0.15, 0.6, 3.0], "cv": 4, "use_legacy_attributes": True} | parameters | SAGA
    expected = theirs(LogisticRegressionCV(**{"scoring": None} | parameters), X, y, sample_weight=WEIGHTS)
    ours = L1LogisticRegressionCV(**parameters).fit(X, y, sample_weight=WEIGHTS)
    for name in ("coef_", "intercept_", "Cs_", "C_", "scores_", "coefs_paths_"):
        found, wanted = getattr(ours, name), getattr(expected, name)
        if isinstance(wanted, dict):
            assert list(found) == list(wanted)
            found, wanted = list(found.values()), list(wanted.values())
        assert_alike(found, wanted, atol=1e-4, err_msg=name)
    assert_array_equal(ours.l1_ratios_, expected.l1_ratios_)
    for name in ("n_iter_", "l1_ratio_"):
        assert np.shape(getattr(ours, name)) == np.shape(getattr(expected, name))
    assert ours.score(X, y) == pytest.approx(expected.score(X, y), abs=1e-4)


def test_cv_with_alphas_and_groups():
    X, y = problem()
    groups, alphas = np.arange(120) % 6, [0.003, 0.1, 0.02]
    keywords = {"cv": GroupKFold(3), "scoring": "neg_log_loss", "use_legacy_attributes": False}
    ours = L1LogisticRegressionCV(alphas=alphas, **keywords).fit(sp.csr_array(X), y, groups=groups)
    expected = l1logreg.cross_validate(X, y, GroupKFold(3), groups=groups, alphas=alphas, tol=1e-12)
    assert_allclose(-ours.scores_[:, 0, [1, 2, 0]], expected.fold_losses, atol=1e-5)
    assert ours.alpha_ == expected.alpha == pytest.approx(1 / (120 * ours.C_))
    counted = L1LogisticRegressionCV(alphas=4).fit(X, y)
    assert_allclose(counted.alphas_, l1logreg.alpha_max(X, y) * np.array([1, 0.1, 0.01, 0.001]))


def test_inside_other_estimators():
    X, y = problem()
    frame = pd.DataFrame(X, columns=list("stuvwxyz"))
    pipeline = make_pipeline(StandardScaler(), L1LogisticRegression())
    search = GridSearchCV(pipeline, {"l1logisticregression__C": [1e-3, 1]}, n_jobs=2).fit(frame, y)
    assert search.best_params_ == {"l1logisticregression__C": 1}
    assert CalibratedClassifierCV(L1LogisticRegression()).fit(X, y).score(X, y) > 0.65
    assert RFE(L1LogisticRegression(), n_features_to_select=3).fit(X, y).transform(X).shape == (120, 3)
    for estimator in (L1LogisticRegression(C=0.5), L1LogisticRegressionCV(Cs=[0.5])):
        selector = SelectFromModel(estimator).fit(frame, y)
        assert selector.threshold_ == 1e-5
        assert list(selector.get_feature_names_out()) == list(
            frame.columns[selector.estimator_.model_.support]
        )


@pytest.mark.parametrize("category", [ConvergenceWarning, l1logreg.ConvergenceWarning])
@pytest.mark.parametrize(
    "estimator",
    [L1LogisticRegression(max_iter=1), *(L1LogisticRegressionCV(max_iter=1, refit=r) for r in (True, False))],
)
def test_convergence_warning(estimator, category):
    with pytest.warns(category, match="increase max_iter") as caught:
        estimator.fit(*problem())
    assert [warning.filename for warning in caught] == [__file__]
    assert not estimator.model_.converged


@pytest.mark.parametrize("C", [np.inf, np.float32("inf")])
def test_separable_data_without_a_penalty(C):
    with pytest.warns(ConvergenceWarning, match="separable"):
        assert not L1LogisticRegression(C=C).fit([[-1], [1]], [0, 1]).model_.converged


def test_warm_start():
    X, y = problem()
    estimator = L1LogisticRegression(warm_start=True, tol=1e-8)
    cold = estimator.fit(X, y).n_iter_[0]
    assert estimator.fit(X, y).n_iter_[0] < cold
    assert estimator.fit(X[:, :3], y).coef_.shape == (1, 3)
    assert estimator.fit(*problem(3)).coef_.shape == (3, 8)


def test_predictions_follow_the_attributes():
    X, y = problem()
    estimator = L1LogisticRegression().fit(X, y)
    estimator.coef_[0, 1:] = 0
    estimator.intercept_ += 1
    expected = X[:, 0] * estimator.coef_[0, 0] + estimator.intercept_
    assert_allclose(pickle.loads(pickle.dumps(estimator.sparsify())).decision_function(X), expected)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (L1LogisticRegression(C=2, alpha=0.1), "either C or alpha"),
        (L1LogisticRegression(C=0), "C must be above 0"),
        (L1LogisticRegression(C=-1), "C must be"),
        (L1LogisticRegression(penalty="lasso"), "penalty must be"),
        (L1LogisticRegression(solver="lbfgs"), "solver must be"),
        (L1LogisticRegression(n_jobs=0), "n_jobs must be"),
        (L1LogisticRegressionCV(Cs=3, alphas=3), "either Cs or alphas"),
        (L1LogisticRegressionCV(Cs=[]), "Cs must be a list"),
        (L1LogisticRegressionCV(l1_ratios=[2]), "l1_ratios must be"),
        (L1LogisticRegressionCV(penalty=None), "nothing to choose"),
        (L1LogisticRegressionCV(scoring=["accuracy"]), "'scoring' parameter"),
        (L1LogisticRegressionCV(scoring=lambda *given: np.nan), "NaN for every penalty"),
    ],
)
def test_bad_parameters(estimator, message):
    X, y = problem()
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, y)
    with pytest.raises(NotFittedError):
        estimator.predict(X)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_few_sparse_rows_follow_edits_to_wide_coefficients(n_classes):
    X = sp.csr_matrix(np.random.default_rng(0).random((90, 4000)) < 0.003, dtype=float)
    estimator = L1LogisticRegression(C=100).fit(X, np.arange(90) % n_classes)
    for rows in X[:1], X[:3], sp.csr_matrix((1, 4000)), X:
        untouched = estimator.fit(X, np.arange(90) % n_classes).decision_function(rows)
        np.testing.assert_allclose(untouched, estimator.model_.decision_function(rows))
        estimator.coef_[:, ::2] += 1
        expected = rows @ estimator.coef_.T + estimator.intercept_
        np.testing.assert_allclose(estimator.decision_function(rows).reshape(expected.shape), expected)
    row = X[:1].copy()
    row.data[0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        estimator.predict(row)
    row.indices[0] = 4000
    with pytest.raises(ValueError, match="not a valid sparse matrix"):
        estimator.predict(row)
