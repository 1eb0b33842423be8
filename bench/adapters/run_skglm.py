"""skglm's proximal Newton method."""

import numpy as np
from scipy import sparse
from serve import Request, pack_models, serve
from skglm import SparseLogisticRegression


def fit(request: Request) -> np.ndarray:
    X, y = request.data()
    alpha = request.number("alphas")
    # Its tolerance is on the gradient, whose scale is alpha.
    model = SparseLogisticRegression(alpha, tol=request.number("tol") * alpha, max_iter=1000)
    with request.clock():
        model.fit(X, y)
    return pack_models(model.coef_, model.intercept_)


def compile_kernels() -> None:
    X = np.asfortranarray(np.random.default_rng(0).standard_normal((30, 20)))
    for stored in (X, sparse.csc_matrix(X)):
        SparseLogisticRegression(0.01).fit(stored, (X[:, 0] > 0).astype("i4"))


compile_kernels()
serve(fit=fit)
