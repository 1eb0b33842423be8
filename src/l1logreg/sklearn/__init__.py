"""Estimators for scikit-learn. They need the extra: `pip install "l1logreg[sklearn]"`."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        'l1logreg.sklearn needs scikit-learn: pip install "l1logreg[sklearn]"', name="sklearn"
    )

from .logistic import L1LogisticRegression as L1LogisticRegression
from .logistic_cv import L1LogisticRegressionCV as L1LogisticRegressionCV
from .nca import NCAClassifier as NCAClassifier
from .svm import LinearSVM as LinearSVM

__all__ = [
    "L1LogisticRegression",
    "L1LogisticRegressionCV",
    "LinearSVM",
    "NCAClassifier",
]
