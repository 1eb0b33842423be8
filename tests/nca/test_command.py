import json

import numpy as np
import pytest
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal

import l1logreg
from l1logreg.cli.main import main
from nca.plain_nca import crossed_classes

X, Y = crossed_classes(0, n_noise=10)


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    l1logreg.write_svmlight("data", X, Y)
    for name, values in {"X": X, "y": Y, "weights": 2 + Y, "start": np.full(12, 2)}.items():
        l1logreg.write_matrix_market(name, values)

    def run(line, status=0):
        actual, printed = main(line.split()), capsys.readouterr()
        assert actual == status, printed.err
        return printed

    return run


def test_fit_and_predict(shell):
    out, err = shell("nca data model")
    assert [line.split()[0] for line in out.splitlines()] == ["feature", "1", "2"]
    assert "lambda 0.005, 2 selected" in err
    model = l1logreg.fit_nca(X, Y)
    assert "accuracy" in shell("predict model data labels").out
    assert_array_equal(np.loadtxt("labels"), model.predict(X))
    shell("predict model X probabilities -p")
    assert_allclose(np.loadtxt("probabilities"), model.predict_proba(X)[:, 1])


def test_every_option_reaches_the_fit(shell):
    out, err = shell(
        "nca X model --labels y --weights weights --initial-weights start -a 0.002 --length-scale 3 "
        "--scaling none --solver sgd --seed 4 --threads 1 --json -v"
    )
    options = {"length_scale": 3, "scaling": None, "solver": "sgd", "seed": 4, "n_threads": 1}
    model = l1logreg.fit_nca(X, Y, 0.002, sample_weight=2 + Y, initial_weights=2, **options)
    assert_array_equal(l1logreg.load_model("model").feature_weights, model.feature_weights)
    assert sorted(each["feature"] - 1 for each in json.loads(out)["selected"]) == model.support.tolist()
    assert err.startswith("iteration")


def test_cross_validation(shell):
    out, err = shell("nca data model --cv 3 -a 0.003 -a 0.1 --rule min --loss logloss --json")
    assert json.loads(out)["cross_validation"]["alphas"] == [0.1, 0.003]
    assert json.loads(out)["cross_validation"]["loss"] == "logloss"
    assert "one of 2 by 3 folds" in err and "warning: the best alpha, 0.003, is the smallest" in err


@pytest.mark.parametrize("more", ["", "--cv 2", "--alpha 9"])
def test_plot(shell, more):
    shell(f"nca data model --plot picture.png {more}")
    assert imread("picture.png").std() > 0.02


def test_quiet(shell):
    assert shell("nca data model -q -v") == ("", "")


@pytest.mark.parametrize(
    "line, status, message",
    [
        ("nca X model", 2, "--labels must name"),
        ("nca data data", 2, "named twice"),
        ("nca data model -a 1 -a 2", 2, "need --cv"),
        ("nca data model --length-scale 0", 2, "a number above 0"),
        ("nca data model --initial-weights y", 1, "y has 200 values"),
        ("nca data model --max-iter 1", 3, "did not converge"),
    ],
)
def test_failures(shell, line, status, message):
    assert message in shell(line, status).err


def test_offsets_are_refused(shell):
    shell("nca data model")
    assert "offset" in shell("predict model data --offsets weights", 1).err
