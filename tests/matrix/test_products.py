"""Prediction reads only what the model needs, and still refuses what would spoil a score."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp

from l1logreg.matrix import Coefficients, as_matrix
from l1logreg.matrix.in_memory import InMemoryMatrix
from logistic_oracle import STORAGES

USED = np.array([3, 200, 399])


@pytest.fixture
def X():
    return np.random.default_rng(0).integers(1, 9, (500, 400)).astype(float)


def model(n, support, width=1):
    return Coefficients(n, support, np.random.default_rng(1).normal(size=(len(support), width)))


@pytest.mark.parametrize("width", [1, 2, 3, 4, 7, 8, 9, 13])
@pytest.mark.parametrize("storage", STORAGES)
def test_products_of_every_width(X, storage, width):
    matrix, coefficients = as_matrix(STORAGES[storage](X)), model(400, USED, width)
    np.testing.assert_allclose(matrix.multiply(coefficients), X[:, USED] @ coefficients.values, atol=1e-12)
    vectors, columns = np.random.default_rng(2).normal(size=(500, width)), np.arange(1, 400, 3)
    np.testing.assert_allclose(matrix.correlate(vectors, columns), X[:, columns].T @ vectors, atol=1e-10)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("storage", STORAGES)
def test_a_bad_value_in_a_used_column_is_refused(X, storage, value):
    X[77, 200] = value
    with pytest.raises(ValueError, match="at row 77, column 200"):
        as_matrix(STORAGES[storage](X)).multiply(model(400, USED))


@pytest.mark.parametrize("index", [-1, 500, 2**31 - 1])
@pytest.mark.parametrize("layout", ["csc", "csr"])
def test_a_bad_index_is_refused_before_it_is_used(X, layout, index):
    stored = sp.csc_array(X).asformat(layout)
    stored.indices[stored.indptr[200] + 5] = index
    with pytest.raises(ValueError, match=f"the index {index} is outside"):
        as_matrix(stored).multiply(model(400, USED))
    with pytest.raises(ValueError, match=f"the index {index} is outside"):
        as_matrix(stored).take_columns(USED)


def test_a_bad_index_just_after_a_short_column_is_not_followed():
    stored = sp.csc_array(np.eye(30))
    stored.indices[4] = 2**31 - 1
    with pytest.raises(ValueError, match="is outside"):
        as_matrix(stored).correlate(np.ones((30, 1)), np.array([3]))


def test_a_value_just_after_a_short_line_does_not_leak_into_it():
    stored = sp.csc_array(np.diag([2.0, np.nan, *range(1, 20)]))
    assert as_matrix(stored).correlate(np.ones((21, 1)), np.array([0, 2])).tolist() == [[2], [1]]


@pytest.mark.parametrize("support", [[], [5], [0, 7, 2**31 - 3]])
@pytest.mark.parametrize("width", [1, 3])
def test_a_few_rows_of_very_many_columns_need_no_long_array(support, width):
    n = 2**31 - 2
    X = sp.csr_array(([2.0, 3, 4, 5], [0, n - 1, 5, 7], [0, 2, 2, 4]), shape=(3, n))
    coefficients = model(n, np.array(support, np.intp), width)
    rows = dict(zip(support, coefficients.values, strict=True))
    w = {column: rows.get(column, np.zeros(width)) for column in X.indices}
    tracemalloc.start()
    scores = as_matrix(X).multiply(coefficients)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(scores, [2 * w[0] + 3 * w[n - 1], np.zeros(width), 4 * w[5] + 5 * w[7]])
    assert peak < 1e6


@pytest.mark.parametrize("n_threads", [1, 2])
def test_columns_long_enough_to_be_read_in_bands(n_threads):
    rng, m, counts = np.random.default_rng(3), 1_000_000, [0, 3, 23, 24, 25, 250_000, 1000]
    rows = np.concatenate([rng.choice(m, count, replace=False) for count in counts])
    X = sp.csc_array((rng.normal(size=len(rows)), rows, np.cumsum([0, *counts])), shape=(m, len(counts)))
    vector, matrix = rng.normal(size=(m, 1)), as_matrix(X, n_threads)
    products, norms = matrix.survey(vector)
    np.testing.assert_allclose(products, X.T @ vector)
    np.testing.assert_allclose(norms, abs(X).sum(axis=0))
    np.testing.assert_allclose(matrix.correlate(vector, np.array([1, 5])), products[[1, 5]])


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("share_of_rows", [None, 0.7])
@pytest.mark.parametrize("share_of_columns", [0.02, 0.6, 1])
def test_columns_from_many_sparse_rows(share_of_columns, share_of_rows, n_threads):
    rng = np.random.default_rng(4)
    dense = rng.normal(size=(3001, 333)) * (rng.random((3001, 333)) < rng.random((3001, 1)) ** 3)
    columns = np.flatnonzero(rng.random(333) < share_of_columns)
    rows = None if share_of_rows is None else np.flatnonzero(rng.random(3001) < share_of_rows)
    storage, lines = InMemoryMatrix(sp.csr_array(dense), None, n_threads).take_columns(columns, rows)
    taken = sp.csc_array(storage.arrays, shape=(storage.line_length, len(lines)))
    np.testing.assert_array_equal(taken.toarray(), dense[slice(None) if rows is None else rows][:, columns])


@pytest.mark.parametrize("column", [0, 510, 511, 512, 513, 1199])
def test_a_duplicate_entry_counts_in_the_moments_wherever_it_lies(column):
    rows = np.tile([1, 2], 1200)
    rows[2 * column + 1] = 1
    X = sp.csc_array((np.ones(2400), rows, np.arange(0, 2401, 2)), shape=(8, 1200))
    np.testing.assert_allclose(as_matrix(X).column_moments(np.full(8, 1 / 8))[1], X.toarray().std(axis=0))
