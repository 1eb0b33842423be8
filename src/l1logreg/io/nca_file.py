"""NCA models as NumPy `.npz` archives without pickles: arrays, and one member of JSON metadata."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import scipy.sparse as sp

from ..labels import as_numbers, as_sample_weights
from ..matrix import as_training_matrix
from ..nca.model import NCAModel
from ..nca.options import Options
from .label_encoding import decode_labels, encode_labels
from .model_metadata import require_kind, require_version
from .source import Source

VERSION = 1

_FIGURES = {"alpha": float, "objective": float, "converged": bool, "n_iter": int}
# The options that `refit` needs. The thread count and verbosity belong to a run, not to its model.
_SETTINGS = {"length_scale": float, "solver": str, "tol": float, "max_iter": int, "seed": int}
_OPTIONAL_ARRAYS = ("sample_weight", "initial_weights")
_SPARSE_PARTS = ("data", "indices", "indptr")
_LARGEST_WEIGHT = 1e150  # no fit gives more, and its square must be finite


def is_archive(source: Source) -> bool:
    """Return whether a file starts as every `.npz` does."""
    return source.peek().startswith(b"PK\x03\x04")


def write(stream: IO[bytes], model: NCAModel) -> None:
    """Write the model with its training rows."""
    options, rows = model.options, model.training_rows
    metadata = {
        "version": VERSION,
        "kind": "nca",
        "classes": encode_labels(model.classes),
        "feature_names": model.feature_names,
        "scaling": options.scaling,
        **{name: convert(getattr(model, name)) for name, convert in _FIGURES.items()},
        **{name: convert(getattr(options, name)) for name, convert in _SETTINGS.items()},
    }
    arrays = {
        "l1logreg": np.array(json.dumps(metadata).encode()),
        "feature_weights": model.feature_weights,
        "scales": model.scales,
        "codes": model.training_codes,
        **({part: getattr(rows, part) for part in _SPARSE_PARTS} if sp.issparse(rows) else {"rows": rows}),
        **{name: getattr(options, name) for name in _OPTIONAL_ARRAYS if getattr(options, name) is not None},
    }
    archive = io.BytesIO()  # an archive is written with seeks, which pipes and compressors lack
    np.savez(archive, **arrays)
    stream.write(archive.getbuffer())


def read(source: Source) -> NCAModel:
    """Read a model, checking all that the kernel will rely on."""
    content = source.read_rest()
    with _reporting_damage(source):
        archive = np.load(content, allow_pickle=False)
    with archive:
        if "l1logreg" not in archive:
            raise source.error(
                "not a model file: it is a zip archive (such as .npz) that l1logreg did not write"
            )
        with _reporting_damage(source):
            metadata = json.loads(archive["l1logreg"].item())
            version, kind = metadata["version"], metadata.get("kind")
        require_version(source, version, VERSION)
        require_kind(source, kind, "nca")
        with _reporting_damage(source):
            if member := archive.zip.testzip():  # NumPy can stop reading before a checksum
                raise ValueError(f"{member} fails its check")
            return _model(archive, metadata)


@contextmanager
def _reporting_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zip, its compressors, NumPy and JSON each have their own for bad data
        raise source.error(f"the model file is damaged or cut short: {error}") from None


def _model(archive: Any, metadata: dict[str, Any]) -> NCAModel:
    weights, scales = (as_numbers(archive[name], name, minimum=0) for name in ("feature_weights", "scales"))
    codes, classes = archive["codes"].astype(np.intp, casting="same_kind"), decode_labels(metadata["classes"])
    shape = (len(codes), len(weights))
    if "rows" in archive:
        rows = archive["rows"]
    else:
        rows = sp.csr_array(tuple(archive[part] for part in _SPARSE_PARTS), shape=shape)
    rows = as_training_matrix(rows).to_array()
    names = None if metadata["feature_names"] is None else tuple(map(str, metadata["feature_names"]))
    if not (rows.shape == shape and weights.shape == scales.shape == shape[1:] and scales.all()):
        raise ValueError("its rows, weights and scales do not fit together")
    if weights.max() > _LARGEST_WEIGHT:
        raise ValueError(f"a feature weight is {weights.max():g}")
    if names is not None and len(names) != shape[1]:
        raise ValueError(f"{len(names)} feature names, but {shape[1]} features")
    if codes.ndim != 1 or len(classes) < 2 or not np.array_equal(np.unique(codes), range(len(classes))):
        raise ValueError("its rows' classes do not fit its labels")
    settings: dict[str, Any] = {name: metadata[name] for name in (*_SETTINGS, "scaling")}
    settings |= {name: archive[name] for name in _OPTIONAL_ARRAYS if name in archive}
    as_sample_weights(settings.get("sample_weight"), len(codes))
    return NCAModel(
        feature_weights=weights,
        scales=scales,
        classes=classes,
        feature_names=names,
        training_rows=rows,
        training_codes=codes,
        options=Options(**settings),
        **{name: convert(metadata[name]) for name, convert in _FIGURES.items()},
    )
