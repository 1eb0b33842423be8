"""`l1logreg train` and `l1logreg path` give what the library gives."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import l1logreg

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 5)) * [1, 2, 3, 1, 1]
SCORES = X @ [1, -1, 0.3, 0, 0] + rng.normal(size=60)
Y = (SCORES > 0.5).astype(int)
WEIGHTS = rng.random(60)


@pytest.fixture(autouse=True)
def files(small_example):
    for name, matrix in {"X": X, "y": Y, "w": WEIGHTS, "f": [0, 1, 9, 1, 1]}.items():
        l1logreg.write_matrix_market(name, matrix)


@pytest.mark.parametrize(
    "flags, keywords",
    {
        "": {},
        "-r -s": {"relative": True, "standardize": True},
        "--no-intercept --l1-ratio 0.5": {"fit_intercept": False, "l1_ratio": 0.5},
        "--class-weight balanced": {"class_weight": "balanced"},
        "--class-weight 1=5,0=1": {"class_weight": {1: 5}},
        "--weights w --offsets w": {"sample_weight": WEIGHTS, "offset": WEIGHTS},
        "--penalty-factors f": {"penalty_factor": [0, 1, 9, 1, 1]},
        "--lower 0": {"bounds": (0, np.inf)},
        "--lower -0.5 --upper 0.2": {"bounds": (-0.5, 0.2)},
        "--solver interior-point --tol 1e-3": {"solver": "interior-point", "tol": 1e-3},
        "--tol 0 --atol 0.01 --threads 1": {"tol": 0, "atol": 0.01, "n_threads": 1},
    }.items(),
)
def test_options_pass_through(shell, flags, keywords):
    shell(f"l1logreg train X model --labels y --alpha 0.02 {flags}")
    expected, model = l1logreg.fit(np.asfortranarray(X), Y, 0.02, **keywords), l1logreg.load_model("model")
    assert_array_equal([model.intercept, *model.coef], [expected.intercept, *expected.coef])


def test_svmlight_costs_are_weights(shell):
    l1logreg.write_svmlight("data.gz", X, Y, sample_weight=WEIGHTS, zero_based=True)
    out, err = shell(
        "l1logreg train data.gz model --lambda 0.02 --tol 1e-12 --zero-based --n-features 6 --json"
    )
    expected = l1logreg.fit(X, Y, 0.02, sample_weight=WEIGHTS, tol=1e-12)
    assert_allclose(l1logreg.load_model("model").coef, [*expected.coef, 0], atol=1e-5)
    report = json.loads(out)
    assert report["objective"] == pytest.approx(expected.objective) and report["converged"] is True
    assert (report["rows"], report["features"], report["classes"]) == (60, 6, [0, 1])
    assert err.count("\n") == 1 and "\r" not in err


def test_warm_start(shell):
    line = "--labels y -a 0.02 --json"
    cold = json.loads(shell(f"l1logreg train X first {line}").out)
    warm = json.loads(shell(f"l1logreg train X second {line} --warm-start first").out)
    assert warm["n_iter"] < cold["n_iter"]


def test_three_classes(shell):
    y = np.digitize(SCORES, [-1, 1])
    l1logreg.write_svmlight("data", X, y)
    shell("l1logreg train data model -a 0.02 --tol 1e-10")
    expected = l1logreg.fit(X, y, 0.02, tol=1e-10).predict_proba(X)
    assert_allclose(np.loadtxt(shell("l1logreg predict -p model data").out.splitlines()), expected, atol=1e-4)
    shell("l1logreg path data path --alphas 0.02,0.1 --tol 1e-10")
    found = np.loadtxt(shell("l1logreg predict -p path data").out.splitlines())
    assert_allclose(found[:, 3:], expected, atol=1e-4)


def test_path(shell):
    out, _ = shell("l1logreg path X path --labels y --n-alphas 5 --alpha-min-ratio 0.1 --json")
    expected = l1logreg.fit_path(X, Y, n_alphas=5, alpha_min_ratio=0.1)
    assert_allclose(
        [point["objective"] for point in json.loads(out)["points"]], [m.objective for m in expected], 1e-6
    )
    assert_allclose(l1logreg.read_matrix_market("path_lambda").ravel(), expected.alphas)
    assert_allclose(l1logreg.load_model("path").alphas, expected.alphas)
    assert "objective" in shell("l1logreg path X path --labels y --max-features 2").err
    assert len(l1logreg.load_model("path")) == len(l1logreg.fit_path(X, Y, max_features=2)) < 100


def test_a_path_on_standard_output_has_no_file_beside_it(shell):
    assert shell("l1logreg path train.svm - --n-alphas 2 -q").out.startswith("%%MatrixMarket")
    assert not Path("-_lambda").exists()


@pytest.mark.parametrize(
    "line, status, cause",
    [
        ("", 2, "choose one of train"),
        ("learn", 2, "'learn' is not a command"),
        ("train X model -a 1", 2, "--labels must name"),
        ("train X - -a 1 --labels y --json", 2, "needs a name"),
        ("train X model -a 1 --labels y --zero-based", 2, "for SVMlight files"),
        ("train X y -a 1 --labels y", 2, "destroy"),
        ("train X model -a 1 --labels y --class-weight 5", 2, "pairs such as"),
        ("train X model -a 1 --labels y --class-weight 7=2", 1, "class_weight names 7"),
        ("train X model -a 1 --labels y --weights f", 1, "f has 5 values, but X is 60 x 5"),
        ("train train.svm model -a 1 --labels b", 1, "an SVMlight file has its own"),
        ("train bad.svm model -a 1", 1, "bad.svm, line 2: '1,5' in '1:1,5' has a decimal comma"),
        ("train wide.svm model -a 1", 1, "2147483647 features needs"),
        ("path train.svm model --alphas 1 --n-alphas 2", 2, "--alphas replaces"),
    ],
)
def test_mistakes(refused, monkeypatch, line, status, cause):
    Path("bad.svm").write_text("1 1:1\n-1 1:1,5\n")
    Path("wide.svm").write_text("1 1:1\n-1 2147483647:1\n")
    if "wide" in line:
        monkeypatch.setattr("os.sysconf", lambda name: 2**17)  # 17 GB, on any machine
    refused(f"l1logreg {line}", status, cause)
