import io

import numpy as np
import pandas as pd
import pytest

import l1logreg
from l1logreg import FormatError, fit_svm, load_model
from l1logreg.io import svm_file
from svm.problems import noisy

BY_HAND = """SVM-light Version V6.02
0 # kernel
3 # d
1 # g
1 # s
1 # r
empty# u
4 # width
9 # rows
3 # vectors and one
0.5 # threshold
2 1:1 3:0.25 #
-0.5 2:4 3:1 # a document's name
"""


def loaded(text):
    return load_model(io.BytesIO(text.encode()))


@pytest.fixture
def saved(tmp_path):
    X, y = noisy(40, 3)
    frame = pd.DataFrame(X, columns=["a\tb # c", "line\nend", "é " * 600])
    model = fit_svm(frame, np.where(y > 0, "yes\n%", "no #"))
    model.save(tmp_path / "model")
    return model, tmp_path / "model"


def test_round_trip(saved):
    model, path = saved
    again = load_model(path)
    for name in ["intercept", "feature_names", "C", "objective", "gap", "converged", "n_iter", "n_rows"]:
        assert getattr(again, name) == getattr(model, name)
    assert (again.coef.tolist(), again.classes.tolist()) == (model.coef.tolist(), model.classes.tolist())


def test_layout(saved):
    model, path = saved
    lines = path.read_text().splitlines()
    values = [line.partition("#")[0] for line in lines]
    assert lines[0] == "SVM-light Version V6.02"
    assert values[1:11] == ["0 ", "3 ", "1 ", "1 ", "1 ", "empty", "3 ", "40 ", "2 ", f"{model.threshold!r} "]
    assert lines[11:] == ["1 1:{} 2:{} 3:{} #".format(*model.coef.tolist())]


def test_no_weights_and_many(tmp_path, monkeypatch):
    monkeypatch.setattr(svm_file, "_WEIGHTS_IN_A_LINE", 2)
    X, y = noisy(40, 5)
    for model in (fit_svm(0 * X, y), fit_svm(X, y)):
        model.save(tmp_path / "model.gz")
        assert load_model(tmp_path / "model.gz").coef.tolist() == model.coef.tolist()


@pytest.mark.parametrize(
    "text",
    [BY_HAND, BY_HAND.rstrip(), "\ufeff" + BY_HAND.replace("\n", "\r\n\r\n"), BY_HAND.replace("empty", "")],
)
def test_support_vectors_add_up(text):
    model = loaded(text)
    assert (model.coef.tolist(), model.intercept, model.classes.tolist()) == ([2, -2, 0, 0], -0.5, [-1, 1])
    assert model.support.tolist() == [0, 1]


def test_svmlights_own_model(reference_folder, example1):
    samples = reference_folder / "samples" / "svmlight"
    model = load_model(samples / "example1.model.xz")
    X, _ = l1logreg.read_svmlight(example1 / "test.dat", model.n_features)
    np.testing.assert_allclose(
        model.decision_function(X), np.loadtxt(samples / "example1.predictions"), atol=1e-6
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0 # kernel", "2 # kernel", "line 2: .*radial basis"),
        ("0.5 #", "0,5 #", "line 11: the threshold must be a finite number"),
        ("0.5 #", "nan #", "line 11"),
        ("4 # width", "2 #", "feature 3, beyond the highest, 2"),
        ("4 # width", "99999999999 #", "line 8: .*must be from 0 to"),
        ("3 # vectors", "2000000000 #", "promises 1999999999 support vectors, but the file has 2"),
        ("2:4", "2:4x", "line 13"),
        ("2 1:1", "1e300 1:1e300", "too large"),
    ],
)
def test_damage_is_named(old, new, message):
    with pytest.raises(FormatError, match=message):
        loaded(BY_HAND.replace(old, new))


def test_every_truncation_is_refused(tmp_path):
    fit_svm(*noisy(20, 3)).save(tmp_path / "model")
    text = (tmp_path / "model").read_text()
    for length in range(len(text) - 1):
        with pytest.raises(FormatError):
            loaded(text[:length])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("version: 1", "version: 2", "version 2"), ('"svm"', '"tree"', "'tree'"), ("l1logreg C:", "C:", "'C'")],
)
def test_unknown_metadata(saved, old, new, message):
    with pytest.raises(FormatError, match=message):
        loaded(saved[1].read_text().replace(old, new))
