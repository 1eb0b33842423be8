"""Check an installed l1logreg: its files, its metadata, and the main job from the shell and from Python.

It needs no extra and no test tool, so that it can run in an environment that holds only the package.
"""

import re
import subprocess
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path

import numpy as np

import l1logreg

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "examples" / "data"
SCRIPTS = Path(sysconfig.get_path("scripts"))
DISTRIBUTION = metadata.distribution("l1logreg")


def check_files():
    """The package holds the Python sources, stubs, py.typed and compiled modules, and nothing else."""
    assert not Path(l1logreg.__file__).is_relative_to(ROOT / "src")
    sources = {path.relative_to(ROOT / "src") for path in (ROOT / "src").rglob("*")}
    compiled = {path for path in sources if path.suffix == ".pyx"}
    expected = {path for path in sources if path.suffix == ".py"} | {Path("l1logreg/py.typed")}
    expected |= {path.with_suffix(suffix) for path in compiled for suffix in (".pyi", ".so")}

    any_build = rf"(_avx2|_avx512)?{re.escape(sysconfig.get_config_var('EXT_SUFFIX'))}$"
    installed = {
        Path(re.sub(any_build, ".so", str(path)))
        for path in DISTRIBUTION.files
        if path.parts[0] == "l1logreg" and path.suffix != ".pyc"
    }
    assert installed == expected, f"missing: {expected - installed}; stray: {installed - expected}"


def check_metadata():
    assert DISTRIBUTION.metadata["License-Expression"] == "BSD-3-Clause"
    assert DISTRIBUTION.read_text("licenses/LICENSE") == (ROOT / "LICENSE").read_text("utf-8")
    assert "Typing :: Typed" in DISTRIBUTION.metadata.get_all("Classifier")
    assert f"## {DISTRIBUTION.version}" in (ROOT / "CHANGELOG.md").read_text("utf-8")
    for program in DISTRIBUTION.entry_points.names:
        assert "usage:" in subprocess.check_output([SCRIPTS / program, "--help"], text=True)


def check_main_job(folder):
    """Train, save, load and classify, in Python and by the commands, which must agree."""
    X, y, X_test, y_test = (
        l1logreg.read_matrix_market(DATA / f"{part}_{kind}.mtx")
        for part in ("train", "test")
        for kind in ("features", "classes")
    )
    model = l1logreg.fit(X, y, alpha=0.1, relative=True)
    assert model.converged
    model.save(folder / "saved.mtx")
    predictions = l1logreg.load_model(folder / "saved.mtx").predict(X_test)
    assert np.mean(predictions == y_test.ravel()) > 0.8

    command = [SCRIPTS / "l1logreg"]
    train = ["train", DATA / "train_features.mtx", "trained.mtx", "--labels", DATA / "train_classes.mtx"]
    subprocess.check_call([*command, *train, "--alpha", "0.1", "--relative", "-q"], cwd=folder)
    lines = subprocess.check_output(
        [*command, "predict", "trained.mtx", DATA / "test_features.mtx"], cwd=folder
    )
    assert np.array_equal(np.array(lines.split(), float), predictions)

    # The other models have compiled modules of their own.
    assert l1logreg.fit_svm(X, y).converged and l1logreg.fit_nca(X, y).converged


if __name__ == "__main__":
    check_files()
    check_metadata()
    with tempfile.TemporaryDirectory() as scratch:
        check_main_job(Path(scratch))
    print(f"l1logreg {DISTRIBUTION.version} works from {Path(l1logreg.__file__).parent}")
