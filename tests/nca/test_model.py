import dataclasses
import io
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from l1logreg import FormatError, fit_nca, load_model
from nca import plain_nca
from nca.plain_nca import three_classes

X, Y = three_classes()
NAMES = ["a", "b\n%", "c", "d", "é", "f"]
LABELS = np.array(["no", "maybe", "yes"])[Y]


@pytest.fixture(scope="module")
def model():
    return fit_nca(pd.DataFrame(X, columns=NAMES), LABELS, 0.002, length_scale=0.5, sample_weight=1 + Y)


def test_predictions_and_losses_follow_their_definitions(model):
    new, y = three_classes(seed=1)
    labels = np.array(["no", "maybe", "yes"])[y]
    factors = model.feature_weights**2 / model.scales / 0.5
    expected = np.exp(plain_nca.log_probabilities(new, X, LABELS, factors))
    assert_allclose(model.predict_proba(new), expected, rtol=1e-10)
    assert_array_equal(model.predict(new), model.classes[expected.argmax(axis=1)])
    assert model.loss(new, labels) == np.mean(model.predict(new) != labels)
    errors = expected - (labels[:, None] == model.classes)
    assert_allclose(model.loss(new, labels, "quadratic"), (errors**2).sum(axis=1).mean())
    assert model.predict(new[:0]).shape == (0,)


def test_two_classes_have_log_odds():
    model = fit_nca(X, Y > 0)
    probabilities = model.predict_proba(X)
    assert_allclose(model.decision_function(X), np.log(probabilities[:, 1] / probabilities[:, 0]))


@pytest.mark.parametrize("density", [1, 0.1])
def test_a_wild_value_does_not_drown_the_other_features(density):
    data, y = three_classes(n=20, density=density)
    model = dataclasses.replace(fit_nca(data, y), feature_weights=np.ones(20))
    for wild, edge in (-1e300, data[:, 0].min()), (1e300, data[:, 0].max()):
        far, near = data.copy(), data.copy()
        far[:, 0], near[:, 0] = wild, edge
        assert_allclose(model.predict_proba(far), model.predict_proba(near))


def test_support_has_a_threshold(model):
    for weights, support in ([10, 0.2, 0.21, 0, 0, 0], [0, 2]), ([0.5, 0.02, 0.021, 0, 0, 0], [0, 2]):
        assert dataclasses.replace(model, feature_weights=np.array(weights)).support.tolist() == support


def test_transform_keeps_the_kind_of_input(model):
    assert_array_equal(model.transform(X), X[:, model.support])
    assert_array_equal(model.transform(sp.csr_array(X)).toarray(), X[:, model.support])
    assert list(model.transform(pd.DataFrame(X, columns=NAMES))) == [NAMES[at] for at in model.support]


@pytest.mark.parametrize("method", ["predict", "transform"])
def test_new_rows_are_checked(model, method):
    for rows, message in [
        (X[:, :5], "5 features, but the model was fitted on 6"),
        (pd.DataFrame(X, columns=NAMES[::-1]), "in another order"),
        (X * [1, 1, 1, 1, 1, np.nan], "NaN at row 0, column 5"),
    ]:
        with pytest.raises(ValueError, match=message):
            getattr(model, method)(rows)


def test_the_model_owns_its_rows():
    data, weights = X.copy(), np.ones(len(Y))
    model = fit_nca(data, Y, sample_weight=weights)
    before = model.predict_proba(X)
    data[:] = weights[:] = 0
    assert_array_equal(model.refit().predict_proba(X), before)
    with pytest.raises(ValueError, match="read-only"):
        model.feature_weights[0] = 1


def test_refit_changes_only_what_it_is_given(model):
    assert_array_equal(model.refit().feature_weights, model.feature_weights)
    expected = fit_nca(X, LABELS, 0.01, length_scale=0.5, sample_weight=1 + Y, scaling="std")
    again = model.refit(0.01, scaling="std")
    assert_array_equal(again.feature_weights, expected.feature_weights)
    assert again.feature_names == tuple(NAMES)


