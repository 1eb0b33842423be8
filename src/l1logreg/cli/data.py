"""Examples, read from the files that a command line names."""

import argparse
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..io.dataset import Dataset
from ..io.files import name_of
from ..io.limits import check_n_features
from ..io.matrix_market import read_matrix_market, read_vector
from ..io.matrix_market_header import is_matrix_market
from ..io.source import Source
from ..io.svmlight import read_svmlight
from .files import input_file, is_folder, open_input
from .running import UsageError


class Examples(NamedTuple):
    """A data set, with the names of its files for messages."""

    X: Any
    name: str
    y: Any = None  # an array, where the labels are known
    labels_name: str = ""
    weights: NDArray | None = None
    is_svmlight: bool = False

    def weights_or_ones(self) -> NDArray:
        return np.ones(self.X.shape[0]) if self.weights is None else self.weights


def read_examples(arguments: argparse.Namespace, model_width: int | None = None) -> Examples:
    """Read what `options.add_data_options` names. An SVMlight file is cut or padded to `model_width`."""
    weights = getattr(arguments, "weights", None)
    if is_folder(arguments.data):
        if arguments.zero_based:
            raise UsageError("--zero-based is for SVMlight files; a data set takes it when it is converted")
        examples = map_examples(arguments.data, model_width, getattr(arguments, "n_features", None))
    else:
        with open_input(arguments.data, arguments.quiet) as source:
            check_format_options(source, arguments)
            examples = read_features(source, arguments, model_width)
    return with_vectors(examples, arguments.labels, weights)


def check_format_options(source: Source, arguments: argparse.Namespace) -> None:
    """Refuse options that belong to the other format than the unread source's."""
    source.require_text()
    if is_matrix_market(source):
        _refuse_svmlight_options(source, arguments)
    elif arguments.labels or getattr(arguments, "weights", None):
        raise source.error(
            "there is no Matrix Market banner, but --labels and --weights go only with a Matrix Market "
            "file; an SVMlight file has its own"
        )


def _refuse_svmlight_options(source: Source, arguments: argparse.Namespace) -> None:
    if arguments.zero_based or getattr(arguments, "n_features", None):
        raise UsageError(f"--zero-based and --n-features are for SVMlight files, and {source.name} is not")


def map_examples(folder: str, model_width: int | None = None, padded_width: int | None = None) -> Examples:
    """Map a data set. One that was made from an SVMlight file is cut or padded as that file would be."""
    dataset = Dataset(folder)
    n, from_svmlight = dataset.description.columns, dataset.description.from_svmlight
    check_n_features(padded_width)
    if padded_width and n > padded_width:
        raise ValueError(f"{dataset.name}: it has {n} features, more than --n-features {padded_width}")
    X, y = dataset.features(padded_width or (model_width if from_svmlight else None)), dataset.labels()
    y = None if y is None else _as_classes(y)
    return Examples(X, dataset.name, y, dataset.name, dataset.weights(), from_svmlight)


def read_features(source: Source, arguments: argparse.Namespace, model_width: int | None = None) -> Examples:
    """Read a file of either format, which its first character tells."""
    padded_width = getattr(arguments, "n_features", None)
    if is_matrix_market(source):
        _refuse_svmlight_options(source, arguments)
        return Examples(read_matrix_market(source, n_threads=arguments.threads), source.name)
    X, y, costs = read_svmlight(
        source, model_width, arguments.zero_based, return_weights=True, n_threads=arguments.threads
    )
    if padded_width:
        if X.shape[1] > padded_width:
            raise source.error(f"it has {X.shape[1]} features, more than --n-features {padded_width}")
        X.resize((X.shape[0], padded_width))
    return Examples(X, source.name, _as_classes(y), source.name, costs if (costs != 1).any() else None, True)


def read_matrix_market_examples(
    features: str, classes: str | None, arguments: argparse.Namespace
) -> Examples:
    """Read a feature file or a data set's features and, if it is named, the class file."""
    if is_folder(features):
        mapped = map_examples(features)
        if mapped.weights is not None:
            raise ValueError(f"{mapped.name} has weights, which only the l1logreg command takes")
        return with_vectors(Examples(mapped.X, mapped.name), classes)
    with open_input(features, arguments.quiet) as source:
        examples = Examples(read_matrix_market(source, n_threads=arguments.threads), source.name)
    return with_vectors(examples, classes)


def with_vectors(examples: Examples, labels: str | None = None, weights: str | None = None) -> Examples:
    """Return the examples with the content of a class file and of a weight file, where they are named."""
    if labels:
        y = _as_classes(read_one_each(labels, "class", examples, axis=0))
        examples = examples._replace(y=y, labels_name=name_of(input_file(labels)))
    if weights:
        values = read_one_each(weights, "weight", examples, axis=0)
        if (values < 0).any():
            raise ValueError(
                f"{name_of(input_file(weights))}: weight {(values < 0).argmax() + 1} is negative"
            )
        examples = examples._replace(weights=values)
    return examples


def read_one_each(name: str, role: str, examples: Examples, axis: int) -> NDArray:
    """Read a vector with a value for each row (axis 0) or column (axis 1) of the examples."""
    vector = read_vector(input_file(name), role)
    if len(vector) != examples.X.shape[axis]:
        m, n = examples.X.shape
        hint = "; each example must be a row" if axis == 0 and len(vector) == n else ""
        file = name_of(input_file(name))
        raise ValueError(f"{file} has {len(vector)} values, but {examples.name} is {m} x {n}{hint}")
    return vector


def read_offsets(name: str | None) -> NDArray | None:
    """Read offsets: a vector, or a column for each of three or more classes."""
    if name is None:
        return None
    offsets = read_matrix_market(input_file(name))
    offsets = offsets if isinstance(offsets, np.ndarray) else offsets.toarray()
    return offsets.ravel() if 1 in offsets.shape else offsets


def _as_classes(values: NDArray) -> NDArray:
    """Return whole numbers as integers, which is how the user thinks of them."""
    whole = (np.abs(values) <= 2**53).all() and (values == np.rint(values)).all()
    return values.astype(np.int64) if whole else values
