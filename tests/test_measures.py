import numpy as np
import pytest
from sklearn import metrics

from l1logreg import evaluate


def test_two_classes():
    counts = [400, 50, 20, 530]
    result = evaluate(np.repeat([-1, -1, 1, 1], counts), np.repeat([-1, 1, -1, 1], counts))
    assert result.confusion.tolist() == [[400, 50], [20, 530]]
    assert (result.accuracy, result.precision, result.recall) == pytest.approx((0.93, 530 / 580, 530 / 550))
    assert result.f1 == pytest.approx(1060 / 1130)
    assert "91.38%" in str(result)


def test_many_classes_take_the_mean():
    actual, predicted = np.random.default_rng(0).choice(list("abc"), (2, 100))
    result = evaluate(actual, predicted)
    expected = metrics.precision_recall_fscore_support(actual, predicted, average="macro")[:3]
    assert (result.precision, result.recall, result.f1) == pytest.approx(expected)


def test_classes_that_do_not_occur():
    result = evaluate([0, 0], [0, 0], classes=[0, 1])
    assert (result.confusion.tolist(), result.accuracy, result.precision) == ([[2, 0], [0, 0]], 1, 0)


@pytest.mark.parametrize(("predicted", "cause"), [([0], "2 labels"), (["0", "1"], "int, str")])
def test_labels_that_cannot_be_compared(predicted, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate([0, 1], predicted)
