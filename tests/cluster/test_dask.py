"""Dask arrays on a real cluster of two worker processes."""

import logging
import os
import signal
import subprocess
import sys
from collections import Counter

import dask.array as da
import distributed
import numpy as np
import pytest
import scipy.sparse as sp

import l1logreg
from l1logreg.matrix import as_matrix, meeting, on_cluster, row_blocks
from logistic_oracle import random_data

HEIGHTS = (150, 0, 1, 249, 200)


@pytest.fixture(scope="module", autouse=True)
def client():
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Even without a dashboard, the scheduler serves its health checks.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture
def passes(monkeypatch):
    """How often each function has been run over the blocks."""
    counts, tasks = Counter(), row_blocks.RowBlocks._tasks

    def counted(self, function, *rest):
        counts[function.__name__] += 1
        return tasks(self, function, *rest)

    monkeypatch.setattr(row_blocks.RowBlocks, "_tasks", counted)
    return counts


def data(n=120, n_classes=2):
    return random_data(np.random.default_rng(0), sum(HEIGHTS), n, n_classes, density=0.3)


def in_blocks(X, kind=np.asarray, width=-1):
    return da.from_array(X, chunks=(HEIGHTS, width)).map_blocks(kind, meta=kind(np.empty((0, 0))))


def assert_same_model(model, expected):
    assert model.converged
    assert model.objective == pytest.approx(expected.objective, rel=1e-9)
    np.testing.assert_allclose(model.coef, expected.coef, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "width", "n_classes"), [(np.asarray, 50, 2), (sp.csr_array, 70, 2), (sp.csc_matrix, -1, 3)]
)
def test_fits_match_those_in_memory(kind, width, n_classes):
    X, y = data(n_classes=n_classes)
    X[:, 3] = 0.1
    weights = np.random.default_rng(1).uniform(0.2, 3, len(y))
    weights[100:160] = 0  # a whole block among them
    options = {"relative": True, "standardize": True, "tol": 1e-10}
    model = l1logreg.fit(
        in_blocks(X, kind, width),
        da.from_array(y, 250),
        0.1,
        sample_weight=da.from_array(weights, 333),
        **options,
    )
    assert_same_model(model, l1logreg.fit(X, y, 0.1, sample_weight=weights, **options))
    assert 3 not in model.support


def test_blocks_of_mixed_kinds_and_unknown_heights():
    X, y = data()
    kept = X[:, 0] == 0
    filtered = in_blocks(X)[da.from_array(kept, (HEIGHTS,))]
    mixed = filtered.map_blocks(lambda block: sp.coo_array(block) if len(block) % 2 else block, dtype=float)
    expected = l1logreg.fit(X[kept], y[kept], 0.01, tol=1e-10)
    assert_same_model(l1logreg.fit(mixed, y[kept], 0.01, tol=1e-10), expected)
    np.testing.assert_array_equal(expected.predict(mixed).compute(), expected.predict(X[kept]))


def test_a_pass_checks_several_alphas(passes):
    X, y = data(n=2000)
    options = {"n_alphas": 40, "alpha_min_ratio": 0.2, "tol": 1e-10}
    path = l1logreg.fit_path(in_blocks(X, sp.csr_array), y, **options)
    for model, expected in zip(path, l1logreg.fit_path(X, y, **options), strict=True):
        assert_same_model(model, expected)
    assert 0 < passes["_correlate"] <= 10


def test_folds_share_their_passes(passes):
    X, y = data(n=2000)
    options = {"alphas": [0.5, 0.3, 0.2], "relative": True, "standardize": True, "tol": 1e-10}
    result = l1logreg.cross_validate(in_blocks(X, sp.csr_array), da.from_array(y), cv=5, **options)
    expected = l1logreg.cross_validate(X, y, cv=5, **options)
    np.testing.assert_allclose(result.fold_losses, expected.fold_losses, rtol=1e-4)
    assert_same_model(result.model, expected.model)
    assert passes["_moments"] == passes["_survey"] == 2  # once for all rows, and once for all folds
    assert 0 < passes["_correlate"] < 10  # alone, each fold would need two or more


