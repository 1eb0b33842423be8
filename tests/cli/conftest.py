import io
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import l1logreg
from l1logreg.cli import classic, main

PROGRAMS = {
    "l1logreg": main.main,
    "l1_logreg_train": classic.train,
    "l1_logreg_regpath": classic.regpath,
    "l1_logreg_classify": classic.classify,
}


class Outcome(NamedTuple):
    out: str
    err: str


@pytest.fixture(autouse=True)
def small_example(tmp_path, monkeypatch):
    """Work in a folder that holds the training files X, b and train.svm, and the test files Xt and bt."""
    monkeypatch.chdir(tmp_path)
    X = np.array([[3, 0, 1, -2], [0, 0, 2, 5], [7, 1, -4, 0]])
    for name, matrix in {
        "X": X,
        "b": [1, -1, 1],
        "Xt": [[5, 1, 0, 0], [-3, 0, 2, 3]],
        "bt": [-1, -1],
    }.items():
        l1logreg.write_matrix_market(name, matrix)
    l1logreg.write_svmlight("train.svm", X, [1, -1, 1])


@pytest.fixture
def shell(capsys, monkeypatch):
    """Run a command line in this process, check its exit status, and return what it printed."""

    def run(line, status=0, stdin=b""):
        program, *argv = line.split() if isinstance(line, str) else map(str, line)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        actual = PROGRAMS[program](argv)
        outcome = Outcome(*capsys.readouterr())
        assert actual == status, outcome.err
        return outcome

    return run


@pytest.fixture
def refused(shell):
    """Check that a command line fails with the status and cause, in one line, and changes no file."""

    def check(line, status, cause):
        before = {path: path.read_bytes() for path in Path().iterdir()}
        out, err = shell(line, status)
        assert not out and cause in err.splitlines()[-1]
        assert status == 2 or err.count("\n") == 1
        assert before == {path: path.read_bytes() for path in Path().iterdir()}

    return check
