"""LIBLINEAR's newGLMNET, with an intercept that is not penalized."""

import ctypes
from functools import lru_cache

import numpy as np
from liblinear import liblinearutil as liblinear
from serve import Request, pack_models, read_data, serve


@lru_cache(maxsize=1)
def converted(folder: str) -> liblinear.problem:
    X, y = read_data(folder)
    return liblinear.problem(y, X, bias=1)


def fit(request: Request) -> np.ndarray:
    problem = converted(request.fields["data"])
    cost = 1 / (request.number("alphas") * problem.l)
    options = liblinear.parameter(f"-q -s 6 -B 1 -R -c {cost} -e {request.number('tol')}")
    ctypes.CDLL(None).srand(1)  # it shuffles with rand(), and a repeat must be the same run
    with request.clock():
        model = liblinear.train(problem, options)
    weights = np.ctypeslib.as_array(model.w, (problem.n,)) * (1 if model.get_labels()[0] == 1 else -1)
    return pack_models(weights[None, :-1], weights[-1])


serve(fit=fit)
