import dataclasses
import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.special import expit, softmax
from sklearn import metrics

import l1logreg
from logistic_oracle import random_data


@pytest.fixture(scope="module")
def data():
    return random_data(np.random.default_rng(0), 150, 4)


@pytest.mark.parametrize(
    "labels",
    [
        (-1, 1),
        (1.5, 2.5),
        (False, True),
        ("ham", "spam"),
        (b"a", b"b"),
        tuple(np.array(["2020", "2021"], "M8[Y]")),
    ],
)
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical])
def test_labels_of_any_type_come_back(data, labels, container):
    X, y = data
    model, numeric = l1logreg.fit(X, container([labels[code] for code in y]), 0.01), l1logreg.fit(X, y, 0.01)
    assert model.coef.tolist() == numeric.coef.tolist()
    assert list(model.predict(X)) == [labels[code] for code in numeric.predict(X)]
    assert model.loss(X, container([labels[code] for code in y])) == numeric.loss(X, y)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_predictions_and_losses(n_classes):
    rng = np.random.default_rng(1)
    X, y = random_data(rng, 200, 6, n_classes)
    model, weights = l1logreg.fit(X, y, 0.01), rng.random(200)
    offset = rng.normal(size=200 if n_classes == 2 else (200, n_classes))
    scores = X @ model.coef.T + model.intercept
    proba = softmax(scores, axis=1) if n_classes > 2 else expit(np.column_stack([-scores, scores]))
    assert model.decision_function(X, offset=offset) == pytest.approx(scores + offset)
    assert model.predict_proba(X) == pytest.approx(proba)
    assert model.predict(X).tolist() == proba.argmax(axis=1).tolist()
    assert model.predict(X[:0]).shape == (0,)
    assert np.sum(model.intercept) == pytest.approx(0 if n_classes > 2 else model.intercept, abs=1e-12)
    ranked = proba if n_classes > 2 else proba[:, 1]
    expected = {
        "classiferror": 1 - metrics.accuracy_score(y, model.predict(X), sample_weight=weights),
        "quadratic": np.average(((proba - np.eye(n_classes)[y]) ** 2).sum(axis=1), weights=weights),
        "logloss": metrics.log_loss(y, proba, sample_weight=weights),
        "auc": metrics.roc_auc_score(y, ranked, sample_weight=weights, multi_class="ovr"),
    }
    assert {name: model.loss(X, y, name, sample_weight=weights) for name in expected} == pytest.approx(
        expected
    )


@pytest.mark.parametrize("shape", [(-1, 1), (1, -1)])
@pytest.mark.parametrize("container", [np.array, sp.csc_array])
def test_labels_as_a_class_file_holds_them(data, shape, container):
    X, y = data
    assert (
        l1logreg.fit(X, container(y.reshape(shape)), 0.01).coef.tolist()
        == l1logreg.fit(X, y, 0.01).coef.tolist()
    )


def test_a_score_of_zero_is_negative():
    assert l1logreg.fit([[-1], [1]], [0, 1], 0.05, fit_intercept=False).predict([[0]]).tolist() == [0]


def test_a_loss_refuses_unknown_labels_and_names(data):
    model = l1logreg.fit(*data, 0.01)
    with pytest.raises(ValueError, match="label 2"):
        model.loss(data[0], data[1] + 1)
    with pytest.raises(ValueError, match="'hinge'"):
        model.loss(*data, "hinge")


def test_a_data_frames_columns_must_match(data):
    frame = pd.DataFrame(data[0], columns=["age", "dose", "line\nbreak", "sex"])
    model = l1logreg.fit(frame, data[1], 1e-4)
    assert model.feature_names == tuple(frame.columns)
    assert model.predict(frame).tolist() == model.predict(data[0]).tolist()
    assert "'line\\nbreak'" in model.summary()
    with pytest.raises(ValueError, match=r"another order: 'dose', 'age' where the model has 'age', 'dose'"):
        model.predict(frame.iloc[:, [1, 0, 2, 3]])
    with pytest.raises(ValueError, match="missing: 'age'; not in the model: 'years'"):
        model.predict(frame.rename(columns={"age": "years"}))
    with pytest.raises(ValueError, match="3 features"):
        model.predict(data[0][:, :3])


@pytest.mark.parametrize("dtype", [pd.SparseDtype(float, 0), pd.SparseDtype(float, 1), "Float64"])
def test_data_frames_of_extension_types(data, dtype):
    X = np.round(data[0])
    model = l1logreg.fit(pd.DataFrame(X).astype(dtype), data[1], 0.01)
    assert model.coef == pytest.approx(l1logreg.fit(X, data[1], 0.01).coef, abs=1e-5)


def test_a_model_is_an_immutable_value_that_pickles(data):
    model = l1logreg.fit(*data, 0.01)
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.coef.tolist(), copy.history) == (model.coef.tolist(), model.history)
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.intercept = 0
    with pytest.raises(ValueError, match="read-only"):
        copy.coef[0] = 1


def test_history_ends_at_the_model_and_reaches_the_callback(data):
    seen = []
    model = l1logreg.fit(*data, 0.01, callback=seen.append, verbose=True)
    assert tuple(seen) == model.history
    assert seen[-1][:3] == (model.n_iter, model.objective, model.gap)


@pytest.mark.parametrize("function", [l1logreg.fit, l1logreg.fit_path, l1logreg.alpha_max])
def test_help_shows_every_option(function):
    assert inspect.signature(function).parameters["tol"].default == 1e-6
    assert "penalty_factor : array-like" in function.__doc__
