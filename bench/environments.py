"""Finding the peers, or installing them into the cache."""

import shutil
import subprocess
import sys
from pathlib import Path

from bench.cache import cache_folder


class Unavailable(Exception):
    """A peer can be neither found nor installed here."""


def python_with(name: str, *requirements: str) -> str:
    """Return the interpreter of a virtual environment that holds `requirements`."""
    folder = cache_folder("environments") / name
    python, receipt = folder / "bin" / "python", folder / "installed.txt"
    if not receipt.exists() or receipt.read_text().split() != list(requirements):
        print(f"Installing {' '.join(requirements)} into {folder}", file=sys.stderr)
        _install(sys.executable, "-m", "venv", folder)
        _install(python, "-m", "pip", "install", *requirements)
        receipt.write_text("\n".join(requirements))
    return str(python)


def rscript_with_glmnet() -> str:
    """Return an Rscript with glmnet 5: the cache's, the one on the PATH, or a new one from conda-forge."""
    folder = cache_folder("environments") / "glmnet"
    cached = str(folder / "bin" / "Rscript")
    check = "stopifnot(packageVersion('glmnet') >= '5.0')"
    for rscript in filter(None, map(shutil.which, [cached, "Rscript"])):
        if subprocess.run([rscript, "-e", check], capture_output=True).returncode == 0:
            return rscript
    if not shutil.which("micromamba"):
        raise Unavailable("found no Rscript with glmnet 5, and no micromamba to install one")
    print(f"Installing r-glmnet into {folder}", file=sys.stderr)
    _install("micromamba", "create", "--yes", "--prefix", folder, "--channel", "conda-forge", "r-glmnet>=5")
    return cached


def _install(*command: str | Path) -> None:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        raise Unavailable("its installation failed: " + result.stdout.strip().rpartition("\n")[2])
