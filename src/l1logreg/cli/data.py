"""The programs' files: their names, and examples read from them."""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..io.files import File, name_of
from ..io.matrix_market import read_matrix_market, read_vector
from ..io.matrix_market_header import is_matrix_market
from ..io.output import check_writable, is_replaceable
from ..io.source import Source, open_source
from ..io.svmlight import read_svmlight
from .running import UsageError

_PROGRESS = {"unit": "B", "unit_scale": True, "delay": 0.5, "leave": False}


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


def input_file(name: str) -> File:
    """Return the file that a name on the command line stands for."""
    return sys.stdin.buffer if name == "-" else name


def output_file(name: str) -> File:
    """Return the file that a name on the command line stands for."""
    return sys.stdout.buffer if name == "-" else name


def check_files(inputs: Iterable[str | None], outputs: Iterable[str | None]) -> None:
    """Before any work: refuse outputs that cannot be written, or would destroy an input or each other."""
    read, written = ([name for name in names if name is not None] for names in (inputs, outputs))
    if "" in read + written:
        raise UsageError("a file name is empty")
    for names, stream in ((read, "input"), (written, "output")):
        if names.count("-") > 1:
            raise UsageError(f"only one file can be standard {stream} (-)")
    taken = {os.path.realpath(name) for name in read if name != "-"}
    for name in written:
        if name != "-" and is_replaceable(name):
            if os.path.realpath(name) in taken:
                raise UsageError(f"{name_of(name)} is named twice, and writing it would destroy its content")
            taken.add(os.path.realpath(name))
            check_writable(name)


def shows_progress(quiet: bool) -> bool:
    """Return whether someone is watching."""
    return not quiet and sys.stderr.isatty()


@contextmanager
def open_input(name: str, quiet: bool) -> Iterator[Source]:
    """Open a data file, with a progress bar on a terminal if reading takes a while."""
    with open_source(input_file(name)) as source:
        if not shows_progress(quiet):
            yield source
            return
        from tqdm import tqdm

        with tqdm(desc=f"reading {source.name}", total=source.size, **_PROGRESS) as bar:  # type: ignore[call-overload]
            source.on_progress = lambda source: bar.update(source.position - bar.n)
            yield source


@contextmanager
def showing_writes(stream: IO[bytes], quiet: bool) -> Iterator[Any]:
    """Count what is written to `stream` on a terminal, if that takes a while."""
    if not shows_progress(quiet):
        yield stream
        return
    from tqdm import tqdm

    with tqdm.wrapattr(stream, "write", desc="writing", **_PROGRESS) as watched:  # type: ignore[call-overload]
        yield watched


def read_examples(arguments: argparse.Namespace, model_width: int | None = None) -> Examples:
    """Read what `options.add_data_options` names. An SVMlight file is cut or padded to `model_width`."""
    weights = getattr(arguments, "weights", None)
    with open_input(arguments.data, arguments.quiet) as source:
        source.require_text()
        if (arguments.labels or weights) and not is_matrix_market(source):
            raise source.error(
                "there is no Matrix Market banner, but --labels and --weights go only with a Matrix Market "
                "file; an SVMlight file has its own"
            )
        examples = read_features(source, arguments, model_width)
    return with_vectors(examples, arguments.labels, weights)


def read_features(source: Source, arguments: argparse.Namespace, model_width: int | None = None) -> Examples:
    """Read a file of either format, which its first character tells."""
    padded_width = getattr(arguments, "n_features", None)
    if is_matrix_market(source):
        if arguments.zero_based or padded_width:
            raise UsageError(
                f"--zero-based and --n-features are for SVMlight files, and {source.name} is not"
            )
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
    """Read a feature file and, if it is named, its class file."""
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
