"""Class labels as JSON values, so that they come back with their types and without unpickling."""

import datetime
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

# Each type that JSON lacks: its tag, and the ways to a JSON value and back. Subclasses come first.
_TAGGED: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "numpy": (np.generic, lambda x: encode_labels(np.array([x])), lambda x: decode_labels(x)[0]),
    "bytes": (bytes, lambda x: x.decode("latin-1"), lambda x: x.encode("latin-1")),
    "tuple": (tuple, lambda x: list(map(_encode, x)), lambda x: tuple(map(_decode, x))),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "timedelta": (
        datetime.timedelta,
        lambda x: [x.days, x.seconds, x.microseconds],
        lambda x: datetime.timedelta(*x),
    ),
    "decimal": (Decimal, str, Decimal),
    "fraction": (Fraction, Fraction.as_integer_ratio, lambda x: Fraction(*x)),
    "uuid": (UUID, str, UUID),
}


def encode_labels(labels: NDArray) -> dict[str, Any]:
    """Return a vector of labels as its NumPy type and its values."""
    kind = labels.dtype.kind
    if kind == "V":
        raise ValueError(f"labels of the type {labels.dtype} cannot be stored in a model file; use pickle")
    if kind in "mM":
        values = labels.astype(np.int64).tolist()
    elif labels.dtype == np.longdouble and labels.dtype != np.float64:
        return {"type": "longdouble", "values": list(map(str, labels))}
    else:
        values = list(map(_encode, labels.tolist()))
    return {"type": {"U": "str", "T": "str", "S": "bytes"}.get(kind, labels.dtype.name), "values": values}


def decode_labels(encoded: dict[str, Any]) -> NDArray:
    """Return the vector that `encode_labels` was given."""
    values = list(map(_decode, encoded["values"]))
    if encoded["type"] == "object":
        return np.fromiter(values, object, len(values))
    return np.array(values, np.dtype(str(encoded["type"])).name)


def _encode(label: Any) -> Any:
    for tag, (label_type, to_json, from_json) in _TAGGED.items():
        if isinstance(label, label_type) and from_json(value := to_json(label)) == label:
            return {tag: value}
    if isinstance(label, str | int | float):
        return label
    raise ValueError(
        f"the label {label!r}, of type {type(label).__name__}, cannot be stored in a model file; "
        "fit with the labels as text, or use pickle"
    )


def _decode(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    return _TAGGED[tag][2](content)
