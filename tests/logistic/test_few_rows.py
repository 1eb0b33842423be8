"""A few plain rows are scored by a shortcut, which must answer and refuse as the usual way does."""

import numpy as np
import pytest
import scipy.sparse as sp

from l1logreg import LogisticModel
from l1logreg.matrix import Coefficients
from logistic_oracle import STORAGES

N = 37
AWKWARD = {
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "swapped": lambda X: X.astype(X.dtype.newbyteorder()),
    "unaligned": lambda X: np.frombuffer(b"." + X.tobytes(), offset=1).reshape(X.shape),
    "integers": lambda X: X.astype(np.int64),
    "integer csr": lambda X: sp.csr_array(X.astype(np.int64)),
}


def made_up(intercept):
    values = np.random.default_rng(0).normal(size=(3, np.size(intercept)))
    return LogisticModel(
        coefficients=Coefficients(N, np.array([0, 5, N - 1]), values),
        intercept=intercept,
        classes=np.arange(max(2, np.size(intercept))),
    )


def rows(count):
    return np.random.default_rng(1).integers(-2, 3, (count, N)).astype(float)


@pytest.mark.parametrize("intercept", [0.5, np.array([0.5]), np.arange(3.0), np.arange(9.0)])
@pytest.mark.parametrize("count", [0, 1, 6])
@pytest.mark.parametrize("storage", STORAGES | AWKWARD)
def test_scores(storage, count, intercept):
    model, X = made_up(intercept), rows(count)
    scores, expected = model.decision_function((STORAGES | AWKWARD)[storage](X)), X @ model.coef.T + intercept
    assert scores.shape == expected.shape
    np.testing.assert_allclose(scores, expected, atol=1e-14)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("storage", ["C", "csr"])
def test_a_bad_value_is_named_even_in_an_unused_column(storage, value):
    X = rows(2)
    X[1, 9] = value
    with pytest.raises(ValueError, match="at row 1, column 9"):
        made_up(0.5).decision_function(STORAGES[storage](X))


@pytest.mark.parametrize("storage", ["C", "csr"])
def test_another_width_is_refused(storage):
    with pytest.raises(ValueError, match=f"X has {N - 1} features"):
        made_up(0.5).decision_function(STORAGES[storage](rows(2)[:, 1:]))


@pytest.mark.parametrize(
    "part, value, message",
    [("indices", N, "is outside"), ("indices", -1, "is outside"), ("indptr", 10**6, "indptr must ascend")],
)
def test_a_damaged_matrix_is_refused(part, value, message):
    X = sp.csr_array(rows(2))
    getattr(X, part)[-1] = value
    with pytest.raises(ValueError, match=message):
        made_up(0.5).decision_function(X)
