"""Checks of the public functions' scalar arguments, and signatures for options that they share."""

import inspect
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


def as_number(value: Any, name: str, most: float = np.inf) -> float:
    """Return a finite number from 0 to `most`, or say what is wrong with it."""
    value = value[()] if isinstance(value, np.ndarray) else value
    is_number = isinstance(value, float | Real)
    if not (is_number and 0 <= float(value) <= most and value != np.inf):
        allowed = "a finite number, not negative" if most == np.inf else f"a number from 0 to {most:g}"
        shown = "NaN" if is_number and value != value else repr(value)
        raise ValueError(f"{name} must be {allowed}, but is {shown}")
    return float(value)


def as_count(value: Any, name: str, least: int) -> int:
    """Return a whole number of at least `least`, or say what is wrong with it."""
    if not (isinstance(value, int | Integral) and int(value) >= least):
        raise ValueError(f"{name} must be a whole number, at least {least}, but is {value!r}")
    return int(value)


def require_one_of(allowed: tuple[str | None, ...], value: Any, name: str) -> None:
    if not isinstance(value, str | None) or value not in allowed:
        *others, last = map(repr, allowed)
        raise ValueError(f"{name} must be {', '.join(others)} or {last}, not {value!r}")


def takes_fields_of(options: type) -> Callable[[Function], Function]:
    """Return a decorator that shows a dataclass in place of `**options`, in signature and docstring."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        parameters = [*own, *inspect.signature(options).parameters.values()]
        vars(function)["__signature__"] = signature.replace(parameters=parameters)
        function.__doc__ = str(inspect.getdoc(function)).replace("**options", str(inspect.getdoc(options)))
        return function

    return decorate
