"""The solver on a working set that it cannot hold, with an in-memory matrix standing in for a cluster."""

import numpy as np
import pytest

import l1logreg
from l1logreg.matrix import ColumnsTooLarge, as_matrix
from logistic_oracle import STORAGES, assert_optimal, random_data, random_options


def with_room_for(n_takes, X, refusals):
    matrix = as_matrix(X)
    take_columns, takes = matrix.take_columns, []

    def limited(columns, rows=None):
        if len(takes) == n_takes:
            refusals.append(columns)
            raise ColumnsTooLarge
        takes.append(columns)
        return take_columns(columns, rows)

    matrix.take_columns = limited
    matrix.meeting = object()  # as on a cluster, so that a subset of rows multiplies without taking columns
    return matrix


@pytest.mark.parametrize("seed", range(36))
def test_every_option_before_and_after_the_columns_go(seed):
    rng = np.random.default_rng([13, seed])
    n_classes, refusals = 2 + (seed % 3 == 2), []
    X, y = random_data(rng, 200, 500, n_classes, density=rng.choice([0.3, 1.0]))
    X[:, 10], X[:, 11], X[:, 12] = 3.0, X[:, 13], X[:, 12] + 64
    X = X.astype(np.float32).astype(float)
    options = random_options(rng, *X.shape, n_classes)
    if seed % 2:
        options.pop("l1_ratio", None)  # a ridge would take every column at once
    matrix = with_room_for(seed % 2, STORAGES[rng.choice(["F", "csc"])](X), refusals)
    for model in l1logreg.fit_path(matrix, y, n_alphas=3, tol=1e-11, **options):
        assert_optimal(model, X, y, **options)
    assert len(refusals) == 1
