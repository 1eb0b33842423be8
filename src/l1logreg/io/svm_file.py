"""SVM models in SVMlight's model file: eleven header lines, then a line for each support vector."""

import math
from typing import IO, Any

import numpy as np
import scipy.sparse as sp

from ..matrix import Coefficients
from ..svm.model import SVMModel
from . import limits, model_metadata
from ._tokenizer import Tokenizer
from .faults import quoted
from .label_encoding import decode_labels, encode_labels
from .source import Source
from .svmlight import Rows
from .svmlight_writer import write_rows
from .writable import writable_array

VERSION = 1

_BANNER = b"SVM-light Version"
_KERNELS = {1: "polynomial", 2: "radial basis", 3: "sigmoid", 4: "user-defined"}
_FIGURES = {"C": float, "objective": float, "gap": float, "converged": bool, "n_iter": int}
# The weights go into one support vector; into several only where its line would be too long to read back.
_WEIGHTS_IN_A_LINE = limits.MAX_LINE_BYTES // 64


def is_svm_model(source: Source) -> bool:
    """Return whether the source starts as an SVMlight model does."""
    return source.peek().lstrip().startswith(_BANNER)


def write(stream: IO[bytes], model: SVMModel) -> None:
    """Write the weights as a support vector of multiplier 1. Our metadata is a remark to SVMlight."""
    metadata: dict[str, Any] = {"version": VERSION, "kind": "svm", "classes": encode_labels(model.classes)}
    metadata |= {name: convert(getattr(model, name)) for name, convert in _FIGURES.items()}
    if model.feature_names is not None:
        metadata["feature_names"] = model.feature_names
    if model.n_features > limits.MAX_COLUMNS:
        raise ValueError(f"the model has {model.n_features} features; a file's limit is {limits.MAX_COLUMNS}")
    weights = writable_array(model.coefficients.values[:, 0], "the model's coefficients")
    starts = np.r_[0 : max(len(weights), 1) : _WEIGHTS_IN_A_LINE, len(weights)]
    vectors = sp.csr_array((weights, model.support, starts), shape=(len(starts) - 1, model.n_features))
    header = [
        f"{_BANNER.decode()} V6.02",
        "0 # kernel type: linear",
        *(f"{value} # unused: -{option}" for value, option in zip("3111", "dgsr", strict=True)),
        "\t".join(["empty# unused: -u", *model_metadata.as_comments(metadata)]),
        f"{model.n_features} # highest feature index",
        f"{model.n_rows} # training rows",
        f"{vectors.shape[0] + 1} # support vectors plus 1",
        f"{float(model.threshold)!r} # threshold b; the lines below add up to the weight vector",
    ]
    stream.write("\n".join([*header, ""]).encode())
    ones = np.ones(vectors.shape[0])
    write_rows(stream, vectors, ones, ones, False, None, ending=b" #\n")


def read(source: Source) -> SVMModel:
    """Read a linear model of ours or of SVMlight's, which has the classes -1 and 1."""
    _next_line(source, "version")
    if kernel := _number(source, "kernel type", int):
        name = _KERNELS.get(kernel, "unknown")
        raise source.error(
            f"the model's kernel is {name} (-t {kernel}); only linear ones are read", source.line
        )
    for option in "dgsr":
        _number(source, f"kernel parameter -{option}", float)
    remarks = _next_line(source, "kernel parameter -u").partition(b"#")[2].split(b"\t")
    metadata = model_metadata.from_comments(source, [remark.strip() for remark in remarks], VERSION)
    if metadata:
        model_metadata.require_kind(source, metadata.get("kind"), "svm")
    n_features = _count(source, "highest feature index", 0, limits.MAX_COLUMNS)
    n_rows = _count(source, "number of training rows", 0, limits.MAX_ROWS)
    n_vectors = _count(source, "number of support vectors plus 1", 1, limits.MAX_ROWS) - 1
    intercept = 0.0 - _number(source, "threshold", float)
    coefficients = _sum_of_vectors(source, n_vectors, n_features)
    try:
        described = _described(metadata, n_features) if metadata else {"classes": np.array([-1, 1])}
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise source.error(f"the model's remarks are damaged or do not fit its numbers: {cause}") from None
    return SVMModel(coefficients=coefficients, intercept=intercept, n_rows=n_rows, **described)


def _described(metadata: dict[str, Any], n_features: int) -> dict[str, Any]:
    fields: dict[str, Any] = {name: convert(metadata[name]) for name, convert in _FIGURES.items()}
    fields["classes"] = decode_labels(metadata["classes"])
    if fields["classes"].shape != (2,):
        raise ValueError(f"{fields['classes'].size} classes, but an SVM has two")
    if "feature_names" in metadata:
        names = fields["feature_names"] = tuple(map(str, metadata["feature_names"]))
        if len(names) != n_features:
            raise ValueError(f"{len(names)} feature names, but {n_features} features")
    return fields


def _next_line(source: Source, role: str) -> bytes:
    while (line := source.read_line()) is not None:
        if line.strip() and (role.endswith("-u") or not line.lstrip().startswith(b"#")):  # -u may be empty
            return line
    raise source.error(f"the model file ends before its {role}")


def _number(source: Source, role: str, convert: type) -> Any:
    text = _next_line(source, role).partition(b"#")[0].strip()
    try:
        if b"_" not in text and math.isfinite(number := convert(text)):
            return number
    except (ValueError, OverflowError):
        pass
    expected = "a whole number" if convert is int else "a finite number"
    raise source.error(f"the {role} must be {expected}, not {quoted(text)}", source.line)


def _count(source: Source, role: str, least: int, most: int) -> int:
    if not least <= (count := _number(source, role, int)) <= most:
        raise source.error(f"the {role} must be from {least} to {most:,}, not {count}", source.line)
    return count


def _last_line_has_mark(text: memoryview) -> bool:
    if bytes(text[-8:]).rstrip().endswith(b"#"):  # as it mostly does, which spares the copy of a long line
        return True
    return b"#" in max(bytes(text).rstrip().splitlines()[-1:], default=b"")


def _sum_of_vectors(source: Source, n_vectors: int, n_features: int) -> Coefficients:
    """Read the remaining lines, and return the sum of each one's multiplier times its features."""

    def tokenize(tokenizer: Tokenizer, text: memoryview) -> tuple[Rows, bool]:
        return Rows(*tokenizer.svmlight(text, False, limits.MAX_COLUMNS)), _last_line_has_mark(text)

    columns, terms = [np.empty(0, np.int32)], [np.empty(0)]
    n_found, is_closed = 0, True
    for rows, ends_with_mark in source.blocks(tokenize, None):
        if len(rows.targets):
            n_found, is_closed = n_found + len(rows.targets), ends_with_mark
        columns.append(rows.columns.copy())
        with np.errstate(over="ignore"):
            terms.append(rows.values * rows.targets.repeat(rows.widths))
    if n_found != n_vectors:
        raise source.error(f"the header promises {n_vectors} support vectors, but the file has {n_found}")
    if not is_closed:
        raise source.error("the last support vector does not end with '#', so the file seems to be cut short")

    support, positions = np.unique(np.concatenate(columns), return_inverse=True)
    if len(support) and support[-1] >= n_features:
        raise source.error(
            f"a support vector has feature {support[-1] + 1}, beyond the highest, {n_features}"
        )
    weights = np.bincount(positions, np.concatenate(terms), len(support)).astype(np.float64)
    if not np.isfinite(weights).all():
        raise source.error("the support vectors add up to a weight that is too large for float64")
    return Coefficients(n_features, support[weights != 0].astype(np.intp), weights[weights != 0, None])
