import os
import subprocess
import sys
from pathlib import Path

import pytest

from l1logreg._builds import OVERRIDE_VARIABLE, available_builds

TESTS = Path(__file__).parents[1]


def run_with_build(build, *arguments):
    environment = {**os.environ, OVERRIDE_VARIABLE: build}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("build", available_builds()[1:])
def test_the_other_builds_of_the_kernels_pass_the_property_tests(build):
    loaded = run_with_build(build, "-c", "from l1logreg._kernel_module import core; print(core.__name__)")
    assert loaded.stdout.strip() == "l1logreg._core" + ("" if build == "baseline" else f"_{build}")
    files = [TESTS / "logistic" / "test_optimality.py", TESTS / "matrix" / "test_conformance.py"]
    result = run_with_build(build, "-m", "pytest", "-q", "-p", "no:cacheprovider", *files)
    assert result.returncode == 0, result.stdout


def test_an_unknown_build_is_named():
    result = run_with_build("mmx", "-c", "import l1logreg; l1logreg.fit")
    assert "'mmx'" in result.stderr
    assert available_builds()[0] in result.stderr
