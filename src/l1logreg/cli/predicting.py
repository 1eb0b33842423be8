"""Apply a model file to examples, compare with their labels, and write the result."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..io.files import name_of
from ..io.matrix_market_writer import write_matrix_market
from ..io.model_file import load_model
from ..io.output import open_output
from ..io.writing import BLOCK_VALUES, write_table
from ..logistic.model import LogisticPath
from ..measures import Evaluation, evaluate
from ..tables import printable
from . import files
from .data import Examples


def read_model(name: str, quiet: bool) -> Any:
    """Load a model or a path, with a warning if its fit had not converged."""
    model = load_model(files.input_file(name))
    if not (quiet or getattr(model, "converged", True)):
        warnings.warn(
            f"{name_of(files.input_file(name))} comes from a fit that did not converge", stacklevel=1
        )
    return model


def actual_labels(model: Any, examples: Examples, quiet: bool) -> NDArray | None:
    """Return the examples' labels in the model's terms, or None if they are not known."""
    if examples.y is None:
        return None
    found, codes = np.unique(examples.y, return_inverse=True)
    labels, classes = found.tolist(), model.classes.tolist()
    if all(label in classes for label in labels):
        return examples.y
    if examples.is_svmlight and labels == [0]:
        return None  # the format's way to say "unknown"
    if len(labels) == len(classes) == 2 and [-1, 1] in (labels, classes):
        # -1 and 1 only say negative and positive; of others, the larger is positive.
        return model.classes[codes]
    if len(classes) > 2 and model.classes.dtype.kind in "iuf" and any(label in classes for label in labels):
        return examples.y  # a rare class that the training data lacked counts as wrong
    stranger = next(label for label in labels if label not in classes)
    cause = f"{examples.labels_name} has the label {stranger}, but the model's classes are {classes}"
    if not examples.is_svmlight:
        raise ValueError(cause)
    if not quiet:  # the format demands a target, so it may be a mere placeholder
        warnings.warn(f"no report: {cause}", stacklevel=1)
    return None


class Predictions:
    """A model's outputs on examples. A path's have a column, or a group of columns, for each alpha."""

    def __init__(
        self, model: Any, examples: Examples, offset: NDArray | None = None, zero_is_positive: bool = False
    ) -> None:
        m, n = examples.X.shape
        if not m:
            raise ValueError(f"{examples.name}: there are no examples")
        if n != model.n_features:
            raise ValueError(f"{examples.name} has {n} features, but the model has {model.n_features}")
        self._model, self._X = model, examples.X
        self._keywords = {} if offset is None else {"offset": offset}
        self._zero_is_positive = zero_is_positive
        self._shape = (m, len(model) if isinstance(model, LogisticPath) else 1, -1)

    @cached_property
    def _scores(self) -> NDArray:
        return self._model.decision_function(self._X, **self._keywords).reshape(self._shape)

    @cached_property
    def _codes(self) -> NDArray:
        """Positions among the classes, of shape (rows, alphas)."""
        if self._scores.shape[2] > 1:
            return self._scores.argmax(axis=2)
        exceeds = np.greater_equal if self._zero_is_positive else np.greater
        return exceeds(self._scores[:, :, 0], 0).view("u1")

    def evaluations(self, actual: NDArray) -> list[Evaluation]:
        """Compare each alpha's predicted labels with the actual ones."""
        classes = self._model.classes
        shown = np.union1d(classes, actual) if len(classes) > 2 and classes.dtype.kind in "iuf" else classes
        return [evaluate(actual, classes[codes], classes=shown) for codes in self._codes.T]

    def write(self, name: str, values: str, matrix_market: bool) -> None:
        """Write a line for each example: its "labels", "probabilities" or "decision values"."""
        if values == "labels" and not matrix_market:
            _write_labels(name, self._model.classes, self._codes)
            return
        if values == "labels":
            if self._model.classes.dtype.kind not in "biuf":
                raise ValueError("--mm writes numbers, but the model's labels are not numbers")
            table = self._model.classes[self._codes]
        elif values == "probabilities":
            if not hasattr(self._model, "predict_proba"):
                raise ValueError("this kind of model gives no probabilities; ask for --decision-values")
            table = self._model.predict_proba(self._X, **self._keywords).reshape(self._shape)
            table = table[:, :, 1] if table.shape[2] == 2 else table
        else:
            table = self._scores
        write_numbers(name, table.reshape(len(table), -1), matrix_market)


def write_numbers(name: str, table: NDArray, matrix_market: bool) -> None:
    """Write a result file: a line for each row of the table, or a Matrix Market array."""
    with open_output(files.output_file(name)) as stream:
        if matrix_market:
            write_matrix_market(stream, table)
        else:
            write_table(stream, table)


def _write_labels(name: str, classes: NDArray, codes: NDArray) -> None:
    texts = np.array([_as_text(label) for label in classes], object)
    separator = " " if classes.dtype.kind in "biuf" else "\t"  # text may hold spaces
    step = max(1, BLOCK_VALUES // codes.shape[1])
    with open_output(files.output_file(name)) as stream:
        for start in range(0, len(codes), step):
            block = texts[codes[start : start + step]]
            lines = block[:, 0] if block.shape[1] == 1 else map(separator.join, block)
            stream.write("\n".join([*lines, ""]).encode())


def _as_text(label: Any) -> str:
    if isinstance(label, bytes):
        label = label.decode(errors="backslashreplace")
    return str(label).removesuffix(".0") if isinstance(label, float | np.floating) else printable(label)
