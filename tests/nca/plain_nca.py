"""NCA in plain NumPy, and the data that the tests share."""

import numpy as np
from scipy.special import logsumexp, softmax


def objective(X, y, w, alpha, sample_weight=None, length_scale=1.0):
    distances = np.abs(X[:, None] - X) @ w**2 / length_scale
    np.fill_diagonal(distances, np.inf)
    agreements = (softmax(-distances, axis=1) * (y[:, None] == y)).sum(axis=1)
    return -np.average(agreements, weights=sample_weight) + alpha * w @ w


def agreement(X, y, factors, weights):
    """The weighted sum of agreements, and its derivatives by the factors."""
    differences = np.abs(X[:, None] - X)
    distances = differences @ factors
    np.fill_diagonal(distances, np.inf)
    picks, same = softmax(-distances, axis=1), y[:, None] == y
    agreements = (picks * same).sum(axis=1)
    pulls = weights[:, None] * picks * (same - agreements[:, None])
    return weights @ agreements, -np.einsum("ij,ijr->r", pulls, differences)


def log_probabilities(new, X, y, factors):
    closeness = -np.abs(new[:, None] - X) @ factors
    scores = np.column_stack([logsumexp(closeness[:, y == label], axis=1) for label in np.unique(y)])
    return scores - logsumexp(scores, axis=1, keepdims=True)


def crossed_classes(seed, rows_a_class=100, n_noise=100):
    """The worked example: only features 0 and 1 matter, and only together."""
    random = np.random.default_rng(seed)
    y = np.repeat([-1, 1], rows_a_class)
    centres = np.where(y[:, None] < 0, [0.75, 1.5], [1.5, -1.5]) * random.choice([-1, 1], (len(y), 1))
    noise = random.normal(0, 20**0.5, (len(y), n_noise))
    return np.hstack([random.normal(centres), noise]), y


def three_classes(seed=0, m=90, n=6, density=1.0):
    random = np.random.default_rng(seed)
    y = np.arange(m) % 3
    X = random.normal(size=(m, n)) * (random.random((m, n)) < density)
    X[:, 1] = 3 * y + random.normal(size=m)
    return X, y