def test_summary_lists_the_heaviest_feature_first(model):
    assert model.summary().splitlines()[4].startswith("'b\\n%'")


def test_predictions_in_turn_and_at_once_agree_with_a_fresh_copy(model):
    batches = [three_classes(seed)[0][: 1 + 11 * seed] for seed in range(8)] * 5
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(model.predict_proba, batches))
    for rows, probabilities in zip(batches, found, strict=True):
        assert_array_equal(probabilities, pickle.loads(pickle.dumps(model)).predict_proba(rows))


@pytest.mark.parametrize("name", ["model.npz", "model", "model.gz"])
@pytest.mark.parametrize("sparse", [False, True])
def test_save_and_load(model, tmp_path, name, sparse):
    if sparse:
        model = fit_nca(sp.csc_matrix(X), Y.astype(object), scaling=None, initial_weights=np.arange(6))
    model.save(tmp_path / name)
    for loaded in load_model(tmp_path / name), pickle.loads(pickle.dumps(model)):
        assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
        assert_array_equal(loaded.classes, model.classes)
        assert loaded.summary() == model.summary()
        assert_array_equal(loaded.refit().feature_weights, model.feature_weights)


def test_a_version_1_file_still_opens():
    """Every later release must open this file: never write it anew."""
    model = load_model(Path(__file__).with_name("version_1.npz"))
    rows, labels = np.array([[0, 1], [1, 0], [4, 1], [5, 0]]), np.array(["a", "a", "b", "b"])
    assert (model.alpha, model.length_scale, model.feature_names) == (0.01, 2, ("u", "v"))
    assert model.support.tolist() == [0]
    factors = model.feature_weights**2 / [5, 1] / 2
    assert_allclose(model.predict_log_proba(rows), plain_nca.log_probabilities(rows, rows, labels, factors))


def rewritten(model, metadata=None, **arrays):
    saved, changed = io.BytesIO(), io.BytesIO()
    model.save(saved)
    members = dict(np.load(io.BytesIO(saved.getvalue())))
    members["l1logreg"] = json.dumps(json.loads(members["l1logreg"].item()) | (metadata or {})).encode()
    np.savez(changed, **{name: value for name, value in (members | arrays).items() if value is not None})
    return changed.getvalue()


@pytest.mark.parametrize(
    "change, message",
    [
        ({"metadata": {"version": 2}}, "format version 2.*upgrade"),
        ({"metadata": {"kind": "forest"}}, "'forest', is unknown"),
        ({"metadata": {"length_scale": 0}}, "damaged.*length_scale"),
        ({"metadata": {"feature_names": ["a"]}}, "damaged.*1 feature names"),
        ({"l1logreg": None}, "not a model file"),
        ({"scales": None}, "damaged.*scales"),
        ({"scales": np.zeros(6)}, "damaged"),
        ({"feature_weights": np.full(6, 1e200)}, "damaged"),
        ({"codes": Y * 1000}, "damaged.*classes"),
        ({"codes": Y[1:]}, "damaged"),
        ({"rows": X * np.nan}, "damaged.*NaN"),
        ({"rows": X.astype(object)}, "damaged.*allow_pickle"),
        ({"rows": None, "data": [1.0], "indices": [99], "indptr": [0] + [1] * 90}, "damaged"),
    ],
)
def test_a_bad_file_is_refused(model, change, message):
    with pytest.raises(FormatError, match=message):
        load_model(io.BytesIO(rewritten(model, **change)))


def test_a_cut_or_corrupted_file_is_refused_or_unharmed(model):
    content = rewritten(model)
    for at in range(4, len(content), 29):
        with pytest.raises(FormatError):
            load_model(io.BytesIO(content[:at]))
        try:
            loaded = load_model(io.BytesIO(content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :]))
        except FormatError:
            continue
        assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
