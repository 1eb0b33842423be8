import re
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from l1logreg import load_model, read_matrix_market, write_matrix_market

OPTIMUM = [1.5680100, 0.4043495, 0, 0, -1.1032574]
LAMBDA_MAX = 0.3698001


def numbers(path):
    matrix = read_matrix_market(path)
    return matrix.toarray() if sp.issparse(matrix) else matrix


def assert_optimum(path):
    assert_allclose(numbers(path).ravel(), OPTIMUM, atol=1e-5)
    assert not numbers(path)[2:4].any()


@pytest.mark.parametrize(
    "arguments",
    [
        "-s X b 0.01 model",
        "X b 0.01 model -s",
        "X -sv1 b -t1e-9 0.01 -k 0.5 model",
        "-s --threads 1 -- X b 0.01 model",
        "-s --solver interior-point X b 0.01 model",
        f"-qsr X b {0.01 / LAMBDA_MAX} model",
    ],
)
def test_the_small_example(shell, arguments):
    assert not shell(f"l1_logreg_train {arguments}").out
    assert_optimum("model")


@pytest.mark.parametrize("classes", [[1, 0, 1], [[2, 1, 2]], sp.csc_array([[1], [0], [1]]), [2.5, -7, 2.5]])
def test_any_two_classes(shell, classes):
    write_matrix_market("b", classes)
    shell("l1_logreg_train -s X b 0.01 model")
    assert_optimum("model")
    positive, negative, _ = numbers("b").ravel()
    assert shell("l1_logreg_classify model Xt").out == f"{positive:g}\n{negative:g}\n"
    assert "3 right" in shell("l1_logreg_classify -t b model X").err


def test_verbosity(shell):
    def log(flags):
        return shell(f"l1_logreg_train -s {flags} X b 0.01 model").err

    assert log("-q -v 3") == log("-v0") == ""
    summary = (
        r"3 examples, 4 features, lambda 0.01, lambda_max 0.3698001, 2 nonzeros, \d+ iterations, \S+ s\n"
    )
    assert re.fullmatch(summary, log("-v1"))
    assert re.search(r"iteration +gap +objective.*\n +\d+ +\S+e", log("")) and "PCG" not in log("")
    assert re.search("dual objective +step .*PCG", log("-v3"))
    assert shell("l1_logreg_regpath -r X b 0.1 3 path").err.count("\n") == 3
    assert shell("l1_logreg_regpath -r -v2 X b 0.1 3 path").err.count("converged") == 3


def test_pipes(shell):
    model = shell("l1_logreg_train -s - b 0.01 -", stdin=Path("X").read_bytes()).out
    assert shell("l1_logreg_classify - Xt -", stdin=model.encode()).out == "1\n-1\n"


@pytest.mark.parametrize("answer, support", [(b"0.5\n", [3]), (b"-0.1\n", [3]), (b"-1", [0, 3]), (b"9", [])])
def test_threshold_from_a_histogram(shell, answer, support):
    assert re.search(r"-0.5 to +0.0 +1 #", shell("l1_logreg_train -sh X b 0.01 model", stdin=answer).err)
    model = load_model("model")
    assert model.support.tolist() == support and np.isnan(model.gap) == (len(support) < 2)


def test_results(shell):
    shell("l1_logreg_train -s X b 0.01 model")
    assert shell("l1_logreg_classify model Xt result") == ("", "")
    assert Path("result").read_text() == "1\n-1\n"
    shell("l1_logreg_classify model Xt -p result")
    assert_allclose(np.loadtxt("result"), [0.9731365, 0.0495096], atol=1e-5)
    report = shell("l1_logreg_classify --mm -t bt model Xt result").err
    assert report == "2 examples, 1 right, 1 wrong, error rate 50.00%\n"
    assert numbers("result").tolist() == [[1], [-1]]
    assert shell("l1_logreg_classify -q -t bt model Xt") == ("", "")


