"""A fit that fails leaves an estimator as it was."""

import numpy as np
import pandas as pd
import pytest

from l1logreg import sklearn as estimators
from logistic_oracle import random_data

KINDS = [getattr(estimators, name) for name in estimators.__all__ if not name.endswith("Warning")]


@pytest.mark.parametrize("kind", KINDS)
def test_the_last_model_keeps_its_own_columns(kind):
    X, y = random_data(np.random.default_rng(0), 60, 3)
    frame, other = pd.DataFrame(X, columns=list("abc")), pd.DataFrame(X, columns=list("cba"))
    estimator = kind().fit(frame, y)
    scores = estimator.decision_function(frame)
    for data in other, X[:, :2]:
        with pytest.raises(ValueError, match="class"):
            estimator.fit(data, np.zeros_like(y))
    np.testing.assert_array_equal(estimator.decision_function(frame), scores)
    with pytest.raises(ValueError, match="feature names"):
        estimator.decision_function(other)
    assert not hasattr(estimator.fit(X, y), "feature_names_in_")
