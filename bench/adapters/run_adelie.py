"""adelie's group elastic net, with groups of one and no early exit."""

import adelie
import numpy as np
from scipy import sparse
from serve import Request, pack_models, serve


def path(request: Request) -> np.ndarray:
    X, y = request.data()
    wrap = adelie.matrix.sparse if sparse.issparse(X) else adelie.matrix.dense
    matrix, loss = wrap(X, method="naive", n_threads=request.threads), adelie.glm.binomial(y.astype(float))
    alphas, tol = request.numbers("alphas"), request.number("tol")
    with request.clock():
        state = adelie.grpnet(
            matrix,
            loss,
            lmda_path=alphas,
            tol=tol,
            irls_tol=100 * tol,  # mostly faster to the same accuracy than equal tolerances
            max_iters=10**7,
            early_exit=False,
            n_threads=request.threads,
            progress_bar=False,
        )
    return pack_models(state.betas, state.intercepts)


serve(fit=path, path=path)
