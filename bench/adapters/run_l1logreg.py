"""l1logreg itself. Each task imports it, since an import before `serve` forks would leave it one thread."""

import resource
import sys
from typing import Any

import numpy as np
from scipy import sparse
from serve import Request, pack_models, serve


def options(request: Request) -> dict[str, Any]:
    """Return the keywords of a call. A request without a tolerance asks for the default."""
    return {"n_threads": request.threads} | (
        {"tol": request.number("tol")} if "tol" in request.fields else {}
    )


def pack(models: list[Any]) -> np.ndarray:
    """Return the models as `pack_models` does, and then whether they all converged."""
    weights = sparse.vstack([sparse.coo_matrix(np.atleast_2d(model.coef)) for model in models])
    packed = pack_models(weights, [model.intercept for model in models])
    return np.append(packed, all(model.converged for model in models))


def fit(request: Request) -> np.ndarray:
    from l1logreg import fit

    X, y = request.data()
    alpha, keywords = request.number("alphas"), options(request)
    with request.clock():
        model = fit(X, y, alpha, **keywords)
    return pack([model])


def path(request: Request) -> np.ndarray:
    from l1logreg import fit_path

    X, y = request.data()
    alphas, keywords = request.numbers("alphas"), options(request)
    with request.clock():
        models = fit_path(X, y, alphas=alphas, **keywords)
    return pack([models[point] for point in range(len(models.alphas))])


def cv(request: Request) -> np.ndarray:
    from l1logreg import cross_validate

    X, y = request.data()
    alphas, keywords = request.numbers("alphas"), options(request)
    folds = np.fromfile(request.fields["folds"], "i4")
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
    with request.clock():
        result = cross_validate(X, y, alphas=alphas, cv=splits, **keywords)
    return result.losses


def estimator(request: Request) -> np.ndarray:
    from l1logreg.sklearn import L1LogisticRegression

    X, y = request.data()
    alpha, tol = request.number("alphas"), request.number("tol")
    with request.clock():
        model = L1LogisticRegression(alpha=alpha, tol=tol, n_jobs=request.threads).fit(X, y)
    return pack_models(model.coef_, model.intercept_)


def memory(request: Request) -> list[float]:
    """Return the bytes of X, and those by which a fit raises the peak resident size. Needs a new process."""
    from l1logreg import fit

    fit([[-1.0], [1.0]], [0, 1], 0.05)  # libraries that load on first use are not the fit's memory
    X, y = request.data()
    before = peak_bytes()
    with request.clock():
        fit(X, y, request.number("alphas"), **options(request))
    arrays = [X.data, X.indices, X.indptr] if sparse.issparse(X) else [X]
    return [sum(array.nbytes for array in arrays), peak_bytes() - before]


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


serve(fit=fit, path=path, cv=cv, estimator=estimator, memory=memory)