def test_a_model_without_metadata(shell):
    write_matrix_market("model", [0, 0, 1, 0, 0])
    write_matrix_market("b", [0, 1, 1])
    assert shell("l1_logreg_classify model X").out == "1\n1\n1\n"  # a score of exactly 0 is positive
    assert shell("l1logreg predict model X").out == "-1\n-1\n1\n"  # but only there
    assert "2 right, 1 wrong" in shell("l1_logreg_classify -t b model X").err


@pytest.mark.parametrize("end", ["-r 0.01", f"{0.01 * LAMBDA_MAX}"])
def test_path(shell, end):
    shell(f"l1_logreg_regpath -s X b {end} 4 path")
    assert_allclose(numbers("path_lambda").ravel(), LAMBDA_MAX * np.geomspace(1, 0.01, 4), rtol=1e-6)
    assert_allclose(numbers("path")[:, 0], [np.log(2), 0, 0, 0, 0])
    assert read_matrix_market("path").nnz == 10
    shell("l1_logreg_classify -t b path X result")
    assert Path("result").read_text() == "1\n0\n0\n0\n"
    assert shell("l1_logreg_classify path Xt").out == "1 1 1 1\n1 -1 -1 -1\n"


@pytest.mark.parametrize("arguments, n_points", [("0.5 1", 1), ("1 3", 3)])
def test_degenerate_grids(shell, arguments, n_points):
    shell(f"l1_logreg_regpath -sr X b {arguments} path")
    assert_allclose(load_model("path").alphas, [LAMBDA_MAX] * n_points, rtol=1e-6)


@pytest.mark.parametrize("flags", ["-r", "-rs"])
def test_coefficients_only(shell, refused, flags):
    shell(f"l1_logreg_regpath {flags} X b 0.01 4 path")
    shell(f"l1_logreg_regpath {flags} -c X b 0.01 4 coefficients")
    scales = numbers("X").std(axis=0, ddof=1)[:, None] if "s" in flags else 1
    assert_allclose(numbers("coefficients"), numbers("path")[1:] * scales)
    refused("l1_logreg_classify coefficients X", 1, "without intercepts")


@pytest.mark.parametrize("line", ["train X b 0.001 model", "regpath X b 0.001 2 model"])
def test_not_converged(shell, line):
    assert "warning" in shell(f"l1_logreg_{line} -q --max-iter 1", status=3).err
    assert not load_model("model").converged
    assert "did not converge" in shell("l1_logreg_classify model X").err


@pytest.mark.parametrize(
    "line, status, cause",
    [
        ("train", 2, "required"),
        ("train -z X b 0.1 model", 2, "-z"),
        ("train X b 0,1 model", 2, "not '0,1'"),
        ("train X b -0.1 model", 2, "at least 0"),
        ("train X b nan model", 2, "not 'nan'"),
        ("train - - 0.1 model", 2, "only one file can be standard input"),
        ("train -h - b 0.1 model", 2, "standard input"),
        ("train X b 0.1 ./X", 2, "destroy"),
        ("train -qh X b 0.1 model", 1, "needs a number"),
        ("train nothing b 0.1 model", 1, "nothing: No such file"),
        ("train X b 0.1 missing/model", 1, "missing/model: No such file"),
        ("train b X 0.1 model", 1, "swapped"),
        ("train X bt 0.1 model", 1, "bt has 2 values, but X is 3 x 4"),
        ("train Xt bt 0.1 model", 1, "bt: there is only one class, -1"),
        ("train X three 0.1 model", 1, "more than two classes"),
        ("train train.svm b 0.1 model", 1, "SVMlight"),
        ("regpath -r X b 2 5 model", 2, "at most 1"),
        ("regpath X b 0.1 0 model", 2, "at least 1"),
        ("regpath -s X b 0.5 5 model", 1, "above lambda_max, which is 0.3698001"),
        ("classify X Xt", 1, "swapped"),
        ("classify three Xt", 1, "Xt has 4 features, but the model has 2"),
        ("classify -t three model X result", 1, "three has the label 2"),
    ],
)
def test_mistakes(refused, line, status, cause):
    write_matrix_market("model", OPTIMUM)
    write_matrix_market("three", [1, 2, 3])
    refused(f"l1_logreg_{line}", status, cause)


