"""What every fitted model offers, whatever its kind."""

import os
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .labels import as_labels, as_sample_weights, codes_among
from .measures import measure_named


class Iteration(NamedTuple):
    """One entry of a model's `history`: the state at a moment when the duality gap was computed."""

    iteration: int
    """Steps taken so far."""
    objective: float
    gap: float
    step: float
    """The length of the last step, where 1 is a full Newton step."""
    sweeps: int
    """Coordinate sweeps so far."""
    cg_iterations: int
    """Conjugate-gradient iterations so far."""
    n_nonzero: int
    seconds: float


class Saveable:
    """A result that `load_model` can bring back."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `load_model` opens. The file is written whole or not at all."""
        from .io.model_file import save_model  # io stands above the models, so it loads only here

        save_model(self, path)


class Classifier(Saveable, ABC):
    """A fitted model: prediction and losses, from the class scores that its kind defines."""

    classes: NDArray[Any]

    @abstractmethod
    def class_scores(self, X: Any) -> NDArray[np.float64]:
        """Return a column for each class; a row's largest entry (the first of equals) is its prediction."""

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the predicted label of each row."""
        return self.classes[self.class_scores(X).argmax(axis=1)]

    def loss(
        self,
        X: Any,
        y: ArrayLike,
        loss: str = "classiferror",
        *,
        sample_weight: ArrayLike | None = None,
        **options: Any,
    ) -> float:
        """Return `"classiferror"`, `"quadratic"`, `"logloss"` or `"auc"` on labelled rows.

        Further options, such as a logistic model's `offset`, go to the prediction.
        """
        measure = measure_named(loss)
        if loss in ("quadratic", "logloss") and not isinstance(self, ProbabilisticClassifier):
            raise ValueError(f"{loss!r} needs probabilities, which a {type(self).__name__} does not give")
        scores = np.asarray(self.class_scores(X, **options))  # computes lazy scores
        codes = codes_among(self.classes, as_labels(y, len(scores)))
        if len(codes) == 0:
            raise ValueError("X has no rows")
        return measure(scores, codes, as_sample_weights(sample_weight, len(codes)))


class ProbabilisticClassifier(Classifier):
    """A classifier whose class scores are log-probabilities."""

    def predict_log_proba(self, X: Any, **options: Any) -> NDArray[np.float64]:
        """Return the logarithm of `predict_proba`, accurate even where a probability rounds to 0 or 1."""
        return self.class_scores(X, **options)

    def predict_proba(self, X: Any, **options: Any) -> NDArray[np.float64]:
        """Return each row's probability of each class, in the order of `classes`."""
        return np.exp(self.class_scores(X, **options))


def log_probabilities(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Turn decision values, of shape (m,) or (m, classes), into log-probabilities of shape (m, classes)."""
    if scores.ndim == 1:
        shared = np.log1p(np.exp(-np.abs(scores)))
        return np.stack([np.minimum(-scores, 0) - shared, np.minimum(scores, 0) - shared]).T
    shifted = _by_class_below_zero(scores)
    # Leaving the largest term's 1 to log1p keeps the digits of a probability near 1.
    is_largest = shifted == 0
    others = np.exp(shifted)
    others -= is_largest
    shifted -= np.log1p(others.sum(axis=0) + (is_largest.sum(axis=0) - 1))
    return shifted.T


def probabilities(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the exponential of `log_probabilities`, for less work."""
    if scores.ndim == 1:
        odds_against = np.empty((2, len(scores)))
        with np.errstate(over="ignore", under="ignore", divide="ignore"):
            np.reciprocal(np.exp(scores, out=odds_against[0]), out=odds_against[1])
        odds_against += 1
        return np.reciprocal(odds_against, out=odds_against).T
    shares = _by_class_below_zero(scores)
    np.exp(shares, out=shares)
    shares /= shares.sum(axis=0)
    return shares.T


def _by_class_below_zero(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Subtract each row's largest score, in a transposed copy: NumPy is slow to reduce short rows."""
    by_class = np.array(scores.T, order="C")
    by_class -= by_class.max(axis=0)
    return by_class
