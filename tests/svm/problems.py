"""Small SVM problems, and a check of a fit's certificate that shares no code with the solver."""

import numpy as np
import scipy.sparse as sp


def noisy(m, n, seed=0, density=1.0, noise=0.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(m, n)) * (rng.random((m, n)) < density)
    scores = X @ rng.normal(size=n)
    y = np.where(scores + noise * scores.std() * rng.normal(size=m) > 0.3 * scores.std(), 1, -1)
    y[:2] = 1, -1
    return X, y


def assert_certified(model, X, y, costs=1.0, fit_intercept=True, tol=1e-6):
    """Recompute the primal objective, and the dual one from the multipliers, in extended precision."""
    X = (X.toarray() if sp.issparse(X) else np.asarray(X)).astype(np.longdouble)
    signs = np.where(np.asarray(y) == model.classes[1], 1, -1)
    costs = model.C * np.broadcast_to(costs, len(signs))
    w, beta = model.coef.astype(np.longdouble), model.multipliers.astype(np.longdouble)
    assert model.converged
    assert (signs * beta >= 0).all() and (signs * beta <= costs * (1 + 1e-15)).all()
    assert abs(beta.sum()) <= 1e-12 * abs(beta).sum() if fit_intercept else model.intercept == 0

    primal = w @ w / 2 + costs @ np.maximum(0, 1 - signs * (X @ w + model.intercept))
    pull = beta @ (X - fit_intercept * X[costs > 0].mean(axis=0))
    dual = signs @ beta - pull @ pull / 2
    assert abs(primal - model.objective) <= 0.1 * tol * primal
    assert primal - dual <= model.gap + 0.1 * tol * primal
    assert 0 <= model.gap <= tol * model.objective