def test_the_outputs_of_l1_logreg(shell, reference_folder):
    samples = reference_folder / "samples/l1_logreg"
    X, Xt, b = (samples / name for name in ("train_x", "test_x", "train_b"))
    for name, command in {
        "model": ["l1_logreg_train", "-s", samples / "train_xs", b, 0.01],
        "path": ["l1_logreg_regpath", "-sr", X, b, 0.01, 4],
        "pathc": ["l1_logreg_regpath", "-src", X, b, 0.01, 4],
        "result": ["l1_logreg_classify", "--mm", samples / "model", Xt],
        "result_p": ["l1_logreg_classify", "--mm", "-p", "model", Xt],
        "result_path": ["l1_logreg_classify", "--mm", "-t", b, samples / "path", X],
    }.items():
        shell([*command, name])
        for file in [name] + [f"{name}_lambda"] * name.startswith("path"):
            ours, theirs = numbers(file), numbers(samples / file)
            assert np.array_equal(ours == 0, theirs == 0)
            if file in ("path", "pathc"):  # 0.8.2's third point is less accurate than the rest: see below
                assert_allclose(ours[:, 2], theirs[:, 2], rtol=5e-5)
                ours, theirs = np.delete(ours, 2, axis=1), np.delete(theirs, 2, axis=1)
            assert_allclose(ours, theirs, atol=1e-5, rtol=0)

    def objective(model):
        penalty = np.abs(model.coef) @ numbers(X).std(axis=0, ddof=1)
        return model.loss(numbers(X), numbers(b), "logloss") + load_model("path")[2].alpha * penalty

    assert objective(load_model("path")[2]) < objective(load_model(samples / "path")[2])


# Koh, Kim and Boyd's data sets: lambda_max, then objectives and counts at 0.5, 0.1, 0.05 and 0.01 of it.
PAPER = {
    "leukemia": (0.3706689166, [0.50268469, 0.18781965, 0.11192244, 0.03070538], [6, 14, 14, 18]),
    "colon": (0.2997343218, [0.59228662, 0.30540258, 0.19875025, 0.06123742], [7, 22, 25, 28]),
    "ionosphere": (0.2486785502, [0.59945766, 0.40738803, 0.34058236, 0.23220933], [3, 11, 14, 24]),
    "spambase": (0.1872447631, [0.63478452, 0.42588315, 0.35454050, 0.25477010], [8, 28, 38, 52]),
    "internetad": (0.2205991872, [0.39353030, 0.23317675, 0.17584410, 0.08649226], None),
}


@pytest.mark.parametrize("name", PAPER)
def test_the_published_table(shell, reference_folder, name):
    files = [reference_folder / f"data/paper/{name}_{part}" for part in "Xb"]
    models = []
    for ratio in (0.5, 0.1, 0.05, 0.01):
        shell(["l1_logreg_train", "-sr", *files, ratio, "model"])
        models.append(load_model("model"))
    lambda_max, objectives, counts = PAPER[name]
    assert_allclose(models[0].alpha_max, lambda_max, atol=1e-9)
    assert_allclose([model.objective for model in models], objectives, atol=4e-8, rtol=0)
    assert max(model.gap for model in models) <= 1e-8
    assert counts is None or [len(model.support) for model in models] == counts


def test_a_loose_tolerance_keeps_the_model(shell, reference_folder):
    files = [reference_folder / f"data/paper/ionosphere_{part}" for part in "Xb"]
    shell(["l1_logreg_train", "-sr", "-t", 1e-4, "-k", 0.999, *files, 0.01, "model"])
    assert load_model("model").objective == pytest.approx(0.23220933, abs=1e-4)
    assert len(load_model("model").support) >= 22
