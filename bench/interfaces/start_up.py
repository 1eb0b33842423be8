"""What a fresh process pays before any work."""

import json
import tomllib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from bench.files import python
from bench.interfaces.timing import Job, Plan, Row, cells
from l1logreg.cli.main import COMMANDS

PROGRAMS = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["scripts"]
NEEDED = "import numpy, scipy.sparse, scipy.linalg.cython_blas"
EXTRAS = ("sklearn", "matplotlib", "dask", "distributed", "pandas", "psutil", "tqdm")
MOST_IMPORT_SECONDS, MOST_HELP_SECONDS = 0.03, 0.1
FRESH_PROCESSES_A_SECOND = 10

TIME_IMPORT = f"""
import io, json, sys, time
start = time.perf_counter()
{NEEDED}
needed = time.perf_counter() - start
X, y = numpy.sin(numpy.arange(200.0)).reshape(40, 5), numpy.arange(40) % 2
start = time.perf_counter()
exec(sys.argv[1])
print(json.dumps([time.perf_counter() - start, needed, [name for name in {EXTRAS} if name in sys.modules]]))
"""


def command(program: str, *arguments: object) -> Job:
    """Return a job that runs one of the programs, as its installed script does."""
    module, function = PROGRAMS[program].split(":")
    return partial(python, f"import sys; from {module} import {function}; sys.exit({function}())", *arguments)


def importing(plan: Plan) -> Iterator[Row]:
    """Imports, after those of NumPy and SciPy. Target: at most 30 ms, and no optional extra"""
    names = ("fit", "cross_validate", "fit_svm", "read_svmlight")
    imports = ["import l1logreg", *(f"from l1logreg import {name}" for name in names)]
    # These have no target: they also do work, or load SciPy's optimizers.
    first_fit = "import l1logreg; model = l1logreg.fit(X, y, 0.01)"
    for code in *imports, first_fit, f"{first_fit}; model.save(io.BytesIO())", "from l1logreg import fit_nca":
        count = 1 + int(FRESH_PROCESSES_A_SECOND * plan.seconds)
        runs = [json.loads(python(TIME_IMPORT, code)) for _ in range(count)]
        (seconds, needed), extras = np.min([run[:2] for run in runs], axis=0), runs[0][2]
        row = {"code": f"`{code}`"} | cells(seconds, needed, "NumPy and SciPy")
        row["extras loaded"] = ", ".join(extras) or "none"
        if code in imports:
            row["target"] = "met" if seconds <= MOST_IMPORT_SECONDS and not extras else "MISSED"
        yield row


def helping(plan: Plan) -> Iterator[Row]:
    """The whole process of each command's help. Target: at most 100 ms"""
    lines = [[name] for name in PROGRAMS if "-" not in name] + [["l1logreg", name] for name in COMMANDS]
    for words in lines:
        seconds, bare = plan.times(command(*words, "--help"), partial(python, "pass"))
        row = {"command": " ".join([*words, "--help"])} | cells(seconds, bare, "python -c pass")
        yield row | {"target": "met" if seconds <= MOST_HELP_SECONDS else "MISSED"}
