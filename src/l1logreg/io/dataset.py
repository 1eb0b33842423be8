"""Map a data set: the folder of .npy arrays that `l1logreg convert` writes. docs/formats.md describes it."""

import json
import os
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ..errors import FormatError
from ..memory import memory_shortage
from . import limits
from .files import name_of
from .growing import narrowed

FORMAT, VERSION = "l1logreg dataset", 1
DESCRIPTION = "dataset.json"
ARRAY_TYPES = {"data": "<f8", "indices": "<i4", "indptr": "<i8", "labels": "<f8", "weights": "<f8"}
FILES = (DESCRIPTION, *(f"{name}.npy" for name in ARRAY_TYPES))
_BYTES_PER_COLUMN = 32  # the columns' starts, and their temporaries
_LONGEST_DESCRIPTION = 2**16
_CHECKED_TOGETHER = 2**26  # so that Ctrl-C need not wait for a whole pass


class Description(NamedTuple):
    """What dataset.json holds beside the format's name and version."""

    rows: int
    columns: int
    entries: int
    sparse: bool
    has_labels: bool
    has_weights: bool
    from_svmlight: bool


def open_dataset(
    path: str | os.PathLike, n_features: int | None = None, *, return_weights: bool = False
) -> tuple[Any, ...]:
    """Map a data set that ``l1logreg convert`` wrote, without loading it.

    Parameters
    ----------
    path : path
        The data set's folder.
    n_features : int, optional
        The width of X. As in `read_svmlight`, a data set made from an SVMlight file is padded or cut to
        it. Any other must have this width.
    return_weights : bool
        Also return the rows' weights. Without this, a data set that has weights is an error.

    Returns
    -------
    X : csc_array or column-ordered numpy.memmap, of float64
        Read-only, and backed by the folder's files. Functions of l1logreg take it like any other X.
    y : numpy.memmap of float64, or None
        None if a Matrix Market file was converted without labels.
    weights : ndarray of float64
        Only with `return_weights`; all 1 if the data set has none.

    Raises
    ------
    FormatError
        If the folder is not a whole data set, or comes from a later release.
    """
    limits.check_n_features(n_features)
    dataset = Dataset(path)
    X, y, weights = dataset.features(n_features), dataset.labels(), dataset.weights()
    if return_weights:
        return X, y, np.ones(X.shape[0]) if weights is None else weights
    if weights is not None:
        raise FormatError(f"{dataset.name}: the rows have weights; pass return_weights=True to read them")
    return X, y


def width_shortage(n: int) -> str | None:
    """Return why memory cannot hold what a sparse data set keeps for its `n` columns, or else None."""
    shortage = memory_shortage(_BYTES_PER_COLUMN * n)
    return shortage and f"a data set of {n} features {shortage}"


class Dataset:
    """A folder with a valid description. Its methods check the arrays that they map."""

    def __init__(self, path: str | os.PathLike) -> None:
        self._folder = os.fsdecode(path)
        self.name = name_of(self._folder)
        self.description = self._read_description()

    def features(self, n_features: int | None = None) -> Any:
        m, n, n_entries = self.description[:3]
        width = n if n_features is None else int(n_features)
        if width != n and not (self.description.from_svmlight and self.description.sparse):
            raise ValueError(f"{self.name} has {n} features, not {width}")
        if not self.description.sparse:
            return self._map("data", m, n)
        if shortage := width_shortage(width):
            raise ValueError(f"{self.name}: {shortage}")
        values, rows = self._map("data", n_entries), self._map("indices", n_entries)
        starts = self._map("indptr", n + 1)
        # SciPy trusts both of these arrays, and would crash on either.
        if starts[0] != 0 or starts[-1] != n_entries or (starts[1:] < starts[:-1]).any():
            raise self._damaged(f"indptr.npy does not ascend from 0 to {n_entries}")
        for first in range(0, n_entries, _CHECKED_TOGETHER):
            if rows[first : first + _CHECKED_TOGETHER].view("<u4").max() >= m:
                raise self._damaged(f"indices.npy has a row outside 0 to {m - 1}")
        starts = np.pad(starts, (0, width - n), "edge") if width > n else starts[: width + 1]
        # The constructor would copy the rows, to widen them to the type of the starts.
        X = sp.csc_array((m, width))
        X.data, X.indices, X.indptr = values[: starts[-1]], rows[: starts[-1]], narrowed(starts)
        return X

    def labels(self) -> NDArray | None:
        return self._map("labels", self.description.rows) if self.description.has_labels else None

    def weights(self) -> NDArray | None:
        return self._map("weights", self.description.rows) if self.description.has_weights else None

    def _read_description(self) -> Description:
        if os.path.isfile(self._folder):
            raise FormatError(
                f"{self.name}: a data set is a folder, which 'l1logreg convert' makes of a file"
            )
        if DESCRIPTION not in os.listdir(self._folder):
            raise FormatError(
                f"{self.name}: the folder has no {DESCRIPTION}, so it is no data set or an unfinished one"
            )
        with open(os.path.join(self._folder, DESCRIPTION), "rb") as file:
            text = file.read(_LONGEST_DESCRIPTION)
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise self._damaged(f"{DESCRIPTION} is not JSON ({error})") from None
        if not isinstance(fields, dict) or fields.get("format") != FORMAT:
            raise FormatError(f"{self.name}: {DESCRIPTION} does not describe an l1logreg data set")
        if fields.get("version") != VERSION:
            raise FormatError(
                f"{self.name}: the data set has format version {fields.get('version')!r}, but this release "
                f"of l1logreg reads version {VERSION}"
            )
        most = {"rows": limits.MAX_ROWS, "columns": limits.MAX_COLUMNS}
        for name, kind in Description.__annotations__.items():
            if type(fields.get(name)) is not kind or not 0 <= fields[name] <= most.get(name, 2**62):
                raise self._damaged(f"{DESCRIPTION} has no valid {name!r}")
        return Description(*(fields[name] for name in Description._fields))

    def _map(self, name: str, *shape: int) -> NDArray:
        file, dtype = f"{name}.npy", np.dtype(ARRAY_TYPES[name])
        path = os.path.join(self._folder, file)
        if not os.path.isfile(path):
            raise self._damaged(f"{file} is missing")
        try:
            array = np.lib.format.open_memmap(path, mode="r")
        except (OSError, MemoryError):
            raise
        except Exception as error:  # a bad header can fail in Python's tokenizer, parser or NumPy
            raise self._damaged(f"{file} is cut short or not an array ({error})") from None
        if (array.dtype, array.shape) != (dtype, shape):
            raise self._damaged(f"{file} holds {array.dtype} {array.shape} in place of {dtype} {shape}")
        if not array.flags.f_contiguous or array.offset + array.nbytes != os.path.getsize(path):
            raise self._damaged(f"{file} does not have the layout or the length that it should")
        return array

    def _damaged(self, cause: str) -> FormatError:
        return FormatError(f"{self.name}: the data set is damaged: {cause}; convert it again")
