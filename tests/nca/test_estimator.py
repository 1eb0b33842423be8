import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from l1logreg import fit_nca
from l1logreg.sklearn import NCAClassifier
from nca.plain_nca import crossed_classes, three_classes

REPEATED_ROWS = {
    f"check_sample_weight_equivalence_on_{layout}_data": "a repeated row would be its own nearest neighbour"
    for layout in ("dense", "sparse")
}


# Several checks fit random labels, for which selecting nothing is right.
@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks([NCAClassifier()], expected_failed_checks=lambda estimator: REPEATED_ROWS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_every_parameter_reaches_the_fit():
    X, y = three_classes(m=300)
    options = {"length_scale": 2, "scaling": "std", "initial_weights": np.arange(6), "solver": "sgd"}
    estimator = NCAClassifier(0.01, random_state=3, n_jobs=1, **options).fit(X, y, 1 + y)
    model = fit_nca(X, y, 0.01, seed=3, n_threads=1, sample_weight=1 + y, **options)
    assert_array_equal(estimator.feature_weights_, model.feature_weights)
    assert_array_equal(estimator.predict_proba(X), model.predict_proba(X))


def test_it_selects_named_features_for_another_classifier():
    X, y = crossed_classes(0, n_noise=8)
    frame = pd.DataFrame(X, columns=list("abcdefghij"))
    pipeline = make_pipeline(NCAClassifier().set_output(transform="pandas"), KNeighborsClassifier(15))
    search = GridSearchCV(pipeline, {"ncaclassifier__alpha": [0.004, 0.005]}, cv=2).fit(frame, y)
    assert search.best_score_ > 0.75
    assert search.best_estimator_[-1].feature_names_in_.tolist() == ["a", "b"]
    assert RFE(NCAClassifier(), n_features_to_select=2, step=4).fit(X, y).get_support(True).tolist() == [0, 1]


def test_a_bad_seed_is_refused_by_its_name():
    with pytest.raises(ValueError, match="random_state must be"):
        NCAClassifier(random_state=-1).fit(*three_classes())


def test_it_warns_as_scikit_learn_does():
    with pytest.warns(ConvergenceWarning, match="max_iter=1") as caught:
        NCAClassifier(max_iter=1).fit(*three_classes())
    assert [warning.filename for warning in caught] == [__file__]
