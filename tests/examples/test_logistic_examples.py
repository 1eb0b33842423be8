"""The examples run, on their own data and on a user's file, and find what was planted."""

import re
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run_example(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        return runpy.run_path(str(EXAMPLES / name), run_name="__main__"), capsys.readouterr().out

    return run_example


def accuracy_in(report):
    return float(re.search(r"accuracy +([\d.]+)%", report)[1])


def test_text_classification(run):
    example, report = run("text_classification.py", "--plot", "terms.png")
    expected = {*example["PRAISE"], *(f"not {word}" for word in example["BLAME"])}
    assert set(re.search("for good: (.*)", report)[1].split(", ")) == expected
    assert accuracy_in(report) > 90
    assert Path("terms.png").read_bytes().startswith(b"\x89PNG")


def test_text_classification_of_a_file(run):
    lines = "\r\n".join(
        f"{pet}\tthe {pet} says {says}" for pet, says in [("cat", "miaow"), ("dog", "woof")] * 20
    )
    Path("pets.tsv").write_text(f"{lines}\n\n", encoding="utf-8-sig")
    assert accuracy_in(run("text_classification.py", "pets.tsv")[1]) == 100
    Path("pets.tsv").write_text("cat miaow")
    with pytest.raises(SystemExit, match="line 1: expected a label, a tab"):
        run("text_classification.py", "pets.tsv")


def test_gene_selection(run):
    example, report = run("gene_selection.py", "--plot", "genes.png")
    assert set(example["MARKERS"]) <= set(re.findall(r"gene_\d+", report))
    assert accuracy_in(report) > 80
    assert Path("genes.png").read_bytes().startswith(b"\x89PNG")

    genes, labels = example["made_up_expression"]()
    genes.iloc[:, :20].assign(diagnosis=labels).to_csv("expression.csv")
    assert "gene_0017" in run("gene_selection.py", "expression.csv", "--label", "diagnosis")[1]
