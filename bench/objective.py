"""The objective and its duality gap in plain NumPy, sharing no code with any solver.

`weights` has a column a class, or one column for two classes. Those are then treated as a softmax whose
first score is 0, so that each formula is written once.
"""

from typing import Any

import numpy as np
from scipy import special


def alpha_max(X: Any, y: np.ndarray) -> float:
    """Return the smallest alpha at which every weight is 0."""
    targets = np.eye(y.max() + 1)[y]
    return float(np.abs(X.T @ (targets - targets.mean(axis=0))).max() / len(y))


def objective(X: Any, y: np.ndarray, alpha: float, weights: np.ndarray, intercepts: np.ndarray) -> float:
    """Return the mean log loss plus alpha times the l1 norm of the weights."""
    scores = _scores(X, weights, intercepts)
    losses = np.logaddexp.reduce(scores, axis=1) - scores[np.arange(len(y)), y]
    return float(losses.mean() + alpha * np.abs(weights).sum())


def lower_bound(X: Any, y: np.ndarray, alpha: float, weights: np.ndarray, intercepts: np.ndarray) -> float:
    """Return a value that no model's objective is below: the dual objective near the given model."""
    scores = _scores(X, weights, intercepts)
    targets = np.eye(scores.shape[1])[y]
    # A dual point's columns must sum to 0, as the residuals do at the best intercepts.
    for _ in range(50):
        probabilities = special.softmax(scores, axis=1)
        residuals = probabilities - targets
        gradient = residuals.mean(axis=0)
        if np.abs(gradient).max() < 1e-13:
            correlation = np.abs(X.T @ residuals).max() / len(y)
            shrunk = targets + residuals * alpha / max(alpha, correlation)
            return float(special.entr(shrunk.clip(0, 1)).sum() / len(y))
        hessian = np.diag(probabilities.mean(axis=0)) - probabilities.T @ probabilities / len(y)
        scores[:, 1:] -= np.linalg.solve(hessian[1:, 1:], gradient[1:]).clip(-1, 1)
    return 0.0


def _scores(X: Any, weights: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
    scores = X @ weights + intercepts
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.shape[1] == 1 else scores
