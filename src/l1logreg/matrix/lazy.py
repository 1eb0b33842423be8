"""Noticing a Dask array without importing Dask, and predicting on it lazily."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


def is_dask_array(X: Any) -> bool:
    """Whether X is a Dask array. Whoever has one has imported Dask already."""
    return "dask.array" in sys.modules and isinstance(X, getattr(sys.modules["dask.array"], "Array", ()))


def lazy_on_dask(method: Method) -> Method:
    """Make a model's `method(X, offset=...)` answer a Dask array with a lazy one, block by block."""

    @wraps(method)
    def predict(model: Any, X: Any, *, offset: Any = None) -> Any:
        if not is_dask_array(X):
            return method(model, X, offset=offset)
        from .row_blocks import map_rows

        return map_rows(getattr(model, method.__name__), X, offset)

    return cast(Method, predict)
