from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose

from l1logreg._builds import available_builds
from l1logreg.nca import neighbours
from l1logreg.nca.options import Options
from l1logreg.nca.problem import Problem
from nca import plain_nca

MODULE = "l1logreg.nca._pairs"


@pytest.fixture(autouse=True, params=available_builds(MODULE))
def build(request, monkeypatch):
    name = MODULE if request.param == "baseline" else f"{MODULE}_{request.param}"
    monkeypatch.setattr(neighbours, "kernels", import_module(name))


def random_case(m, n, density, size):
    random = np.random.default_rng([m, n])
    X = random.normal(size=(m, n)) * (random.random((m, n)) < density)
    factors = size * random.random(n) * (np.arange(n) % 5 != 4)
    return X, np.arange(m) % min(m, 3), factors, random.random(m)


CASES = [
    (2, 1, 1, 1),
    (33, 5, 1, 1),
    (257, 11, 1, 1),
    (500, 23, 1, 1),  # enough work for three threads
    (257, 11, 1, 200),  # some rows' affinities all underflow, and some rows' do not
    (70, 2000, 1, 1),  # every row's do
    (230, 50, 0.1, 1),
    (230, 50, 0.1, 400),
    (530, 12, 0.2, 1),
]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("n_threads, kept_bytes", [(1, 2**26), (3, 50_000), (2, 0)])
def test_sums_match_plain_numpy(case, n_threads, kept_bytes, monkeypatch):
    monkeypatch.setattr(neighbours, "KEPT_BYTES", kept_bytes)
    X, y, factors, weights = random_case(*case)
    pairs = neighbours.Neighbours(X, np.ones(len(factors)), y, n_threads)
    sample = np.random.default_rng(0).integers(len(y), size=41)
    for rows, counts in (None, 1), (sample, np.bincount(sample, minlength=len(y))):
        total, slopes = plain_nca.agreement(X, y, factors, weights * counts)
        for is_wanted in np.ones(len(factors), bool), factors > 0:
            found = pairs.agreement(factors, weights, is_wanted, rows)
            assert_allclose(found[0], total, atol=1e-10)
            assert_allclose(found[1], slopes * is_wanted, atol=1e-10)


@pytest.mark.parametrize("case", CASES)
def test_log_probabilities_match_plain_numpy(case):
    X, y, factors, _ = random_case(*case)
    new = 3 * random_case(45, *case[1:])[0]
    found = neighbours.Neighbours(X, np.ones(len(factors)), y, 2).log_probabilities(new, factors)
    assert_allclose(found, plain_nca.log_probabilities(new, X, y, factors), rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("density", [1, 0.05])
def test_objective_matches_its_definition_and_gradient_finite_differences(density):
    X, y = plain_nca.three_classes(n=12, density=density)
    random = np.random.default_rng(1)
    w, weights = 0.5 + random.random(12), random.random(len(y))
    problem = Problem(X, y, Options(scaling=None, length_scale=0.7, sample_weight=weights, initial_weights=w))

    def evaluate(factors):
        return problem.evaluate(factors, problem.costs(0.01), np.ones(12, bool))

    objective, gradient = evaluate(problem.start)
    assert_allclose(objective, plain_nca.objective(X, y, w, 0.01, weights, 0.7), rtol=1e-13)
    steps = 1e-5 * np.eye(12)
    differences = [evaluate(problem.start + step)[0] - evaluate(problem.start - step)[0] for step in steps]
    assert_allclose(gradient, np.array(differences) / 2e-5, atol=1e-9)


def test_value_at_zero():
    problem = Problem(*plain_nca.crossed_classes(0), Options())
    objective, _ = problem.evaluate(np.zeros(102), problem.costs(1), np.zeros(102, bool))
    assert_allclose([objective, problem.null_objective()], -99 / 199, rtol=1e-14)
