import io
from pathlib import Path

import numpy as np
import pytest

import l1logreg
from l1logreg import fit_svm, load_model, write_svmlight
from l1logreg.cli import main, svm_programs
from l1logreg.io import writing
from svm.problems import noisy

PROGRAMS = {"svm_learn": svm_programs.learn, "svm_classify": svm_programs.classify, "l1logreg": main.main}
X, Y = noisy(80, 6, density=0.7)


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """Run command lines in a folder that holds the file `train`; check the status and return the output."""
    monkeypatch.chdir(tmp_path)
    write_svmlight("train", X, Y)

    def run(line, status=0):
        program, *argv = line.split()
        actual, printed = PROGRAMS[program](argv), capsys.readouterr()
        assert actual == status, printed.err
        return printed

    return run


@pytest.fixture
def on_example1(shell, example1):
    for name in ("train.dat", "test.dat"):
        Path(name).symlink_to(example1 / name)
    return shell


def test_example1(on_example1, reference_folder):
    assert on_example1("svm_learn train.dat").out == ""
    assert on_example1("svm_classify test.dat svm_model").out == (
        "Accuracy on test set: 97.67% (586 correct, 14 incorrect, 600 total)\n"
        "Precision/recall on test set: 96.43%/99.00%\n"
    )
    assert 226.8838 < load_model("svm_model").objective <= 227.003
    expected = np.loadtxt(reference_folder / "samples" / "svmlight" / "example1.predictions")
    np.testing.assert_allclose(np.loadtxt("svm_predictions"), expected, rtol=0, atol=2e-3)


def test_example1_with_options(on_example1):
    on_example1("svm_learn -e 1e-6 train.dat tight")
    model = load_model("tight")
    assert model.objective == pytest.approx(226.8839, abs=2e-4)
    assert model.threshold == pytest.approx(-0.132187, abs=2e-6)
    on_example1("svm_learn -b 0 train.dat")
    assert "97.83%" in on_example1("svm_classify test.dat svm_model").out


def test_options_costs_and_multipliers(shell):
    costs = np.arange(len(Y)) % 3 * np.linalg.norm(X, axis=1)
    write_svmlight("costly", X, (Y + 1) // 2, sample_weight=costs)
    shell(
        "svm_learn -j 2 costly -e1e-9 model -a alphas -t 0 -z c -i 0 -x 0 -q 9 -n 3 -m 9 -h 5 -f 0 -# 9 -c 0"
    )
    C = np.linalg.norm(X, axis=1).mean() ** -2
    model, expected = load_model("model"), fit_svm(X, Y, C, sample_weight=costs, cost_factor=2, tol=1e-12)
    assert pytest.approx(C) == model.C
    np.testing.assert_allclose(model.coef, expected.coef, atol=1e-6)
    np.testing.assert_allclose(np.loadtxt("alphas") @ X, model.coef, atol=1e-5)
    assert f"{expected.loss(X, Y) * 80:.0f} incorrect" in shell("svm_classify train model").out


def test_verbosity(shell):
    assert shell("svm_learn -v 0 -c 2.5 train") == ("", "")
    assert shell("svm_classify -v 0 train svm_model") == ("", "")
    assert "C 2.5," in shell("svm_learn -c 2.5 train").err
    assert "iteration" in shell("svm_learn -v 2 train").err


def test_prediction_layouts_and_other_widths(shell):
    Path("two").write_text("1 1:1 2:0\n-1 1:-1\n")
    Path("test").write_text("0 1:-0.51\n0 1:2 9:5\n0\n")
    shell("svm_learn -b 0 two")
    assert shell("svm_classify test svm_model -") == ("-0.51\n2\n0\n", "")
    assert shell("svm_classify -f 0 test svm_model -").out == "0.51:-1 -0.51:+1\n2:+1 -2:-1\n0:-1 -0:+1\n"


@pytest.mark.parametrize("n_threads", [1, 2])
def test_predictions_are_rounded_as_by_printf(monkeypatch, n_threads):
    monkeypatch.setattr(writing, "BLOCK_VALUES", 100)
    rng = np.random.default_rng(0)
    edges = [0.0, -0.0, 1e-4, 9.99999995e-5, 1e-5, 1e7, 99999999.5, 1e8, 12345678.5, 5e-324, -1.7e308, np.inf]
    scores = np.r_[edges, rng.normal(size=2000) * 10.0 ** rng.integers(-12, 12, 2000)]
    writing.write_decisions(plain := io.BytesIO(), scores, False, n_threads)
    assert plain.getvalue().decode() == "".join(f"{score:.8g}\n" for score in scores)
    writing.write_decisions(labelled := io.BytesIO(), scores, True, n_threads)
    assert labelled.getvalue().decode() == "".join(
        f"{abs(score):.8g}:{label:+d} {-abs(score):.8g}:{-label:+d}\n"
        for score, label in zip(scores, np.where(scores > 0, 1, -1), strict=True)
    )


def test_models_cross_between_the_programs(shell):
    logistic = l1logreg.fit(X, Y, 0.01)
    logistic.save("logistic")
    shell("svm_classify train logistic")
    np.testing.assert_allclose(np.loadtxt("svm_predictions"), logistic.decision_function(X), rtol=1e-7)
    shell("svm_learn train")
    assert "--decision-values" in shell("l1logreg predict svm_model train -p labels", 1).err
    shell("l1logreg predict svm_model train labels")
    assert np.loadtxt("labels").tolist() == load_model("svm_model").predict(X).tolist()
    l1logreg.fit_path(X, Y, n_alphas=2).save("path")
    assert "l1logreg predict" in shell("svm_classify train path", 1).err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-t 2", "radial basis kernel"),
        ("-t 4", "a kernel"),
        ("-z r", "regression"),
        ("-z p", "ranking"),
        ("-i 1", "inconsistent"),
        ("-x 1", "leave-one-out"),
        ("-c -1", "at least 0"),
        ("-e 0", "above 0"),
        ("-a train", "named twice"),
    ],
)
def test_bad_usage(shell, options, cause):
    assert cause in shell(f"svm_learn {options} train", 2).err
    assert not Path("svm_model").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 1:1\n0 1:2\n-1 1:3\n", "transduction"),
        ("1 1:1\n2 1:2\n3 1:3\n", "3 different targets"),
        ("1 1:1\n1 1:2\n", "only one class"),
        ("1 0:1\n-1 1:2\n", "--zero-based"),
        ("1 1:1\n-1 1:nan\n", "line 2"),
        ("1\n-1\n", "no features"),
    ],
)
def test_bad_data_leaves_the_old_model(shell, text, cause):
    Path("bad").write_text(text)
    Path("svm_model").write_text("old")
    assert cause in shell("svm_learn bad", 1).err
    assert Path("svm_model").read_text() == "old"


def test_a_missed_tolerance_has_its_own_status(shell):
    assert "did not converge" in shell("svm_learn -c 1e100 train", 3).err
    assert not load_model("svm_model").converged


@pytest.mark.parametrize("program", ["svm_learn", "svm_classify"])
def test_help(capsys, program):
    with pytest.raises(SystemExit):
        PROGRAMS[program](["-?"])
    assert capsys.readouterr().out.startswith(f"usage: {program}")