def test_more_folds_than_seats(monkeypatch):
    monkeypatch.setattr(meeting, "SEATS", 2)
    X, y = data(n=20)
    options = {"cv": 3, "alphas": [10.0, 0.02], "tol": 1e-10}
    result = l1logreg.cross_validate(in_blocks(X), y, **options)
    np.testing.assert_allclose(result.fold_losses, l1logreg.cross_validate(X, y, **options).fold_losses, 1e-4)


@pytest.mark.parametrize("failing", ["job", "pass"])
def test_a_failure_ends_a_meeting(failing):
    def echo(requests):
        if failing == "pass":
            raise KeyError(failing)
        return requests

    def job(number):
        while True:
            assert gathering.ask(echo, number) == number
            if number == 1:
                raise KeyError(failing)

    gathering = meeting.Meeting([echo])
    with pytest.raises(KeyError, match=failing):
        gathering.map(job, 3)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_prediction_is_lazy(n_classes):
    X, y = data(n=20, n_classes=n_classes)
    path = l1logreg.fit_path(X, np.array(["a", "bb", "c"])[y], n_alphas=4)
    offset = np.random.default_rng(2).normal(size=(len(y), 3) if n_classes == 3 else len(y))
    blocks = in_blocks(X, sp.csr_array if n_classes == 2 else np.asarray, 15)
    names = ("decision_function", "predict", "predict_proba", "predict_log_proba")
    for fitted, given, some in (
        (path, offset, names[:3]),
        (path[-1], da.from_array(offset, 300), names[:1]),
        (path[-1], None, names[1:]),
    ):
        for name in some:
            lazy = getattr(fitted, name)(blocks, offset=given)
            expected = getattr(fitted, name)(X, offset=None if given is None else offset)
            assert isinstance(lazy, da.Array)
            assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
            compare = np.testing.assert_array_equal if name == "predict" else np.testing.assert_allclose
            compare(lazy.compute(), expected)
    labels = path.classes[y]
    assert path[-1].loss(blocks, da.from_array(labels), "logloss") == pytest.approx(
        path[-1].loss(X, labels, "logloss")
    )
    with pytest.raises(ValueError, match="X has 19 features, but the model was fitted on 20"):
        path[-1].predict(blocks[:, 1:])


@pytest.mark.parametrize("kind", [np.asarray, sp.csc_array])
def test_errors_name_the_row_of_the_whole_array(kind):
    X, y = data(n=20)
    model = l1logreg.fit(X, y, 0.01)
    X[412, 7] = np.nan
    lazy = model.predict(in_blocks(X, kind))  # reads nothing yet
    for action in (lazy.compute, lambda: l1logreg.fit(in_blocks(X, kind), y, 0.01)):
        with pytest.raises(ValueError, match="X contains NaN at row 412, column 7"):
            action()


