"""Fits of mapped data match those in memory, and make no copy of it."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp

import l1logreg
from l1logreg.matrix import as_matrix, tiled
from logistic_oracle import random_data
from mapped_sources import MAPPED, memmap


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(tiled, "TILE_ENTRIES", 500)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("source", MAPPED)
def test_fits_match_those_in_memory(source, n_classes, tmp_path, small_tiles):
    rng = np.random.default_rng(n_classes)
    X, y = random_data(rng, 120, 70, n_classes, density=0.4)
    mapped = MAPPED[source](X, tmp_path)
    options = {"standardize": True, "sample_weight": rng.integers(0, 4, len(y)), "tol": 1e-10}

    def results(X):
        model = l1logreg.fit(X, y, 0.1, relative=True, **options)
        path = l1logreg.fit_path(X, y, n_alphas=5, alpha_min_ratio=0.1, **options)
        losses = l1logreg.cross_validate(X, y, cv=3, alphas=path.alphas, **options).losses
        return model.objective, model.predict_proba(X), path.predict_proba(X), losses

    for actual, expected in zip(results(mapped), results(X), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4 if np.ndim(expected) else 1e-9)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "i4", "u8", "f2", "g"])
def test_every_real_type(dtype, order, tmp_path, small_tiles):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2 if dtype == "?" else 200, (80, 20)) + (2**24 + 1) * (dtype in ("i4", "u8"))
    y = X[:, 3] + rng.normal(size=80) * X.std() > X.mean()
    mapped = memmap(X, tmp_path, dtype, order)
    model, expected = (l1logreg.fit(each, y, 0.2, relative=True, tol=1e-10) for each in (mapped, X))
    assert model.objective == pytest.approx(expected.objective, rel=1e-7)
    np.testing.assert_allclose(expected.decision_function(mapped), expected.decision_function(X), atol=1e-6)


@pytest.mark.parametrize("source", ["sparse data set", "dense data set", "C", "F"])
def test_nothing_is_as_large_as_the_data(source, tmp_path, monkeypatch):
    monkeypatch.setattr(tiled, "TILE_ENTRIES", 2**13)
    X = np.random.default_rng(0).integers(1, 9, (2000, 2000), np.int8)
    y = X[:, 0] > 4
    mapped = MAPPED[source](X, tmp_path) if source in MAPPED else memmap(X, tmp_path, "i1", source)
    l1logreg.cross_validate(X[:40, :3], y[:40])  # imports
    tracemalloc.start()
    try:
        if source in MAPPED:
            mapped, _ = l1logreg.open_dataset(tmp_path / "data")
        l1logreg.fit(mapped, y, 0.5, relative=True, standardize=True).predict(mapped)
        l1logreg.cross_validate(mapped, y, cv=2, alphas=[0.5], relative=True)
        assert tracemalloc.get_traced_memory()[1] < X.size / 2  # half a byte an entry
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("value, cause", [(np.nan, "NaN"), (np.inf, "infinity"), (1e200, "1e.200")])
def test_a_bad_entry_is_located(value, cause, standardize, order, tmp_path, small_tiles):
    X, y = random_data(np.random.default_rng(0), 60, 40)
    model = l1logreg.fit(X, y, 10.0)
    X[51, 33] = value
    mapped = memmap(X, tmp_path, ">f8", order)
    with pytest.raises(ValueError, match=f"{cause} at row 51, column 33"):
        l1logreg.fit(mapped, y, 0.1, standardize=standardize)
    if not np.isfinite(value):
        with pytest.raises(ValueError, match=f"{cause} at row 51, column 33"):
            model.predict(mapped)


def test_a_vanishing_column_is_named(tmp_path, small_tiles):
    X, y = random_data(np.random.default_rng(0), 60, 40)
    X[:, 33] *= 1e-208
    with pytest.raises(ValueError, match="column 33 of X are too small"):
        l1logreg.fit(memmap(X, tmp_path, ">f8", "F"), y, 0.1, standardize=True)


def test_only_what_is_still_mapped_is_tiled(tmp_path):
    mapped = memmap(np.ones((4, 3)), tmp_path, "i2")
    assert isinstance(as_matrix(np.asarray(mapped)[1:].T), tiled.TiledMatrix)
    assert not isinstance(as_matrix(mapped.copy()), tiled.TiledMatrix)


@pytest.mark.parametrize(
    "fit",
    [lambda X, y: l1logreg.fit(X, y, 0.1), l1logreg.fit_path, l1logreg.cross_validate, l1logreg.fit_nca],
)
def test_a_width_beyond_memory_is_refused(fit):
    X = sp.csr_array(([1.0, 1.0], [0, 2**40], [0, 1, 2]), shape=(2, 2**40 + 1))
    with pytest.raises(ValueError, match=r"1099511627777 features needs .* GB of memory"):
        fit(X, [0, 1])
