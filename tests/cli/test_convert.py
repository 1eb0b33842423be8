import io
import sys
from pathlib import Path

import pytest

from l1logreg import read_matrix_market
from l1logreg.cli import files

WEIGHTED = "1 cost:2.5 1:0.1 3:-2\n-1\n3 2:1e-300\n"


def test_there_and_back_with_weights(shell):
    shell("l1logreg convert - M.gz --labels y --weights w", stdin=WEIGHTED.encode())
    assert read_matrix_market("M.gz").toarray().tolist() == [[0.1, 0, -2], [0, 0, 0], [0, 1e-300, 0]]
    assert read_matrix_market("w").ravel().tolist() == [2.5, 1, 1]
    assert shell("l1logreg convert M.gz - --labels y --weights w") == (WEIGHTED, "")


def test_within_a_format(shell):
    line = "l1logreg convert - - --to svmlight"
    assert shell(f"{line} --zero-based", stdin=b"1 2:1 0:3 cost:2").out == "1 cost:2 1:3 3:1\n"
    assert shell(f"{line} --write-zero-based", stdin=b"1 2:1").out == "1 1:1\n"
    assert shell("l1logreg convert X - --to matrix-market").out == Path("X").read_text()


def test_progress_shows_on_a_terminal(shell, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setitem(files._PROGRESS, "delay", 0)
    assert not shell("l1logreg convert X out --labels b").err
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    shell("l1logreg convert X out --labels b -q")
    assert not terminal.getvalue()
    shell("l1logreg convert X out --labels b")
    assert "reading X" in terminal.getvalue() and "writing" in terminal.getvalue()
    assert Path("out").read_text() == Path("train.svm").read_text()


@pytest.mark.parametrize(
    "arguments, status, cause",
    [
        ("train.svm M", 2, "class file to write"),
        ("X out", 2, "class file to read"),
        ("weighted M --labels y", 2, "--weights"),
        ("train.svm M --labels M", 2, "named twice"),
        ("train.svm out --to svmlight --labels y", 2, "only when the format changes"),
        ("train.svm M --labels y --write-zero-based", 2, "only to SVMlight output"),
        ("train.svm M --labels y --n-features 2", 1, "4 features, more than --n-features"),
        ("train.svm M --labels missing/y", 1, "missing/y: No such file"),
        ("X out --labels b --weights b", 1, "b: weight 2 is negative"),
    ],
)
def test_mistakes(refused, arguments, status, cause):
    Path("weighted").write_text(WEIGHTED)
    refused(f"l1logreg convert {arguments}", status, cause)