def test_arrays_that_cannot_be_fitted():
    X, y = data(n=20)
    for blocks, message in [
        (in_blocks(X)[:, 0], "two dimensions"),
        (in_blocks(X)[:0], "no rows"),
        (in_blocks(X).astype(complex), r"real numbers.*block that starts at row"),
        (in_blocks(X).map_blocks(lambda block: block[:, 1:]), r"starts at row 0 has shape \(150, 19\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            l1logreg.fit(blocks, y, 0.01)


def test_the_interior_point_solver_refuses_columns_too_large_for_the_driver(monkeypatch, passes):
    X, y = data(n=40)
    X[10:, :20] = 0
    monkeypatch.setattr(on_cluster, "free_memory", lambda: 10_000)
    for kind in (np.asarray, sp.csr_array):
        with pytest.raises(MemoryError, match=r"columns of X for the working set takes .* on the driver"):
            l1logreg.fit(in_blocks(X, kind), y, 0.001, solver="interior-point")
    assert passes["_take_columns"] == 0
    short_columns = as_matrix(in_blocks(X, sp.csr_array)).take_columns(np.arange(20))
    assert short_columns.storage.n_entries == np.count_nonzero(X[:, :20])


@pytest.mark.parametrize(("kind", "n_fetches"), [(np.asarray, 0), (sp.csr_array, 1)])
def test_gram_matrices_are_summed_where_columns_are_too_large(monkeypatch, passes, kind, n_fetches):
    X, y = data(n=400)
    monkeypatch.setattr(on_cluster, "free_memory", lambda: 10**9 * (passes["_take_columns"] < n_fetches))
    options = {"standardize": True, "sample_weight": np.arange(len(y)) % 3, "relative": True, "tol": 1e-9}
    assert_same_model(
        l1logreg.fit(in_blocks(X, kind), y, 0.05, **options), l1logreg.fit(X, y, 0.05, **options)
    )
    assert passes["_take_columns"] == n_fetches
    assert passes["_gram"] > 0


def test_cross_validation_with_no_room_for_columns(monkeypatch, passes):
    X, y = data(n=12)
    monkeypatch.setattr(on_cluster, "free_memory", lambda: 0)
    found, expected = (
        l1logreg.cross_validate(source, y, 2, alphas=[0.03, 0.01]) for source in (in_blocks(X), X)
    )
    np.testing.assert_allclose(found.losses, expected.losses, rtol=1e-5)
    assert passes["_take_columns"] == 0


def test_svmlight_files_are_read_as_one(tmp_path):
    X, y = data(n=30)
    X[:200, 25:] = 0  # so the first file is narrower
    for number, rows in {2: slice(200), 10: slice(200, 450), 11: slice(450, None)}.items():
        l1logreg.write_svmlight(tmp_path / f"part-{number}.svm", X[rows], y[rows])
    blocks, labels, weights = l1logreg.dask.read_svmlight(tmp_path / "part-*.svm", return_weights=True)
    assert blocks.chunks == ((200, 250, 150), (30,))
    np.testing.assert_array_equal(blocks.compute().toarray(), X)
    np.testing.assert_array_equal(labels, y)
    np.testing.assert_array_equal(weights, np.ones(len(y)))
    assert_same_model(l1logreg.fit(blocks, labels, 0.01, tol=1e-10), l1logreg.fit(X, y, 0.01, tol=1e-10))
    assert l1logreg.dask.read_svmlight([tmp_path / "part-10.svm"], n_features=7)[0].shape == (250, 7)

    (tmp_path / "part-12.svm").write_text("1 1:2\n0 2:1,5\n")
    with pytest.raises(l1logreg.FormatError, match=r"part-12\.svm, line 2"):
        l1logreg.dask.read_svmlight(tmp_path / "part-*.svm")
    with pytest.raises(FileNotFoundError, match="no file matches"):
        l1logreg.dask.read_svmlight(tmp_path / "*.txt")


def test_dask_is_not_imported_without_need():
    script = (
        "import sys, l1logreg; l1logreg.fit([[-1], [1]], [0, 1], 0.05).predict([[2]]);"
        "sys.exit('dask' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_killing_a_worker_during_a_fit_changes_nothing(client):
    X, y = data(n=1500)
    blocks = da.from_array(X, chunks=(50, -1)).map_blocks(sp.csr_array).persist()
    expected = l1logreg.fit(blocks, y, 0.02, relative=True)
    holders = {
        worker for workers in client.who_has(distributed.futures_of(blocks)).values() for worker in workers
    }
    victims = list(client.run(os.getpid, workers=[min(holders)]).values())

    def kill_once(entry):
        if entry.iteration and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    model = l1logreg.fit(blocks, y, 0.02, relative=True, callback=kill_once)
    assert len(model.history) > 2  # so passes followed the kill
    assert min(holders) not in client.nthreads()
    np.testing.assert_array_equal(model.coef, expected.coef)
    client.wait_for_workers(2, timeout=60)  # or the cluster would close while its replacement starts
