"""The two sides of bench/svm.py. Each task imports its own library, since no environment has both."""

import ctypes
from functools import lru_cache
from typing import Any

import numpy as np
from serve import Request, read_data, serve


def ours(request: Request) -> np.ndarray:
    from l1logreg import fit_svm

    X, y = request.data()
    with request.clock():
        model = fit_svm(X, y, request.number("C"), tol=request.number("tol"), n_threads=request.threads)
    return np.append(model.coef, model.intercept)


@lru_cache(maxsize=1)
def converted(folder: str) -> Any:
    from liblinear import liblinearutil

    X, y = read_data(folder)
    return liblinearutil.problem(y, X, bias=1)


def liblinear(request: Request) -> np.ndarray:
    from liblinear import liblinearutil

    problem = converted(request.fields["data"])
    options = liblinearutil.parameter(f"-q -s 3 -B 1 -c {request.number('C')} -e {request.number('tol')}")
    ctypes.CDLL(None).srand(1)  # a repeat must be the same run
    with request.clock():
        model = liblinearutil.train(problem, options)
    return np.ctypeslib.as_array(model.w, (problem.n,)) * (1 if model.get_labels()[0] == 1 else -1)


serve(l1logreg=ours, LIBLINEAR=liblinear)
