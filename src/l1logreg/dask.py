"""Read a set of SVMlight files into Dask arrays, on the workers. Needs the extra `[dask]`."""

import glob
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp

try:
    import dask.array as da
    from dask import delayed
    from dask.utils import natural_sort_key

    from .matrix.row_blocks import compute, keep_on_workers
except ImportError as error:
    raise ImportError("l1logreg.dask needs Dask: pip install 'l1logreg[dask]'") from error

from .io import svmlight

__all__ = ["read_svmlight"]

Path = str | os.PathLike[str]


def read_svmlight(
    paths: Path | Iterable[Path],
    n_features: int | None = None,
    zero_based: bool = False,
    *,
    return_weights: bool = False,
) -> tuple[Any, ...]:
    """Read SVMlight files as one data set, with a block of rows for each file.

    The files are read now, so a fault in any of them is raised here. On a cluster the blocks stay on the
    workers, and the files must stay too: a block that is lost with its worker is read again.

    Parameters
    ----------
    paths : a pattern such as "parts/*.svm", or a list of paths
        Every worker must see the files at these paths. A pattern's matches are put in natural order
        (part-2 before part-10).
    n_features, zero_based, return_weights : as for `l1logreg.read_svmlight`
        By default, the width is the highest index in any file.

    Returns
    -------
    X : Dask array of `csr_array` blocks
    y : Dask array
    weights : Dask array
        Only with `return_weights`.
    """
    read = delayed(svmlight.read_svmlight, pure=False)
    files = keep_on_workers(
        *(
            read(path, n_features, zero_based, return_weights=return_weights, n_threads=1)
            for path in _expand(paths)
        )
    )
    heights, widths = zip(*compute([file[0].shape for file in files]), strict=True)
    width, no_rows = max(widths), sp.csr_array((0, 0))
    sized = list(zip(files, heights, strict=True))
    X = [da.from_delayed(delayed(_widen)(file[0], width), (m, width), meta=no_rows) for file, m in sized]
    vectors = [
        [da.from_delayed(file[part], (m,), np.float64) for file, m in sized]
        for part in ((1, 2) if return_weights else (1,))
    ]
    return tuple(keep_on_workers(*map(da.concatenate, (X, *vectors))))


def _expand(paths: Path | Iterable[Path]) -> list[str]:
    if isinstance(paths, str | os.PathLike):
        pattern = os.fspath(paths)
        paths = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern), key=natural_sort_key)
        if not paths:
            raise FileNotFoundError(f"no file matches {pattern!r}")
    # A worker may have another working directory.
    if not (absolute := [os.path.abspath(path) for path in paths]):
        raise ValueError("paths is empty")
    return absolute


def _widen(block: Any, width: int) -> Any:
    return sp.csr_array((block.data, block.indices, block.indptr), shape=(block.shape[0], width))
