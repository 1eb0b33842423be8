import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from l1logreg import LogisticModel, LogisticPath, write_matrix_market
from l1logreg.matrix import Coefficients


def model_of(classes, coef=(1, 0, 0, -1), intercept=-0.5, **fields):
    coefficients = Coefficients.from_dense(coef)
    return LogisticModel(coefficients=coefficients, intercept=intercept, classes=np.array(classes), **fields)


@pytest.fixture(autouse=True)
def files(small_example):
    model_of([-1, 1]).save("model")
    Path("test.svm").write_text("1 1:2\n1 4:1\n-1 1:1 9:100\n-1\n-1 2:1\n")


def test_labels_probabilities_and_decision_values(shell):
    scores = np.array([1.5, -1.5, 0.5, -0.5, -0.5])
    assert shell("l1logreg predict model test.svm -q") == ("1\n-1\n1\n-1\n-1\n", "")
    assert_allclose(np.loadtxt(shell("l1logreg predict model test.svm -d").out.split()), scores)
    assert_allclose(np.loadtxt(shell("l1logreg predict model test.svm -p").out.split()), expit(scores))
    assert shell("l1logreg predict model Xt -d --offsets bt") == ("3.5\n-7.5\n", "")


def test_a_narrower_file(shell):
    assert shell("l1logreg predict model - -dq", stdin=b"1 1:3\n").out == "2.5\n"


def test_the_report(shell):
    out, err = shell("l1logreg predict model test.svm result")
    assert "60.00%" in out and not err and Path("result").read_text() == "1\n-1\n1\n-1\n-1\n"
    assert shell("l1logreg predict model test.svm").err == out
    assert json.loads(shell("l1logreg predict model test.svm --json").out) == {
        "rows": 5,
        "classes": [-1, 1],
        "confusion": [[2, 1], [1, 1]],
        "accuracy": 0.6,
        "precision": 0.5,
        "recall": 0.5,
        "f1": 0.5,
    }
    assert json.loads(shell("l1logreg predict model X --labels b --json").out)["accuracy"] == 1


def test_placeholder_targets(shell):
    assert shell("l1logreg predict model -", stdin=b"0 1:3\n0 4:1\n") == ("1\n-1\n", "")
    out, err = shell("l1logreg predict model -", stdin=b"7 1:3\n")
    assert out == "1\n" and "no report" in err


def test_text_labels_keep_one_line_an_example(shell, refused):
    model_of(["100% ham", "two\nlines"]).save("model")
    assert shell("l1logreg predict model Xt").out == "'two\\nlines'\n100% ham\n"
    refused("l1logreg predict model Xt result --mm", 1, "not numbers")


def test_a_class_that_training_lacked_counts_as_wrong(shell):
    model_of([1, 2, 3], np.eye(3), np.zeros(3)).save("model")
    report = json.loads(shell("l1logreg predict model - --json", stdin=b"2 2:1\n4 3:1\n").out)
    assert (report["classes"], report["accuracy"]) == ([1, 2, 3, 4], 0.5)


def test_a_path(shell):
    LogisticPath((model_of([-1, 1], [0] * 4, alpha=0.5), model_of([-1, 1]))).save("path")
    out, err = shell("l1logreg predict path train.svm")
    assert out == "-1 1\n-1 -1\n-1 1\n" and "33.33%" in err
    points = json.loads(shell("l1logreg predict path train.svm --json").out)["points"]
    assert [(point["alpha"], point["accuracy"]) for point in points] == [(0.5, 1 / 3), (None, 1)]


@pytest.mark.parametrize(
    "arguments, status, cause",
    [
        ("model X -p -d", 2, "either"),
        ("model X model", 2, "destroy"),
        ("model b", 1, "b has 1 features, but the model has 4"),
        ("train.svm model", 1, "not a model file"),
        ("model X --labels other", 1, "other has the label 5"),
    ],
)
def test_mistakes(refused, arguments, status, cause):
    write_matrix_market("other", [5, 6, 7])
    refused(f"l1logreg predict {arguments}", status, cause)
