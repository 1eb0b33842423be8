"""Logistic models and paths as Matrix Market files: a column for each score, under its intercept."""

import os
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import IO, Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ..errors import FormatError
from ..logistic.model import LogisticModel, LogisticPath
from ..matrix import Coefficients
from . import model_metadata
from .label_encoding import decode_labels, encode_labels
from .matrix_market import read_body, read_vector
from .matrix_market_header import Header, read_header
from .matrix_market_writer import write_matrix
from .source import Source
from .writable import writable_sparse

VERSION = 1

# What a file records of each fit. A path has a list for each.
_FIGURES = {
    "alpha": float,
    "alpha_max": float,
    "objective": float,
    "gap": float,
    "converged": bool,
    "n_iter": int,
}
_DESCRIPTIONS = {
    "binary": "Logistic model: the intercept, then a coefficient for each feature.",
    "multinomial": "Multinomial model: a column for each class. Row 1 is the intercept.",
    "path": "Path of models: a column for each alpha (and class, if over two). Row 1 is the intercept.",
    "coefficients": "Coefficients along a path, a column for each alpha. Not a model: it has no intercepts.",
}
_MOST_UNLABELLED_POINTS = 100_000  # anything wider is a feature file in a model's place


def write(stream: IO[bytes], model: LogisticModel | LogisticPath) -> None:
    """Write a model as a dense column (or one for each class), or a path as sparse columns."""
    if isinstance(model, LogisticPath):
        _write(stream, "path", model, writable_sparse(_columns(model)))
    else:
        kind = "binary" if len(model.classes) == 2 else "multinomial"
        _write(stream, kind, [model], writable_sparse(_columns([model])).toarray(order="F"))


def write_coefficients(stream: IO[bytes], path: LogisticPath, scales: NDArray | None) -> None:
    """Write a path without its intercepts, each feature's coefficients multiplied by its scale."""
    columns = _columns(path)[1:]
    if scales is not None:
        columns.data *= scales[columns.indices]
    _write(stream, "coefficients", path, writable_sparse(columns))


def alphas_file(path_file: str) -> str:
    """Return the name of the file that lists a path file's alphas for other programs."""
    return path_file + "_lambda"


def _columns(models: Sequence[LogisticModel]) -> Any:
    if not models:
        raise ValueError("a path with no alphas cannot be saved")
    rows, values = [], []
    for model in models:
        table = np.concatenate([np.reshape(model.intercept, (1, -1)), model.coefficients.values])
        rows += [np.concatenate([[0], model.support + 1])] * table.shape[1]
        values.append(table.ravel("F"))
    starts = np.cumsum([0, *map(len, rows)])
    shape = (models[0].n_features + 1, len(rows))
    columns = sp.csc_array((np.concatenate(values), np.concatenate(rows), starts), shape=shape)
    columns.eliminate_zeros()
    return columns


def _write(stream: IO[bytes], kind: str, models: Sequence[LogisticModel], matrix: Any) -> None:
    metadata: dict[str, Any] = {"version": VERSION, "kind": kind, "classes": encode_labels(models[0].classes)}
    for name, convert in _FIGURES.items():
        figures = [convert(getattr(model, name)) for model in models]
        metadata[name] = figures if isinstance(models, LogisticPath) else figures[0]
    if models[0].feature_names is not None:
        metadata["feature_names"] = models[0].feature_names
    write_matrix(stream, matrix, [_DESCRIPTIONS[kind], *model_metadata.as_comments(metadata)])


def read(source: Source) -> LogisticModel | LogisticPath:
    """Read a file of ours by its metadata, or one without any as l1_logreg 0.8.2 lays it out."""
    header = read_header(source)
    metadata = model_metadata.from_comments(source, header.comments, VERSION) or _implied(source, header)
    kind = metadata.get("kind")
    if kind == "coefficients":
        raise source.error("not a model: it holds coefficients without intercepts (l1_logreg_regpath -c)")
    model_metadata.require_kind(source, kind, *_DESCRIPTIONS)
    matrix = read_body(source, header, None)
    try:
        models = _models(matrix, metadata)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise source.error(f"the model's comments are damaged or do not fit its numbers: {cause}") from None
    return LogisticPath(models) if kind == "path" else models[0]


def _implied(source: Source, header: Header) -> dict[str, Any]:
    """Return the metadata that a file of l1_logreg 0.8.2 implies."""
    n_rows, n_points = header.shape
    if n_rows < 2 or not 1 <= n_points <= (_MOST_UNLABELLED_POINTS if header.sparse else 1):
        cause = f"not a model file: a model is one column, but this is {n_rows} x {n_points}"
        raise source.error(f"{cause}; are the model and feature files swapped?", header.line)
    metadata: dict[str, Any] = {"kind": "binary", "classes": encode_labels(np.array([-1, 1]))}
    if header.sparse:
        metadata |= {"kind": "path", "alpha": [np.nan] * n_points}
        if source.path and os.path.isfile(beside := alphas_file(source.path)):
            metadata["alpha"] = read_vector(beside, "lambda").tolist()
            if len(metadata["alpha"]) != n_points:
                cause = f"it lists {len(metadata['alpha'])} lambdas, but the path has {n_points} columns"
                raise FormatError(f"{alphas_file(source.name)}: {cause}")
    return metadata


def _models(matrix: Any, metadata: dict[str, Any]) -> tuple[LogisticModel, ...]:
    classes = decode_labels(metadata["classes"])
    is_path = metadata["kind"] == "path"
    n_points = len(metadata["alpha"]) if is_path else 1
    n_features, n_scores = matrix.shape[0] - 1, 1 if len(classes) == 2 else len(classes)
    if (
        classes.ndim != 1
        or len(classes) < 2
        or n_features < 0
        or not 0 < matrix.shape[1] == n_points * n_scores
    ):
        raise ValueError(f"{len(classes)} classes and {n_points} alphas, but the shape {matrix.shape}")
    names = metadata.get("feature_names")
    if names is not None:
        names = tuple(map(str, names))
        if len(names) != n_features:
            raise ValueError(f"{len(names)} feature names, but {n_features} features")

    models = []
    for point, (rows, values) in enumerate(_blocks(matrix, n_scores)):
        values.flags.writeable = False
        figures = {
            name: convert(metadata[name][point] if is_path else metadata[name])
            for name, convert in _FIGURES.items()
            if name in metadata
        }
        models.append(
            LogisticModel(
                coefficients=Coefficients(n_features, rows[1:] - 1, values[1:]),
                intercept=float(values[0, 0]) if n_scores == 1 else values[0],
                classes=classes,
                feature_names=names,
                **figures,
            )
        )
    return tuple(models)


def _blocks(matrix: Any, width: int) -> Iterator[tuple[NDArray, NDArray]]:
    """For each run of `width` columns, yield the indices and values of row 0 and all nonzero rows."""
    if isinstance(matrix, np.ndarray):
        for first in range(0, matrix.shape[1], width):
            block = matrix[:, first : first + width]
            is_kept = (block != 0).any(axis=1)
            is_kept[0] = True
            rows = np.flatnonzero(is_kept)
            yield rows, np.ascontiguousarray(block[rows])
        return
    entries = sp.csc_array(matrix)
    entries.eliminate_zeros()
    scores = np.repeat(np.arange(matrix.shape[1]) % width, np.diff(entries.indptr))
    for start, end in pairwise(entries.indptr[::width].tolist()):
        rows, places = np.unique(np.concatenate([[0], entries.indices[start:end]]), return_inverse=True)
        values = np.zeros((len(rows), width))
        values[places[1:], scores[start:end]] = entries.data[start:end]
        yield rows, values
