"""scikit-learn's SAGA."""

import numpy as np
from serve import Request, pack_models, serve
from sklearn.linear_model import LogisticRegression


def fit(request: Request) -> np.ndarray:
    X, y = request.data()
    cost, tol = 1 / (request.number("alphas") * len(y)), request.number("tol")
    model = LogisticRegression(C=cost, l1_ratio=1, solver="saga", tol=tol, max_iter=10**6, random_state=0)
    with request.clock():
        model.fit(X, y)
    return pack_models(model.coef_, model.intercept_)


serve(fit=fit)
