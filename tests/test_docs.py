"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import l1logreg

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These would build the project again, or time it.
NOT_RUN = re.compile(r"^(pip install|python3? dev\.py|python3? -m bench).*", re.MULTILINE)


def script_of(page):
    """Return the page's Python and shell examples, in order, as one Python script."""
    parts = []
    for language, block in re.findall(r"```(python|sh)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if language == "python":
            parts.append(block)
        elif commands := NOT_RUN.sub("", block).strip():
            shell = ["bash", "-e", "-o", "pipefail", "-c", commands]
            parts.append(f"import subprocess\nsubprocess.check_call({shell!r})")
    return "\n".join(parts)


@pytest.fixture
def readers_folder(tmp_path):
    """A folder with the example data, and small stand-ins for the files that the manual's reader has."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "clicks").mkdir()
    X = l1logreg.read_matrix_market(ROOT / "examples/data/train_features.mtx")
    y = l1logreg.read_matrix_market(ROOT / "examples/data/train_classes.mtx")
    for name in (
        "data.svm",
        "test.svm",
        "huge.svm.gz",
        "part-1.svm",
        "clicks/part-1.svm",
        "clicks/part-2.svm",
    ):
        l1logreg.write_svmlight(tmp_path / name, X, y)
    for name, matrix in {"X.mtx": X, "y.mtx": y, "w.mtx": np.linspace(1, 2, len(y))}.items():
        l1logreg.write_matrix_market(tmp_path / name, matrix)
    return tmp_path


@pytest.mark.parametrize("page", [*filter(script_of, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, readers_folder):
    (readers_folder / "page.py").write_text(script_of(page), "utf-8")
    done = subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-W", "ignore::DeprecationWarning", "page.py"],
        cwd=readers_folder,
        env=os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text("utf-8")] == []
