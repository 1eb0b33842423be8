"""Seeded properties: what is written reads back to the same bits, here and in other libraries."""

import io

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from l1logreg import read_matrix_market, read_svmlight, write_matrix_market, write_svmlight

pytestmark = pytest.mark.usefixtures("any_block_size")

STORAGES = [np.ascontiguousarray, np.asfortranarray, sp.csr_array, sp.csc_matrix, sp.coo_array]


def any_doubles(rng, shape):
    """Doubles from all of the range, whole numbers, and the edges."""
    bits = rng.integers(0, 2**64, shape, np.uint64).view(np.float64)
    edges = rng.choice([5e-324, 2.2250738585072014e-308, 1.7976931348623157e308, 1e15, 1e23, 0.1], shape)
    kinds = [
        np.where(np.isfinite(bits), bits, 1),
        rng.integers(-9, 10**6, shape),
        edges,
        rng.normal(size=shape),
    ]
    return np.choose(rng.integers(0, 4, shape), kinds)


def any_matrix(rng):
    shape = rng.integers(1, 14, 2)
    return np.where(rng.random(shape) < rng.random(), any_doubles(rng, shape), 0)


def dense(X):
    return X.toarray() if sp.issparse(X) else X


def assert_same_bits(actual, expected):
    assert_array_equal(dense(actual).view(np.uint64), dense(expected).view(np.uint64))


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("n_threads", [1, 2])
def test_matrix_market(tmp_path, storage, n_threads):
    for seed in range(12):
        X = any_matrix(np.random.default_rng(seed))
        write_matrix_market(tmp_path / "X.mtx", storage(X), comment="a\n1 1\r2", n_threads=n_threads)
        assert_same_bits(read_matrix_market(tmp_path / "X.mtx", n_threads=n_threads), X)
        assert_array_equal(dense(scipy.io.mmread(tmp_path / "X.mtx")), X)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("n_threads", [1, 2])
def test_svmlight(tmp_path, storage, n_threads):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = any_matrix(rng)
        y, weights = any_doubles(rng, len(X)), np.where(rng.random(len(X)) < 0.5, 1, rng.random(len(X)))
        options = {"zero_based": bool(seed % 2), "n_threads": n_threads}
        write_svmlight(tmp_path / "X", storage(X), y, sample_weight=weights, **options)
        found = read_svmlight(tmp_path / "X", X.shape[1], return_weights=True, **options)
        for actual, expected in zip(found, (X, y, weights), strict=True):
            assert_same_bits(actual, expected)


def test_entries_in_any_order():
    rng = np.random.default_rng(0)
    X = any_matrix(rng)
    lines = [f"{i + 1} {j + 1} {float(X[i, j])!r}\n" for i, j in rng.permutation(np.argwhere(X))]
    text = f"%%MatrixMarket matrix coordinate real general\n{len(X)} {X.shape[1]} {len(lines)}\n"
    assert_same_bits(read_matrix_market(io.BytesIO("".join([text, *lines]).encode())), X)


def test_exchange_with_scikit_learn(tmp_path):
    X, y, path = np.arange(12.0).reshape(4, 3) / 4, [1, 0, 2, 1], str(tmp_path / "X")
    dump_svmlight_file(X, y, path, comment="note", query_id=[1, 1, 2, 2])
    assert_array_equal(read_svmlight(path, zero_based=True)[0].toarray(), X)
    write_svmlight(path, X, y)
    assert_array_equal(load_svmlight_file(path, zero_based=False)[0].toarray(), X)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ">f8", bool, np.int8, np.uint64, object])
def test_other_types_of_number(tmp_path, dtype):
    X = np.array([[0.1, 0, 3], [7, 1.7, 0]]).astype(dtype)[:, ::-1]
    write_matrix_market(tmp_path / "X", X)
    assert_array_equal(read_matrix_market(tmp_path / "X"), X.astype(float))
    write_svmlight(tmp_path / "X", X, [True, False])
    assert_array_equal(read_svmlight(tmp_path / "X")[0].toarray(), X.astype(float))


@pytest.mark.parametrize("X", [np.empty((0, 3)), np.empty((3, 0)), sp.csr_array((2, 3)), np.array([[-0.0]])])
def test_degenerate_matrices(tmp_path, X):
    write_matrix_market(tmp_path / "X", X)
    assert_same_bits(read_matrix_market(tmp_path / "X"), X)


def test_untidy_sparse_input_is_tidied_in_the_file_alone():
    X = sp.csr_array(([1.0, 2, 4], [2, 0, 2], [0, 3]), shape=(1, 3))
    write_svmlight(stream := io.BytesIO(), X, [100000])
    assert stream.getvalue() == b"100000 1:2 3:5\n"
    assert (X.data.tolist(), X.indices.tolist()) == ([1, 2, 4], [2, 0, 2])


@pytest.mark.parametrize(
    "X, cause",
    [
        ([[1, np.nan]], r"X\[0, 1\] is nan"),
        (sp.csc_array([[0, 1], [-np.inf, 0]]), r"X\[1, 0\] is -inf"),
        (np.array([[1, np.inf]], np.float32), r"X\[0, 1\] is inf"),
        ([[2**53 + 1]], "would not read back"),
        ([[1j]], "real numbers"),
        ([["1"]], "real numbers"),
        (np.ma.masked_equal([[1, 2]], 2), "masked"),
        (np.zeros((1, 1, 1)), "3 dimensions"),
        (sp.csr_array(([1.0], [5], [0, 1]), shape=(1, 2)), "must be < 2"),
    ],
)
def test_what_could_not_be_read_back_is_not_written(tmp_path, X, cause):
    with pytest.raises(ValueError, match=cause):
        write_matrix_market(tmp_path / "X", X)
    with pytest.raises(ValueError, match=cause):
        write_svmlight(tmp_path / "X", X, [1])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "y, weights, cause", [([1, 2], None, "1 rows"), (["a"], None, "real numbers"), ([1], [-1], "negative")]
)
def test_bad_targets_and_weights(y, weights, cause):
    with pytest.raises(ValueError, match=cause):
        write_svmlight(io.BytesIO(), [[1]], y, sample_weight=weights)
