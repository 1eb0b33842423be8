"""The one test that every kind of `Matrix` passes."""

import dask.array as da
import numpy as np
import pytest

from l1logreg.matrix import Coefficients, as_matrix
from l1logreg.matrix.gram import Variables
from logistic_oracle import STORAGES
from mapped_sources import MAPPED

SHAPES = {"small": (7, 5, 0.6), "threaded": (1500, 700, 0.4), "very wide": (9, 140_000, 0.02)}


def in_dask_blocks(storage, n_blocks):
    return lambda X: da.from_array(X, chunks=(-(-len(X) // n_blocks), -1)).map_blocks(STORAGES[storage])


SOURCES = STORAGES | {
    f"dask-{storage}": in_dask_blocks(storage, n_blocks)
    for storage, n_blocks in {"C": 9, "F": 2, "csr": 3, "csc": 2}.items()
}


@pytest.fixture(scope="module", params=SHAPES)
def whole(request):
    m, n, density = SHAPES[request.param]
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(m, n)) * (rng.random((m, n)) < density)).astype(np.float32).astype(float)
    X[:, 0], X[:, 1], X[:, 2] = 0.125, 0, 1e6 + np.arange(m) % 3
    return X


@pytest.fixture(params=[(name, subset) for name in SOURCES | MAPPED for subset in (False, True)], ids=str)
def pair(request, whole, tmp_path):
    """A matrix, and the same as a dense array."""
    storage, is_subset = request.param
    stored = MAPPED[storage](whole, tmp_path) if storage in MAPPED else SOURCES[storage](whole)
    matrix, rows = as_matrix(stored), np.flatnonzero(np.arange(len(whole)) % 3 != 1)
    return (matrix.take_rows(rows), whole[rows]) if is_subset else (matrix, whole)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-7)


def test_matrix_operations(pair):
    matrix, X = pair
    (m, n), rng = X.shape, np.random.default_rng(1)
    columns = np.flatnonzero(rng.random(n) < max(3 / n, min(0.3, 300 / n)))
    assert matrix.shape == X.shape
    assert_close(matrix.to_array() @ np.ones(n), X.sum(axis=1))

    for width in (1, 3, 11):
        vectors = rng.normal(size=(m, width))
        products, norms = matrix.survey(vectors)
        assert_close(products, X.T @ vectors)
        assert (norms >= np.linalg.norm(X, 1 if matrix.is_sparse else 2, axis=0) * (1 - 1e-12)).all()
        assert_close(matrix.correlate(vectors, columns), X[:, columns].T @ vectors)
        for support in (columns, columns[:0]):
            values = rng.normal(size=(len(support), width))
            assert_close(matrix.multiply(Coefficients(n, support, values)), X[:, support] @ values)

    for rows in (None, np.arange(1, m, 2)):
        storage, lines = matrix.take_columns(columns, rows)
        assert storage.is_packable
        assert storage.is_ascending(lines)
        factors = rng.normal(size=(len(lines), 1))
        assert_close(
            storage.combine_lines(factors, lines, 1), (X if rows is None else X[rows])[:, columns] @ factors
        )

    variables = Variables(np.array([3, -1, 4, 3]), np.array([0.5, 0, 0, 0.5]), np.array([0, 0, 1, 1]))
    roots, shifted = (
        rng.random((m, 2, 2)),
        np.column_stack([X[:, 3] - 0.5, np.ones(m), X[:, 4], X[:, 3] - 0.5]),
    )
    A, C = (shifted * roots[:, factor, variables.scores] for factor in (0, 1))
    assert_close(
        matrix.gram(variables, roots), np.where(np.kron(np.eye(2), np.ones((2, 2))), A.T @ A, -C.T @ C)
    )

    weights = rng.random(m) * (np.arange(m) != 2)
    weights /= weights.sum()
    means, deviations = matrix.column_moments(weights)
    assert_close(means, weights @ X)
    assert_close(deviations, np.sqrt(weights @ (X - means) ** 2))
    assert deviations[:2].tolist() == [0, 0]
