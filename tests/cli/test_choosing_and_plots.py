"""`l1logreg train` without an alpha, and --plot."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import l1logreg
from l1logreg.cli import plotting

rng = np.random.default_rng(0)
X = rng.normal(size=(80, 30))
Y = (3 * X[:, 26] + rng.logistic(size=80) > 0).astype(int)


@pytest.fixture(autouse=True)
def files(small_example):
    l1logreg.write_svmlight("data", X, Y)


def texts_in(svg):
    return re.findall(r"<!-- (.*) -->", Path(svg).read_text())


@pytest.mark.parametrize(
    "flags, keywords",
    {
        "": {},
        "--cv 3 --loss auc --rule 1se --seed 7 -s": {
            "cv": 3,
            "loss": "auc",
            "rule": "1se",
            "seed": 7,
            "standardize": True,
        },
    }.items(),
)
def test_train_without_alpha_cross_validates(shell, flags, keywords):
    out, err = shell(f"l1logreg train data model --json {flags}")
    expected, model = l1logreg.cross_validate(X, Y, **keywords), l1logreg.load_model("model")
    assert model.alpha == pytest.approx(expected.alpha)
    assert_allclose(model.coef, expected.model.coef, atol=1e-3)
    assert_allclose(json.loads(out)["cross_validation"]["losses"], expected.losses, atol=1e-2)
    assert f"cross-validation chose lambda {model.alpha:.7g}" in err


def test_logs(shell):
    assert shell("l1logreg train data model -q") == ("", "")
    assert "std. error" in shell("l1logreg train data model -v").err


def test_pictures_number_features_as_the_file_does(shell):
    shell("l1logreg train data model --rule 1se --plot chosen.svg")
    assert {"27", "held-out log loss"} <= set(texts_in("chosen.svg"))
    shell("l1logreg path data path --n-alphas 3 --alpha-min-ratio 0.5 --plot path.svg")
    assert "27" in texts_in("path.svg")
    l1logreg.write_svmlight("from_zero", X, Y, zero_based=True)
    shell("l1logreg train from_zero model --zero-based -r -a 0.5 --plot given.svg")
    assert {"26", "duality gap"} <= set(texts_in("given.svg"))


@pytest.mark.parametrize("name, start", [("c.PNG", b"\x89PNG"), ("c.pdf", b"%PDF")])
def test_predict_draws(shell, name, start):
    shell("l1logreg train data model -a 0.05")
    shell(f"l1logreg predict model data predictions --plot {name}")
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    "line, status, cause",
    [
        ("train data new -a 1 --rule 1se", 2, "--rule is for choosing alpha"),
        ("train data new -r", 2, "--relative needs --alpha"),
        ("train data new --cv 1", 1, "cv must be from 2"),
        ("train data new --plot picture", 2, "ends in .png"),
        ("train data new.png --plot new.png", 2, "named twice"),
        ("path data new --plot missing/p.png", 1, "No such file"),
        ("predict model X new --plot p.png", 2, "needs the examples' labels"),
        ("predict path train.svm new --plot p.png", 2, "not a path"),
    ],
)
def test_mistakes(shell, refused, line, status, cause):
    shell("l1logreg train train.svm model -a 0.1")
    shell("l1logreg path train.svm path --n-alphas 2")
    refused(f"l1logreg {line}", status, cause)


def test_plot_without_matplotlib_is_refused_before_the_fit(refused, monkeypatch):
    monkeypatch.setattr(plotting, "find_spec", lambda name: None)
    refused("l1logreg train data model --plot p.png", 2, "l1logreg[plot]")
