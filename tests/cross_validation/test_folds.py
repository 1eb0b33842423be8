import numpy as np
import pytest
from sklearn.model_selection import GroupKFold

from l1logreg.folds import make_folds
from l1logreg.labels import training_labels

Y = np.repeat([0, 1, 2], [53, 21, 7])


def folds(cv, y=Y, groups=None, seed=0, weights=None):
    labels = training_labels(y, len(y), weights)
    return make_folds(cv, np.zeros((len(y), 1)), labels, groups=groups, seed=seed, loss="logloss")


def held_out(*arguments, **options):
    return [fold.test.indices.tolist() for fold in folds(*arguments, **options)]


def test_folds_are_a_stratified_partition():
    made = folds(5)
    counts = np.array([np.bincount(Y[fold.test.indices]) for fold in made])
    assert np.ptp(counts, axis=0).max() == np.ptp(counts.sum(axis=1)) == 1
    assert sorted(np.concatenate([fold.test.indices for fold in made])) == list(range(81))
    for train, test in made:
        assert sorted([*train.indices, *test.indices]) == list(range(81))


def test_the_seed_decides_the_shuffle():
    assert held_out(5) == held_out(5) != held_out(5, seed=1)


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_groups_stay_together(cv):
    groups = np.array([f"patient {row % 11}" for row in range(81)])
    for train, test in folds(cv, groups=groups):
        assert not set(groups[train.indices]) & set(groups[test.indices])


def test_groups_are_stratified():
    groups = np.arange(120) // 4
    y = groups < 5
    assert [(y[rows].sum(), len(rows)) for rows in held_out(5, y, groups)] == [(4, 24)] * 5


def test_as_many_folds_as_groups_holds_out_each_group():
    assert sorted(held_out(3, groups=np.arange(81) % 3)) == [list(range(k, 81, 3)) for k in range(3)]


def test_masks_and_generators():
    even = np.arange(81) % 2 == 0
    assert held_out((~mask, mask) for mask in (even, ~even)) == [list(range(k, 81, 2)) for k in range(2)]


@pytest.mark.parametrize(
    ("cv", "options", "message"),
    [
        (1, {}, r"from 2 to the number of rows \(81\)"),
        (82, {}, "from 2 to the number of rows"),
        (3, {"groups": np.arange(81) % 2}, r"number of groups \(2\)"),
        (3, {"groups": Y}, "leaves no row of class"),
        (3, {"groups": [1, 2]}, "groups has length 2"),
        (3, {"seed": -1}, "seed must be"),
        (2.5, {}, "cv must be a number of folds"),
        ("5", {}, "cv must be a number of folds"),
        ([], {}, "no splits"),
        (np.arange(81) % 3, {}, "must be a pair"),
        ([(range(81), [81])], {}, "held-out rows of fold 0 include 81"),
        ([([-1], [0])], {}, "training rows of fold 0 include -1"),
        ([(range(81), [])], {}, "are empty"),
        ([(range(81), [0.5])], {}, "list of integers"),
        ([(range(81), [True])], {}, "mask of length 81"),
        ([(range(81), [0])], {"weights": np.arange(81)}, "all have weight 0"),
        ([(range(60), [80])], {}, "fold 0 leaves no row of class 2"),
        ([(range(81), [0])], {"groups": Y}, "one or the other"),
    ],
)
def test_bad_folds(cv, options, message):
    with pytest.raises(ValueError, match=message):
        folds(cv, **options)
