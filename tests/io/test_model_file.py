import datetime
import io
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal

from l1logreg import FormatError, LogisticModel, LogisticPath, load_model
from l1logreg.matrix import Coefficients

VERSION_1 = Path(__file__).with_name("version_1")
FIGURES = {"alpha": 0.1, "alpha_max": 0.7, "objective": 1 / 3, "gap": 1e-9, "converged": False, "n_iter": 4}


def binary(classes=("ham", "spam"), coef=(0.1, 0, -2.5), **fields):
    classes = classes if isinstance(classes, np.ndarray) else np.array(classes)
    fields = FIGURES | {"intercept": 1.25} | fields
    return LogisticModel(coefficients=Coefficients.from_dense(coef), classes=classes, **fields)


def multinomial(**fields):
    return binary(
        (1, 2, 5), [[1, 0, -1], [0, 0, 0], [0, 0.3, 0]], intercept=np.array([0.5, 0, -0.5]), **fields
    )


# The files in version_1/ hold these. Every later release must open them: never write them anew.
MODELS = {
    "binary": binary(feature_names=("age", "100% größe", "two\nlines")),
    "multinomial": multinomial(),
    "path": LogisticPath((binary(coef=(0, 0, 0), intercept=0.0, alpha=0.7), binary())),
    "multinomial_path": LogisticPath((multinomial(alpha=0.2, converged=True), multinomial())),
}


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, LogisticPath):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
        return
    for name in ("coef", "intercept", "support", "classes", *FIGURES):
        assert_array_equal(getattr(actual, name), getattr(expected, name), strict=True)
    assert actual.feature_names == expected.feature_names


@pytest.fixture
def saved(tmp_path):
    def save(model):
        model.save(path := tmp_path / "100%\nmodel")
        return path

    return save


@pytest.mark.parametrize("kind", MODELS)
def test_round_trip(saved, kind):
    assert_same(load_model(saved(MODELS[kind])), MODELS[kind])


@pytest.mark.parametrize("kind", MODELS)
def test_version_1_files_still_open(kind):
    assert_same(load_model(VERSION_1 / f"{kind}.mtx"), MODELS[kind])


def test_files_are_plain_matrix_market(saved):
    def plain(kind):
        return scipy.io.mmread(io.BytesIO(saved(MODELS[kind]).read_bytes()))

    assert plain("binary").tolist() == [[1.25], [0.1], [0], [-2.5]]
    assert plain("multinomial").tolist() == [[0.5, 0, -0.5], [1, 0, -1], [0, 0, 0], [0, 0.3, 0]]
    assert plain("path").nnz == 3
    assert plain("path").toarray().T.tolist() == [[0, 0, 0, 0], [1.25, 0.1, 0, -2.5]]
    assert_array_equal(plain("multinomial_path").toarray(), np.tile(plain("multinomial"), 2))


def objects(*items):
    return np.fromiter(items, object)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-1, 1], np.int8),
        np.array([1, 2**64 - 1], np.uint64),
        np.array([0.1, 1], np.float32),
        np.array([0.1, 1e300]),
        np.array([1, 2], np.longdouble) / 3,
        np.array(["%%MatrixMarket\n1 1", ' "数据"\r\\ \udc80 ']),
        np.array([b"\xff\n", b"a"]),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[ns]"),
        np.array([1, 2], "timedelta64[h]"),
        objects("1", "b"),
        objects(True, 10**30),
        objects(np.int16(1), np.float32(2.5)),
        objects(np.str_("a"), np.str_("b")),
        objects(("a", 1), ("a", (2.0, b"x"))),
        objects(datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC)),
        objects(datetime.time(1, 2), datetime.timedelta(1, 2, 3)),
        objects(Decimal("0.10"), Fraction(1, 3)),
        objects(UUID(int=1), UUID(int=2)),
    ],
    ids=lambda classes: classes.dtype.name,
)
def test_labels_come_back_with_their_types(saved, classes):
    loaded = load_model(saved(binary(classes))).classes
    assert_array_equal(loaded, classes, strict=True)
    assert list(map(type, loaded)) == list(map(type, classes))


def test_a_label_that_cannot_come_back_is_refused(saved):
    path = saved(binary())
    with pytest.raises(ValueError, match="of type Interval, cannot be stored"):
        binary(objects(pd.Interval(0, 1), pd.Interval(1, 2))).save(path)
    assert_same(load_model(path), binary())


def test_long_names_stay_in_short_comment_lines(saved):
    model = binary(feature_names=(" " * 3000, '数\\"' * 1000, "% l1logreg version: 9\n" * 100))
    path = saved(model)
    assert max(map(len, path.read_bytes().splitlines())) < 1000
    assert_same(load_model(path), model)
    assert_same(load_model(io.BytesIO(path.read_bytes().replace(b"\n", b" \r\n"))), model)


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("version: 1", "version: 2", "format version 2, but this release"),
        ("% l1logreg version: 1\n", "", "'version' comment is missing"),
        ('"binary"', '"forest"', "'forest', is unknown"),
        ('"binary"', '"path"', "damaged"),
        ("l1logreg classes", "classes", "'classes' is missing"),
        ('"spam"]', '"spam"', "'classes' comment is missing or damaged"),
        ('"spam"', '"spam","eggs"', "3 classes"),
        ('"str"', '"nonsense"', "damaged"),
        ('"age",', "", "2 feature names, but 3 features"),
        ("alpha: 0.1", "alpha: null", "damaged"),
        ("-2.5\n", "", "promises 4 values, but the file has 3"),
    ],
)
def test_damaged_files(file_with, old, new, cause):
    text = (VERSION_1 / "binary.mtx").read_text()
    with pytest.raises(FormatError, match=cause):
        load_model(file_with(text.replace(old, new)))


@pytest.mark.parametrize(
    "content, cause",
    [
        ("", "empty"),
        ("1 1:2\n", "not a model file"),
        ("%%MatrixMarket matrix array real general\n2 2\n1\n2\n3\n4\n", "swapped"),
    ],
)
def test_other_files(file_with, content, cause):
    with pytest.raises(FormatError, match=cause):
        load_model(file_with(content))


def test_a_path_without_metadata_takes_its_alphas_from_beside_it(file_with):
    path = file_with("%%MatrixMarket matrix coordinate real general\n3 2 2\n1 1 0.5\n3 2 -1\n")
    assert np.isnan(load_model(path).alphas).all()
    file_with("%%MatrixMarket matrix array real general\n2 1\n0.3\n0.1\n", "data_lambda")
    loaded = load_model(path)
    assert (loaded.alphas.tolist(), loaded.intercepts.tolist()) == ([0.3, 0.1], [0.5, 0])
    assert (loaded[1].coef.tolist(), loaded.classes.tolist()) == ([0, -1], [-1, 1])
    file_with("%%MatrixMarket matrix array real general\n1 1\n0.3\n", "data_lambda")
    with pytest.raises(FormatError, match="1 lambdas, but the path has 2"):
        load_model(path)


def test_files_written_by_l1_logreg(reference_folder):
    samples = reference_folder / "samples/l1_logreg"
    model = load_model(samples / "model")
    assert_allclose([model.intercept, *model.coef], [1.56801, 0.40435, 0, 0, -1.103257], atol=1e-5)
    path = load_model(samples / "path")
    assert_allclose(path.alphas, 0.3698001 * np.geomspace(1, 0.01, 4), rtol=1e-6)
    assert [len(point.support) for point in path] == [0, 2, 2, 2]
