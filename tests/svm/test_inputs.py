import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from l1logreg import fit_svm
from svm.problems import assert_certified, noisy

X, Y = noisy(60, 7, density=0.6)
X = np.round(4 * X)


def with_wide_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def with_unsorted_duplicates(X):
    X = sp.csr_array(X[:, ::-1])
    return sp.csr_array((X.data.repeat(2) / 2, X.shape[1] - 1 - X.indices.repeat(2), 2 * X.indptr), X.shape)


LAYOUTS = {
    "F order": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "padded rows": lambda X: np.tile(X, 2)[:, :7],
    "float32": lambda X: X.astype("f4"),
    "big-endian": lambda X: X.astype(">f8"),
    "int8": lambda X: X.astype("i1"),
    "lists": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "csr matrix": sp.csr_matrix,
    "csc": sp.csc_array,
    "coo": sp.coo_array,
    "csr float32": lambda X: sp.csr_array(X.astype("f4")),
    "int64 indices": with_wide_indices,
    "float32, int64 indices": lambda X: with_wide_indices(X.astype("f4")),
    "duplicates": with_unsorted_duplicates,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("C", "offset"), [(None, 0), (50, 0), (1, 100)])
def test_every_layout_gives_the_same_model_and_is_left_alone(layout, C, offset):
    stored = LAYOUTS[layout](X + offset)
    before = pickle.dumps(stored.__dict__["data"] if sp.issparse(stored) else stored)
    model, expected = fit_svm(stored, Y, C, tol=1e-11), fit_svm(X + offset, Y, C, tol=1e-11)
    np.testing.assert_allclose(model.coef, expected.coef, atol=1e-4)
    assert model.objective == pytest.approx(expected.objective, rel=1e-9)
    assert pickle.dumps(stored.__dict__["data"] if sp.issparse(stored) else stored) == before


@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 3}])
def test_weights_are_copies(class_weight):
    weights = np.random.default_rng(0).integers(4, size=len(Y))
    far = np.where(weights[:, None] == 0, 1e6, X)
    weighted = fit_svm(far, Y, sample_weight=weights, class_weight=class_weight, tol=1e-12)
    repeated = fit_svm(X.repeat(weights, axis=0), Y.repeat(weights), class_weight=class_weight, tol=1e-12)
    assert (weighted.C, weighted.objective) == pytest.approx((repeated.C, repeated.objective), rel=1e-10)
    np.testing.assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-4)
    assert not weighted.multipliers[weights == 0].any()


def test_default_c_and_cost_factor():
    model = fit_svm(X, Y, cost_factor=3)
    assert pytest.approx(np.linalg.norm(X, axis=1).mean() ** -2) == model.C
    assert_certified(model, X, Y, np.where(Y > 0, 3, 1))


def test_labels_names_and_measures():
    frame = pd.DataFrame(X, columns=list("abcdefg"))
    labels = np.where(Y > 0, "spam", "ham")
    model = pickle.loads(pickle.dumps(fit_svm(frame, labels)))
    assert model.predict(frame).tolist() == np.where(fit_svm(X, Y).predict(X) > 0, "spam", "ham").tolist()
    assert model.loss(frame, labels) == (model.predict(frame) != labels).mean()
    assert model.summary().startswith("<SVMModel: C=")
    with pytest.raises(ValueError, match="another order"):
        model.predict(frame[list("bacdefg")])
    with pytest.raises(ValueError, match="needs probabilities"):
        model.loss(frame, labels, "logloss")


def test_memory_follows_the_entries_and_not_the_width():
    narrow = sp.csr_array(X)
    wide = sp.csr_array((narrow.data, narrow.indices.astype("i8") << 37, narrow.indptr), (len(Y), 7 << 37))
    model = fit_svm(wide, Y)
    assert model.support.tolist() == [column << 37 for column in range(7)]
    assert model.coefficients.values[:, 0].tolist() == fit_svm(narrow, Y).coef.tolist()


def changed(value):
    copy = X.copy()
    copy[3, 2] = value
    return copy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": changed(np.nan)}, "NaN at row 3, column 2"),
        ({"X": sp.csr_array(changed(np.inf))}, "infinity at row 3, column 2"),
        ({"X": changed(-1e200)}, "row 3, column 2, which is too large"),
        ({"X": X * 1e-208}, "too small"),
        ({"X": sp.csr_array(X * 1e-208), "C": 1}, "too small"),
        ({"X": X[:0], "y": Y[:0]}, "no rows"),
        ({"y": Y[1:]}, "60 rows, but y has length 59"),
        ({"y": np.ones(60)}, "only one class"),
        ({"y": np.arange(60) % 3}, "3 classes"),
        ({"y": np.r_[np.nan, Y[1:]]}, "NaN at row 0"),
        ({"sample_weight": Y}, "must not be negative"),
        ({"sample_weight": Y > 0}, "class -1 has weight 0"),
        ({"sample_weight": 1e250}, "sample_weight is too large"),
        ({"C": 0}, "C must be above 0"),
        ({"C": -1}, "C must be"),
        ({"C": np.nan}, "C must be.*NaN"),
        ({"C": 1e300}, "too large"),
        ({"C": 1e-300}, "too small"),
        ({"cost_factor": 0}, "cost_factor"),
        ({"tol": -1}, "tol"),
        ({"max_iter": 0.5}, "max_iter"),
        ({"fit_intercept": "no"}, "fit_intercept"),
        ({"n_threads": 0}, "n_threads"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit_svm(**{"X": X, "y": Y} | arguments)
