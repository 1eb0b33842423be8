import io
import re

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import l1logreg
from l1logreg import plot
from l1logreg.matrix import Coefficients
from l1logreg.sklearn import L1LogisticRegression

rng = np.random.default_rng(0)
NAMES = ["$x^$", "_hidden", r"50% \oops", "two\nlines"]
X = pd.DataFrame(rng.normal(size=(200, 4)), columns=NAMES)
SCORES = X.to_numpy() @ [4, -3, 2, 1] + rng.logistic(size=200)
Y = np.where(SCORES > 0, "$a_$", "$b^$")


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


def drawn_texts(ax):
    """Render the picture, which fails on text that is read as broken mathtext."""
    stream = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(stream, format="svg")
    return re.findall(r">([^<>]+)</text>", stream.getvalue())


def test_coefficient_path(ax):
    path = l1logreg.fit_path(X, Y, n_alphas=10)
    assert plot.coefficient_path(path, ax, n_named=3) is ax
    curves = [line.get_xydata() for line in ax.lines[1:]] + ax.collections[0].get_segments()
    assert_array_equal([curve[:, 1] for curve in curves], path.coefs.toarray().T)
    assert_array_equal(curves[0][:, 0], path.alphas)
    assert [text for text in drawn_texts(ax) if text in NAMES] == NAMES[:3]


@pytest.mark.parametrize("alphas", [[0.1], [10, 5], [0.1, 0.0001, 0], [0.1, 0.05, 0], [0]])
def test_odd_grids(ax, alphas):
    plot.coefficient_path(l1logreg.fit_path(X, Y, alphas), ax)
    assert "features selected" in drawn_texts(ax)
    assert ax.get_xlim()[0] <= min(alphas) and max(alphas) <= ax.get_xlim()[1]


def test_cross_validation(ax):
    result = l1logreg.cross_validate(X, Y, rule="1se", n_alphas=10)
    assert plot.cross_validation(result, ax) is ax
    points, _, (bars,) = ax.containers[0]
    assert_array_equal(points.get_xydata().T, [result.alphas, result.losses])
    assert_allclose([np.ptp(bar[:, 1]) for bar in bars.get_segments()], 2 * result.standard_errors)
    assert f"1se: alpha = {result.alpha:.3g} (chosen)" in drawn_texts(ax)


def test_feature_weights_of_an_estimator(ax):
    estimator = L1LogisticRegression().fit(X, Y)
    assert plot.feature_weights(estimator, ax) is ax
    assert_allclose([bar.get_width() for bar in ax.patches], estimator.coef_[0])
    assert [label.get_text() for label in ax.get_yticklabels()] == [*NAMES[:3], r"'two\nlines'"]
    assert NAMES[0] in drawn_texts(ax)


def test_many_classes_name_feature_and_class(ax):
    model = l1logreg.fit(X, np.digitize(SCORES, [-2, 2]), 0.01)
    plot.feature_weights(model, ax, n_named=1, feature_names=pd.Series(list("abcd"), index=[9, 8, 7, 6]))
    row, feature = np.unravel_index(np.abs(model.coef).argmax(), model.coef.shape)
    assert f"{'abcd'[feature]} (class {row})" in drawn_texts(ax)


def test_a_million_nonzero_weights_make_a_small_picture(ax):
    coef = rng.normal(size=10**6)
    coef[[123_456, 999_999]] = 9, -8
    parts = {"coefficients": Coefficients.from_dense(coef), "intercept": 0.0, "classes": np.arange(2)}
    plot.feature_weights(l1logreg.LogisticModel(**parts), ax, by_index=True)
    tips = np.vstack([line.get_xydata() for line in ax.lines]).tolist()
    assert [123_456, 9] in tips and [999_999, -8] in tips and len(tips) < 3000
    path = l1logreg.LogisticPath(tuple(l1logreg.LogisticModel(alpha=alpha, **parts) for alpha in (2.0, 1.0)))
    texts = drawn_texts(plot.coefficient_path(path, Figure().subplots()))
    assert {"123456", "coefficient (the 1,000 largest of 1,000,000)"} <= set(texts)


@pytest.mark.parametrize("by_index", [False, True])
def test_null_model(ax, by_index):
    plot.feature_weights(l1logreg.fit(X, Y, 10), ax, by_index=by_index)
    assert "0 of 4 features selected" in drawn_texts(ax)


def test_confusion(ax):
    assert plot.confusion(l1logreg.evaluate(["$a_$"] * 3 + ["b"], ["$a_$", "b", "b", "b"]), ax) is ax
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "1", (1, 0): "2", (0, 1): "0", (1, 1): "1"}  # by (predicted, actual)
    assert drawn_texts(ax).count("$a_$") == 2


@pytest.mark.parametrize("fit", [l1logreg.fit, l1logreg.fit_svm])
def test_convergence(ax, fit):
    model = fit(X, Y, 0.01)
    assert plot.convergence(model, ax) is ax
    assert_allclose(
        ax.lines[0].get_xydata(), [(step.iteration, step.gap) for step in model.history], atol=1e-12
    )
    assert "duality gap" in drawn_texts(ax)


def test_nca():
    result = l1logreg.cross_validate_nca(X, np.digitize(SCORES, [-2, 2]), [0, 0.005, 10], cv=3)
    curve, bars, steps = Figure().subplots(3)
    assert "held-out quadratic loss" in drawn_texts(plot.cross_validation(result, curve))
    assert "largest violation" in drawn_texts(plot.convergence(result.model, steps))
    weights = result.model.feature_weights
    plot.feature_weights(result.model, bars, n_named=2)
    assert_array_equal([bar.get_width() for bar in bars.patches], np.sort(weights)[:-3:-1])
    assert bars.get_yticklabels()[0].get_text() == NAMES[weights.argmax()]


def test_a_new_figure_by_default():
    pyplot.switch_backend("agg")
    first, second = (plot.convergence(l1logreg.fit(X, Y, 10), against="seconds") for _ in range(2))
    assert first.figure is not second.figure
    pyplot.close("all")


def test_mistakes(ax, tmp_path):
    model = l1logreg.fit(X, Y, 0.01)
    with pytest.raises(TypeError, match="needs the result of fit_path, not a LogisticModel"):
        plot.coefficient_path(model, ax)
    with pytest.raises(ValueError, match="4 features, but 2 names"):
        plot.feature_weights(model, ax, feature_names=["a", "b"])
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="no history"):
        plot.convergence(l1logreg.load_model(tmp_path / "model"), ax)
