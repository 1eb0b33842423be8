import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from l1logreg import ConvergenceWarning, cross_validate_nca, fit_nca
from l1logreg.nca.descent import Aim, Solver
from l1logreg.nca.fitting import new_solver
from l1logreg.nca.options import Options
from l1logreg.nca.problem import Problem
from nca.plain_nca import crossed_classes, three_classes


@pytest.mark.filterwarnings("ignore:the best alpha")
@pytest.mark.parametrize("loss", ["quadratic", "classiferror", "logloss", "auc"])
def test_losses_are_those_of_separate_fits(loss):
    X, y = three_classes()
    weights = np.arange(len(y)) % 4
    masks = [np.arange(len(y)) % 5 < 2, np.arange(len(y)) % 5 > 2]
    splits = [(~test, test) for test in masks]
    search = cross_validate_nca(sp.csr_array(X), y, [0.01, 0.03], splits, loss, sample_weight=weights)
    assert search.alphas.tolist() == [0.03, 0.01]
    for (train, test), losses in zip(splits, search.fold_losses, strict=True):
        models = [fit_nca(X[train], y[train], alpha, sample_weight=weights[train]) for alpha in search.alphas]
        expected = [model.loss(X[test], y[test], loss, sample_weight=weights[test]) for model in models]
        assert_allclose(losses, expected, atol=1e-4)
    final = fit_nca(X, y, search.alpha, sample_weight=weights)
    assert_array_equal(search.model.feature_weights, final.feature_weights)


@pytest.mark.filterwarnings("ignore:the best alpha")
def test_the_worked_example_selects_its_two_features():
    grid = np.linspace(0, 2, 20) / 200
    searches = [cross_validate_nca(*crossed_classes(seed), grid, n_threads=1) for seed in range(20)]
    assert sum(search.model.support.tolist() == [0, 1] for search in searches) >= 13
    assert 0.002 < np.median([search.alpha_min for search in searches]) < 0.005


def test_the_default_grid_surrounds_the_default_alpha():
    search = cross_validate_nca(*crossed_classes(0, n_noise=30))
    assert_allclose(search.alphas[[0, -1]], [32 / 200, 1 / 800])
    assert search.model.support.tolist()[:2] == [0, 1] and search.n_selected[0] == 0


@pytest.mark.filterwarnings("ignore:the best alpha")
@pytest.mark.parametrize(
    "grid, visits",
    [
        ([8, 2, 0.9, 0.5, 0.01, 0], [(0.9, None), (2, 0.9), (8, 2), (0.5, 0.9), (0.01, None), (0, None)]),
        ([4, 2, 0], [(2, None), (4, 2), (0, None)]),
        ([0], [(0, None)]),
    ],
)
def test_a_fold_goes_outwards_from_the_default_alpha(grid, visits, monkeypatch):
    solve, found, seen = Solver.solve, {}, []

    def recording(solver, alpha, start=None, *aim):
        point = solve(solver, alpha, start, *aim)
        origins = [at for at, factors in found.items() if factors is start]
        seen.append((round(alpha * 60, 9), *(origins or [None])))
        found[seen[-1][0]] = point.factors
        return point

    monkeypatch.setattr(Solver, "solve", recording)
    cross_validate_nca(*three_classes(), np.array(grid) / 60, [(np.arange(60), np.arange(60, 90))])
    assert seen[:-1] == visits


def test_a_fit_for_scoring_ends_early_but_near_the_minimum():
    problem = Problem(*crossed_classes(0), Options())
    start = new_solver(problem).solve(1 / 400).factors
    exact, early = new_solver(problem), new_solver(problem)
    minimum, point = exact.solve(1 / 800, start), early.solve(1 / 800, start, Aim.SCORE)
    assert point.converged and len(early.history) < len(exact.history)
    assert point.objective == pytest.approx(minimum.objective, abs=1e-3)


@pytest.mark.parametrize("alphas, edge", [([0.004, 0.02], "smallest"), ([1e-5, 0.003], "largest")])
def test_a_best_alpha_at_the_edge_warns(alphas, edge):
    with pytest.warns(UserWarning, match=f"is the {edge} of the grid") as caught:
        cross_validate_nca(*crossed_classes(0), alphas)
    assert caught[0].filename == __file__


def test_nothing_lies_beyond_an_alpha_that_selects_nothing():
    X, y = crossed_classes(0, n_noise=20)
    assert cross_validate_nca(X[:, 2:], y, [1e-4, 1]).alpha == 1


def test_fits_that_stop_early_give_one_warning():
    with pytest.warns(ConvergenceWarning, match="nor did 5 more") as caught:
        cross_validate_nca(*three_classes(), [0.01], max_iter=1)
    assert len(caught) == 1


@pytest.mark.parametrize(
    "change, message",
    [
        ({"alphas": []}, "one or more numbers"),
        ({"alphas": [-1]}, "must not be negative"),
        ({"loss": "hinge"}, "loss must be one of"),
        ({"cv": 1}, "cv must be from 2"),
        ({"y": [0] + [1] * 89}, "class 0 has only 1 row"),
    ],
)
def test_bad_input(change, message):
    X, y = three_classes()
    with pytest.raises(ValueError, match=message):
        cross_validate_nca(**{"X": X, "y": y} | change)


def test_madelon(reference_folder):
    data = np.load(reference_folder / "data" / "madelon.npz")
    X, y = data["X"], data["y"]
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [2000])
    search = cross_validate_nca(X[train], y[train], np.array([1, 2.5, 8]) / 2000, cv=2, n_threads=1)
    assert search.model.loss(X[test], y[test]) <= 0.13
