import numpy as np
import pytest
from sklearn import exceptions
from sklearn.datasets import load_iris
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from l1logreg import fit_svm
from l1logreg.sklearn import LinearSVM
from svm.problems import noisy


@parametrize_with_checks([LinearSVM(), LinearSVM(C=1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_attributes_are_those_of_svc():
    X, y = noisy(80, 5)
    ours, svc = LinearSVM(2).fit(X, y), SVC(kernel="linear", C=2, tol=1e-9).fit(X, y)
    order = svc.support_.argsort()
    assert ours.support_.tolist() == svc.support_[order].tolist()
    np.testing.assert_allclose(ours.dual_coef_, svc.dual_coef_[:, order], atol=1e-3)
    np.testing.assert_allclose(
        np.c_[ours.coef_, ours.intercept_], np.c_[svc.coef_, svc.intercept_], atol=1e-4
    )


def test_parameters_pass_through():
    X, y = noisy(600, 10)
    options = {"fit_intercept": False, "class_weight": "balanced", "cost_factor": 2, "tol": 1e-3}
    estimator, model = LinearSVM(**options).fit(X, y), fit_svm(X, y, **options)
    assert (estimator.coef_[0].tolist(), estimator.C_) == (model.coef.tolist(), model.C)
    with pytest.warns(exceptions.ConvergenceWarning, match="max_iter=1 "):
        assert not LinearSVM(100, max_iter=1).fit(X, y).model_.converged


def test_one_against_the_rest():
    X, y = load_iris(return_X_y=True)
    assert OneVsRestClassifier(LinearSVM(10)).fit(X, y).score(X, y) > 0.9
