"""The logistic problem in plain NumPy, sharing no code with the library, and random instances of it."""

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp, softmax


def _wide(matrix):
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


STORAGES = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "C-float32": lambda X: np.ascontiguousarray(X, np.float32),
    "F-float32": lambda X: np.asfortranarray(X, np.float32),
    "csc": sp.csc_array,
    "csr": sp.csr_matrix,
    "csc-float32": lambda X: sp.csc_matrix(X.astype(np.float32)),
    "csr-float32": lambda X: sp.csr_array(X.astype(np.float32)),
    "csc-int64": lambda X: _wide(sp.csc_array(X)),
    "csr-int64": lambda X: _wide(sp.csr_array(X)),
    "csc-float32-int64": lambda X: _wide(sp.csc_array(X.astype(np.float32))),
    "csr-float32-int64": lambda X: _wide(sp.csr_array(X.astype(np.float32))),
}


def random_data(rng, m, n, n_classes=2, density=1.0):
    """Correlated, unevenly scaled columns that float32 holds exactly, and noisy labels of every class."""
    X = rng.normal(size=(m, n)) + rng.normal(size=(m, 1)) * rng.uniform(0, 1.5) + rng.normal(size=n)
    X[:, ::5] = X[:, ::5] > 1
    X *= (rng.random((m, n)) < density) * rng.lognormal(0, 0.7, n)
    X = X.astype(np.float32).astype(np.float64)
    truth = rng.normal(size=(n, n_classes)) * (rng.random((n, 1)) < 8 / n)
    scores = (X - X.mean(axis=0)) @ truth
    y = (scores / (scores.std() + 1e-9) + rng.gumbel(size=(m, n_classes))).argmax(axis=1)
    y[: 2 * n_classes] = np.arange(2 * n_classes) % n_classes
    return X, y


def random_options(rng, m, n, n_classes=2):
    """Each option of the general problem, with probability about a third."""
    weights = rng.uniform(0.2, 3, m) * (rng.random(m) > 0.1)
    weights[: 2 * n_classes] = 1
    factors = rng.uniform(0.3, 3, n)
    factors[1 : 1 + min(2, m // 60)] = 0
    lower = rng.choice([-np.inf, -0.2, 0.0, 0.01], n, p=[0.4, 0.3, 0.28, 0.02])
    choices = {
        "standardize": True,
        "fit_intercept": False,
        "l1_ratio": rng.choice([0.0, 0.3, 0.9, 1 - 1e-9]),
        "sample_weight": weights,
        "class_weight": "balanced" if rng.random() < 0.5 else {0: 2.5},
        "penalty_factor": factors,
        "offset": rng.normal(size=m if n_classes == 2 else (m, n_classes)),
        "bounds": (lower, np.maximum(rng.choice([np.inf, 0.3, 0.0], n, p=[0.5, 0.4, 0.1]), lower)),
    }
    return {name: value for name, value in choices.items() if rng.random() < 0.35}


class Reference:
    """Takes the problem's options as `fit` does. X is dense and y holds 0, 1, 2, ..."""

    def __init__(self, X, y, alpha, **options):
        m, n = X.shape
        self.X, self.y, self.n_classes = X, y, y.max() + 1
        self.fit_intercept = options.get("fit_intercept", True)
        weights = np.array(options.get("sample_weight", np.ones(m)), dtype=float)
        class_weight = options.get("class_weight", {})
        if class_weight == "balanced":
            class_weight = dict(enumerate(1 / np.bincount(y, weights)))
        weights *= [class_weight.get(label, 1) for label in y]
        self.weights = weights / weights.sum()

        scales = np.ones(n)
        if options.get("standardize"):
            kept = X[weights > 0]
            variance = self.weights @ (X - self.weights @ X) ** 2 * len(kept) / (len(kept) - 1)
            scales = np.where(np.ptp(kept, axis=0) > 0, np.sqrt(variance), 1)
        strength, l1_ratio = alpha * options.get("penalty_factor", np.ones(n)), options.get("l1_ratio", 1)
        self.l1, self.l2 = l1_ratio * strength * scales, (1 - l1_ratio) * strength * scales**2
        self.lower, self.upper = (np.broadcast_to(b, n) for b in options.get("bounds", (-np.inf, np.inf)))
        self.offset = np.reshape(options.get("offset", np.zeros(m)), (m, -1))

    def _class_scores(self, model):
        scores = self.X @ np.atleast_2d(model.coef).T + model.intercept + self.offset
        return np.hstack([np.zeros_like(scores), scores]) if self.n_classes == 2 else scores

    def objective(self, model):
        scores, coef = self._class_scores(model), np.atleast_2d(model.coef)
        losses = logsumexp(scores, axis=1) - scores[np.arange(len(scores)), self.y]
        return self.weights @ losses + (self.l1 * np.abs(coef) + self.l2 * coef**2 / 2).sum()

    def violation(self, model):
        """The largest violation of the optimality conditions, with each column scaled to unit size."""
        residual = softmax(self._class_scores(model), axis=1) - np.eye(self.n_classes)[self.y]
        residual = self.weights[:, None] * (residual[:, 1:] if self.n_classes == 2 else residual)
        coef = np.atleast_2d(model.coef)
        assert ((self.lower <= coef) & (coef <= self.upper)).all()
        slope = residual.T @ self.X + self.l2 * coef
        upward = np.where(coef < self.upper, slope + np.where(coef >= 0, self.l1, -self.l1), 0)
        downward = np.where(coef > self.lower, -slope + np.where(coef <= 0, self.l1, -self.l1), 0)
        sizes = np.maximum(np.sqrt(self.weights @ self.X**2), 1e-300)
        worst = np.maximum(-np.minimum(upward, downward) / sizes, 0).max()
        if not self.fit_intercept:
            assert not np.any(model.intercept)
            return worst
        return max(worst, np.abs(residual.sum(axis=0)).max())


def assert_optimal(model, X, y, **options):
    """Check a fit made with `tol` of 1e-9 or less."""
    reference = Reference(X, y, model.alpha, **options)
    assert model.converged
    assert abs(reference.objective(model) / model.objective - 1) < 1e-10
    assert reference.violation(model) < 2e-6
