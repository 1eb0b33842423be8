"""Class labels of any type, and the weights of rows."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

ClassWeight = Mapping[Any, float] | Literal["balanced"] | None


class Labels(NamedTuple):
    """Checked training labels."""

    classes: NDArray[Any]
    """The distinct labels, sorted. Of two, the second is the positive class."""
    codes: NDArray[np.intp]
    """Each row's position in `classes`."""
    weights: NDArray[np.float64] | None
    """Class weight times sample weight; None where every row counts 1."""


def training_labels(
    y: ArrayLike, n_rows: int, sample_weight: ArrayLike | None = None, class_weight: ClassWeight = None
) -> Labels:
    """Check and encode the labels and weights of a fit; every class must carry weight."""
    classes, codes = encode(as_labels(y, n_rows))
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; a fit needs two or more")
    if len(classes) > 2 and classes.dtype.kind == "f" and (classes != np.round(classes)).any():
        raise ValueError(f"y holds {len(classes)} different continuous values; class labels are needed")
    weights = as_sample_weights(sample_weight, n_rows)
    if weights is None and class_weight is None:
        return Labels(classes, codes, None)

    totals = np.bincount(codes, weights, len(classes))
    _require_weight_in_each_class(classes, totals)
    factors = _class_factors(class_weight, classes, totals)
    _require_weight_in_each_class(classes, factors)
    return Labels(classes, codes, factors[codes] if weights is None else factors[codes] * weights)


def as_labels(y: ArrayLike, n_rows: int | None = None, name: str = "y") -> NDArray[Any]:
    """Return labels as a vector, refusing missing values and a length other than `n_rows`."""
    # A class file in coordinate form is read as a sparse matrix.
    labels = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
    if labels.dtype.kind in "US" and isinstance(y, list | tuple):
        labels = np.asarray(y, dtype=object)  # or NumPy would turn a NaN among strings into "nan"
    labels = _as_vector(labels, n_rows, name)
    if labels.dtype.kind == "c":
        raise ValueError(f"{name} holds complex numbers; class labels are needed")
    if labels.dtype.kind in "fOmM":
        missing = _missing(labels)
        if missing.any():
            row = int(missing.argmax())
            raise ValueError(f"{name} contains {describe_non_finite(labels[row])} at row {row}")
    return np.asarray(y).ravel() if isinstance(y, list | tuple) and _all_text(labels) else labels


def encode(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted distinct labels, and each row's position among them."""
    if labels.dtype.kind in "biuf" and len(labels):
        # Two numeric classes are the usual case, and sorting would cost more than a small fit.
        low, high = labels.min(), labels.max()
        is_high = labels == high
        if np.count_nonzero(is_high) + np.count_nonzero(labels == low) == len(labels):
            return np.array([low, high]), is_high.astype(np.intp)
    try:
        classes = np.unique(labels) if labels.dtype.kind != "O" else np.unique(_objects(set(labels)))
    except TypeError:
        kinds = ", ".join(sorted({type(label).__name__ for label in labels}))
        raise ValueError(f"the labels cannot be put in order; their types are {kinds}") from None
    return classes, np.searchsorted(classes, labels)


def codes_among(classes: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.intp]:
    """Return each label's position in `classes`, refusing a label that is not there."""
    distinct, codes = encode(labels)
    positions = {label: position for position, label in enumerate(classes.tolist())}
    for label in distinct.tolist():
        if label not in positions:
            raise ValueError(f"y has the label {label!r}, but the model's classes are {classes.tolist()}")
    return np.array([positions[label] for label in distinct.tolist()], dtype=np.intp)[codes]


def as_sample_weights(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.float64] | None:
    """Return finite, non-negative weights, one a row, or None if none were given."""
    if sample_weight is None:
        return None
    weights = as_numbers(sample_weight, "sample_weight", minimum=0.0)
    weights = _as_vector(np.full(n_rows, weights) if weights.ndim == 0 else weights, n_rows, "sample_weight")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row, so no class has weight")
    # Only ratios matter, and sums of such weights would overflow.
    return weights / weights.max() if weights.max() > 1e200 else weights


def as_numbers(values: ArrayLike, name: str, minimum: float = -np.inf) -> NDArray[np.float64]:
    """Return finite float64 values of at least `minimum`, or say which entry is not."""
    try:
        numbers = np.asarray(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None
    wrong = ~np.isfinite(numbers) | (numbers < minimum)
    if wrong.any():
        at = np.unravel_index(wrong.argmax(), wrong.shape)
        where = f" at index {', '.join(map(str, at))}" if at else ""
        value = numbers[at]
        if np.isfinite(value):
            raise ValueError(f"{name} must not be negative, but is {value:g}{where}")
        raise ValueError(f"{name} must be finite, but is {describe_non_finite(value)}{where}")
    return numbers


def describe_non_finite(value: object) -> str:
    """Name a missing or infinite value for an error message."""
    if isinstance(value, float | np.floating):
        return "NaN" if np.isnan(value) else "infinity"
    return f"a missing value ({value})"


def _as_vector(values: NDArray[Any], n_rows: int | None, name: str) -> NDArray[Any]:
    if values.ndim == 2 and 1 in values.shape:
        values = values.ravel()
    if values.ndim != 1:
        raise ValueError(f"{name} must have one value for each row, but its shape is {values.shape}")
    if n_rows is not None and len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but {name} has length {len(values)}")
    return values


def _missing(labels: NDArray[Any]) -> NDArray[np.bool_]:
    if labels.dtype.kind != "O":
        return ~np.isfinite(labels)
    return np.array([_is_missing(label) for label in labels], dtype=bool)


def _is_missing(label: object) -> bool:
    # NaN differs from itself, and pandas.NA's comparisons are neither true nor false.
    equals_itself = label == label
    return label is None or not (equals_itself is True or equals_itself is np.True_)


def _all_text(labels: NDArray[Any]) -> bool:
    return labels.dtype.kind == "O" and {type(label) for label in labels} in ({str}, {bytes}, {np.str_})


def _objects(items: set[Any]) -> NDArray[np.object_]:
    return np.fromiter(items, dtype=object, count=len(items))


def _class_factors(
    class_weight: ClassWeight, classes: NDArray[Any], totals: NDArray[Any]
) -> NDArray[np.float64]:
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals.sum() / (len(classes) * totals)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be a dict, 'balanced' or None, not {class_weight!r}")
    labels = classes.tolist()
    unknown = [label for label in class_weight if label not in labels]
    if unknown and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {unknown[0]!r}, but the classes are {labels}")
    return as_numbers([class_weight.get(label, 1.0) for label in labels], "class_weight", minimum=0.0)


def _require_weight_in_each_class(classes: NDArray[Any], weights: NDArray[Any]) -> None:
    for label, weight in zip(classes.tolist(), weights, strict=True):
        if weight == 0:
            raise ValueError(f"class {label!r} has weight 0 in every row; each class needs some weight")
