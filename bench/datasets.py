"""The benchmarks' data sets, and the raw files through which every solver receives them."""

import zlib
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from bench import synthetic
from bench.cache import cache_folder, write_whole

SYNTHETIC: dict[str, Callable[[], synthetic.Sample]] = {
    "text": partial(synthetic.text, 10_000, 200_000),
    "genotypes": partial(synthetic.genotypes, 500, 10_000),
    "clicks": partial(synthetic.clicks, 100_000),
    "tall": partial(synthetic.correlated, 20_000, 200),
    "wide": partial(synthetic.correlated, 200, 20_000),
    "clicks_5m": partial(synthetic.clicks, 5_000_000),
    "embeddings": partial(synthetic.embeddings, 8_000, 384),
    "measurements": partial(synthetic.measurements, 100_000),
    "hashed": partial(synthetic.hashed, 60_000, 2**18),
    "fingerprints": partial(synthetic.fingerprints, 15_000, 2048),
    "expression": partial(synthetic.expression, 2_000, 12_000),
    "spectra": partial(synthetic.spectra, 400, 1500),
    "text_multi": partial(synthetic.text, 5_000, 50_000, classes=8),
    "tall_multi": partial(synthetic.correlated, 5_000, 100, classes=5),
}
STANDARDIZED = {"leukemia", "arcene", "spambase", "adult", "madelon", "colon", "internetad"}
PIXELS = {"fashion_shirt"}
# Other problems from the real sets: the set, the share of its rows, and the classes that count as positive.
DERIVED: dict[str, tuple[str, float, tuple[int, ...]]] = {
    "imdb_fifth": ("imdb", 0.2, (1,)),
    "fashion_quarter": ("fashion_shirt", 0.25, (1,)),
    "adult_tenth": ("adult", 0.1, (1,)),
    "news20_one_group": ("news20_multi", 1, (3,)),
    "usps_even": ("usps", 1, (0, 2, 4, 6, 8)),
}


class Dataset:
    """Features in float64 (CSC or column-major) and labels numbered from 0."""

    def __init__(self, name: str, X: Any, y: np.ndarray) -> None:
        self.name = name
        self.X = sparse.csc_array(X, dtype=float) if sparse.issparse(X) else np.asfortranarray(X, dtype=float)
        classes, self.y = np.unique(y, return_inverse=True)
        self.n_classes = len(classes)

    @cached_property
    def key(self) -> str:
        """A name that changes with the contents, for whatever is cached about them."""
        X = self.X
        checksum = 0
        for array in (self.y, *((X.data, X.indices, X.indptr) if sparse.issparse(X) else (X.T,))):
            checksum = zlib.crc32(array.data, checksum)
        return f"{self.name}-{checksum:08x}"

    @cached_property
    def storages(self) -> list[str]:
        """The kinds of storage worth trying: both, at densities where either may be the faster."""
        entries = self.X.nnz if sparse.issparse(self.X) else int(np.count_nonzero(self.X))
        density = entries / (self.X.shape[0] * self.X.shape[1])
        return ["dense"] * (density >= 0.1) + ["sparse"] * (density <= 0.5)

    def folder(self, layout: str) -> Path:
        """Return a folder with the data in `layout` (csc, csr, F or C), as files that R can read too."""
        folder = cache_folder("data", self.key, layout)
        if not (folder / "shape").exists():
            if layout in ("csc", "csr"):
                X = sparse.csc_array(self.X).asformat(layout)
                arrays = {
                    "values": X.data,
                    "indices": X.indices.astype("i4"),
                    "starts": X.indptr.astype("i4"),
                }
            else:
                arrays = {"values": (self.X.toarray() if sparse.issparse(self.X) else self.X).ravel(layout)}
            # The shape comes last, and so marks a complete folder.
            arrays |= {"labels": self.y.astype("i4"), "shape": np.array(self.X.shape, "i4")}
            for name, array in arrays.items():
                write_whole(folder / name, array.tobytes())
        return folder


def load_dataset(name: str, folder: Path | None) -> Dataset:
    """Generate a synthetic set, or read a real one from `folder` and scale it as the standard suite does."""
    if name in SYNTHETIC:
        return Dataset(name, *SYNTHETIC[name]())
    if name in DERIVED:
        source, share, positives = DERIVED[name]
        whole = load_dataset(source, folder)
        rows = np.flatnonzero(np.random.default_rng(0).random(len(whole.y)) < share)
        return Dataset(name, whole.X[rows], np.isin(whole.y[rows], positives))
    X, y = _read(name, folder)
    if name in STANDARDIZED:
        X = X.toarray() if sparse.issparse(X) else X
        deviations = X.std(axis=0, ddof=1)
        X = (X - X.mean(axis=0)) / np.where(deviations > 0, deviations, 1)
    return Dataset(name, X / 255 if name in PIXELS else X, y)


def _read(name: str, folder: Path | None) -> synthetic.Sample:
    if folder is None:
        raise FileNotFoundError(f"{name} is not a synthetic set ({', '.join(SYNTHETIC)}), so it needs --data")
    archive, features, labels = folder / f"{name}.npz", folder / f"paper/{name}_X", folder / f"paper/{name}_b"
    if archive.exists():
        with np.load(archive) as arrays:
            return arrays["X"] if "X" in arrays else sparse.load_npz(archive), arrays["y"]
    if features.exists():
        from scipy.io import mmread

        return mmread(features), mmread(labels).ravel()
    raise FileNotFoundError(f"found neither {archive} nor {features}")
