"""Each kind of fit as a function, an estimator and a command."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedKFold

import l1logreg
from bench import synthetic
from bench.files import python
from bench.interfaces.start_up import NEEDED, command
from bench.interfaces.timing import Job, Plan, Row, cells
from l1logreg import sklearn as estimators

N_ALPHAS = 30


class Feature(NamedTuple):
    """One job in each interface that has it. The command's DATA and MODEL stand for its files."""

    name: str
    function: Callable[[Any, np.ndarray], object]
    estimator: Any
    command: str | None


def fitting(plan: Plan) -> Iterator[Row]:
    """Fits: a function against one product with X, an estimator against the function, and a command against
    the function after reading the file and starting Python with NumPy and SciPy"""
    rows, words = plan.size(10_000), plan.size(200_000)
    cases = [
        ("small", synthetic.correlated(100, 20), _logistic, _svm, _nca),
        ("wide", synthetic.genotypes(60, plan.size(8000)), _logistic, _svm),
        ("tall", synthetic.correlated(rows, 100), _logistic, _svm),
        ("text", synthetic.text(rows, words), _logistic, _svm),
        ("small, 4 classes", synthetic.correlated(100, 20, 4), _multinomial),
        ("text, 8 classes", synthetic.text(plan.size(5000), plan.size(50_000), 8), _multinomial),
        ("medium", synthetic.correlated(plan.size(600), 60), _nca),
    ]
    for name, (X, y), *families in cases:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the best alpha")
            files = {"DATA": Path(folder, "data"), "MODEL": Path(folder, "model")}
            l1logreg.write_svmlight(files["DATA"], X, y + 1)
            for feature in (feature for family in families for feature in family(X, y)):
                for interface, row in _interfaces(plan, feature, X, y, files):
                    data = f"{name}, {X.shape[0]} x {X.shape[1]}"
                    yield {"job": feature.name, "data": data, "interface": interface} | row


def _interfaces(
    plan: Plan, feature: Feature, X: Any, y: np.ndarray, files: dict[str, Path]
) -> Iterator[tuple[str, Row]]:
    function: Job = partial(feature.function, X, y)
    jobs = [partial(X.T.dot, y.astype(float)), function]
    if feature.estimator is not None:
        jobs.append(partial(feature.estimator.fit, X, y))
    product, plain, *wrapped = plan.times(*jobs)
    yield "function", cells(plain, product, "X.T @ y")
    for seconds in wrapped:
        yield "estimator", cells(seconds, plain, "function")
    if feature.command:
        whole = command(*(files.get(word, word) for word in feature.command.split()))
        read = partial(l1logreg.read_svmlight, files["DATA"])
        seconds, *parts = plan.times(whole, partial(python, NEEDED), read)
        yield "command", cells(seconds, sum(parts) + plain, "start + read + function")


def _multinomial(X: Any, y: np.ndarray) -> list[Feature]:
    return [_single_fit("multinomial", X, y)]


def _single_fit(name: str, X: Any, y: np.ndarray) -> Feature:
    alpha = 0.05 * l1logreg.alpha_max(X, y)
    return Feature(
        name,
        partial(l1logreg.fit, alpha=alpha),
        estimators.L1LogisticRegression(alpha=alpha, tol=1e-6),
        f"l1logreg train DATA MODEL -q --alpha {alpha}",
    )


def _logistic(X: Any, y: np.ndarray) -> list[Feature]:
    alphas, folds = l1logreg.alpha_max(X, y) * np.geomspace(1, 0.02, N_ALPHAS), StratifiedKFold(5)
    return [
        _single_fit("fit", X, y),
        Feature("path", l1logreg.fit_path, None, "l1logreg path DATA MODEL -q"),
        Feature("cross-validation", l1logreg.cross_validate, None, "l1logreg train DATA MODEL -q"),
        Feature(
            f"cross-validation, {N_ALPHAS} alphas",
            partial(l1logreg.cross_validate, cv=folds, alphas=alphas),
            estimators.L1LogisticRegressionCV(alphas=alphas, cv=folds, scoring="neg_log_loss", tol=1e-6),
            None,
        ),
    ]


def _svm(X: Any, y: np.ndarray) -> list[Feature]:
    program = "svm_learn -v 0 DATA MODEL"
    return [Feature("SVM", l1logreg.fit_svm, estimators.LinearSVM(tol=1e-6), program)]


def _nca(X: Any, y: np.ndarray) -> list[Feature]:
    return [
        Feature("NCA", l1logreg.fit_nca, estimators.NCAClassifier(), "l1logreg nca DATA MODEL -q"),
        Feature(
            "NCA cross-validation", l1logreg.cross_validate_nca, None, "l1logreg nca DATA MODEL -q --cv 5"
        ),
    ]
