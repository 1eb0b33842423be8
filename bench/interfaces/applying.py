"""What is done with a fitted model: predicting, saving and loading."""

import pickle
import tempfile
from collections.abc import Iterator
from functools import partial
from operator import matmul
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression

import l1logreg
from bench import synthetic
from bench.files import python
from bench.interfaces.start_up import NEEDED, command
from bench.interfaces.timing import Plan, Row, cells
from l1logreg.matrix import Coefficients
from l1logreg.sklearn import L1LogisticRegression

MANY_ROWS = 1_000_000
SPARSE_SHARE = 0.05
METHODS = ("decision_function", "predict", "predict_proba")


def products(plan: Plan) -> Iterator[Row]:
    """`decision_function` in each layout. Target: at least as fast as `X @ w`, where w has X's precision"""
    by_rows, dense = _many_rows(plan)
    for dtype in np.float64, np.float32:
        layouts = {"CSR": by_rows, "CSC": by_rows.tocsc(), "C": dense, "F": np.asfortranarray(dense)}
        for layout, X in layouts.items():
            X = X.astype(dtype, copy=False)
            for kind, share in ("dense", 1), ("sparse", SPARSE_SHARE):
                model = _made_up_model(X.shape[1], share)
                job, product = (
                    partial(model.decision_function, X),
                    partial(matmul, X, model.coef.astype(dtype)),
                )
                row = {"data": f"{layout}, {X.dtype}, {X.shape[0]} x {X.shape[1]}", "model": kind}
                yield row | plan.compare(job, "X @ w", product, most=1)


def predicting(plan: Plan) -> Iterator[Row]:
    """Predictions of a sparse model for one row and for many"""
    for X in _many_rows(plan):
        for n_classes in 2, 5:
            model = _made_up_model(X.shape[1], SPARSE_SHARE, n_classes)
            ours, theirs = (_estimator(kind, model) for kind in (L1LogisticRegression, LogisticRegression))
            for rows in X[:1], X:
                data = f"{'CSR' if sparse.issparse(X) else 'C'}, {rows.shape[0]} x {rows.shape[1]}"
                for method in METHODS:
                    calls = [partial(getattr(each, method), rows) for each in (model, ours, theirs)]
                    plain, wrapped, peer, product = plan.times(*calls, partial(matmul, rows, model.coef.T))
                    row = {"job": f"{method}, {n_classes} classes", "data": data}
                    yield row | {"interface": "model"} | cells(plain, product, "X @ w")
                    yield row | {"interface": "estimator"} | cells(wrapped, peer, "LogisticRegression")
    yield from _other_models(plan)
    yield from _commands(plan)


def _other_models(plan: Plan) -> Iterator[Row]:
    X, y = synthetic.correlated(plan.size(20_000), 50)
    path, nca = l1logreg.fit_path(X, y), l1logreg.fit_nca(X[:500], y[:500])
    coefs, live = path.coefs.toarray().T, np.flatnonzero(nca.feature_weights)
    for rows in X[:1], X:
        row = {"data": f"C, {len(rows)} x 50", "interface": "model"}
        job, product = partial(path.decision_function, rows), partial(matmul, rows, coefs)
        yield {"job": "decision_function, path"} | row | plan.compare(job, "X @ W", product)
        distances = partial(cdist, rows[:, live], X[:500, live], "cityblock")
        yield {"job": "predict, NCA"} | row | plan.compare(partial(nca.predict, rows), "cdist", distances)


def _commands(plan: Plan) -> Iterator[Row]:
    X, y = synthetic.clicks(plan.size(MANY_ROWS))
    with tempfile.TemporaryDirectory() as folder:
        data, model, out = (Path(folder, name) for name in ("data", "model", "out"))
        _made_up_model(X.shape[1], SPARSE_SHARE).save(model)
        for count in 1, len(y):
            l1logreg.write_svmlight(data, X[:count], 2 * y[:count] - 1)
            programs = {
                "l1logreg predict": (model, data, out, "-q"),
                "l1logreg predict -p": (model, data, out, "-q"),
                "svm_classify": ("-v", 0, data, model, out),
            }
            jobs = [command(*name.split(), *arguments) for name, arguments in programs.items()]
            start, read, *wholes = plan.times(
                partial(python, NEEDED), partial(l1logreg.read_svmlight, data), *jobs
            )
            for name, seconds in zip(programs, wholes, strict=True):
                row = {"job": name, "data": f"SVMlight, {count} x {X.shape[1]}", "interface": "command"}
                yield row | cells(seconds, start + read, "start + read")


def storing(plan: Plan) -> Iterator[Row]:
    """Saving and loading models, against a pickle in a file"""
    width = plan.size(1_000_000)
    text, labels = synthetic.text(plan.size(10_000), width)
    small = synthetic.correlated(100, 20)
    models = {
        "logistic, 20 features": l1logreg.fit(*small, 0.01),
        f"logistic, {width} features": l1logreg.fit(text, labels, 0.01, relative=True),
        f"20 classes, {width // 5} features": _made_up_model(width // 5, 0.01, 20),
        "path, 20 features": l1logreg.fit_path(*small),
        f"path, {width} features": l1logreg.fit_path(text, labels),
        f"SVM, {width} features": l1logreg.fit_svm(text, labels),
        "NCA": l1logreg.fit_nca(*synthetic.correlated(plan.size(500), 200)),
    }
    with tempfile.TemporaryDirectory() as folder:
        ours, pickled = Path(folder, "model"), Path(folder, "pickle")
        for name, model in models.items():
            save, dump = partial(model.save, ours), partial(_dump, model, pickled)
            yield {"model": name, "job": "save"} | plan.compare(save, "pickle", dump)
            load, undump = partial(l1logreg.load_model, ours), lambda: pickle.loads(pickled.read_bytes())
            yield {"model": name, "job": "load"} | plan.compare(load, "pickle", undump)


def _dump(model: Any, path: Path) -> None:
    path.write_bytes(pickle.dumps(model))


def _many_rows(plan: Plan) -> tuple[Any, np.ndarray]:
    rows = plan.size(MANY_ROWS)
    X = synthetic.clicks(rows)[0]
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X, np.random.default_rng(5).standard_normal((rows, 40))


def _made_up_model(n_features: int, share: float, n_classes: int = 2) -> l1logreg.LogisticModel:
    """Return a model in which a random `share` of the features have coefficients."""
    rng, n_scores = np.random.default_rng(6), 1 if n_classes == 2 else n_classes
    support = np.sort(rng.choice(n_features, max(1, round(share * n_features)), replace=False))
    return l1logreg.LogisticModel(
        coefficients=Coefficients(n_features, support, rng.standard_normal((len(support), n_scores))),
        intercept=0.5 if n_scores == 1 else rng.standard_normal(n_scores),
        classes=np.array([-1, 1]) if n_scores == 1 else np.arange(n_classes),
    )


def _estimator(kind: type, model: l1logreg.LogisticModel) -> Any:
    estimator = kind()
    estimator.coef_, estimator.intercept_ = np.array(model.coef, ndmin=2), np.array(model.intercept, ndmin=1)
    estimator.classes_, estimator.n_features_in_ = model.classes, model.n_features
    return estimator
