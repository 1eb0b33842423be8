"""Running a solver in a process of its own, which stays alive between runs and can be stopped in one.

A request is a line of tab-separated `name=value` fields. The adapter answers `started PID` when its clock
starts, and `done SECONDS` once it has written its result, as raw float64, to the file named by `output`.
"""

import os
import select
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.cache import cache_folder
from bench.solvers import Solver

ADAPTERS = Path(__file__).parent / "adapters"
THREAD_VARIABLES = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"]
# These hold OpenBLAS to kernels that were not chosen for the processor.
UNSET_VARIABLES = ["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"]


@dataclass(frozen=True)
class Run:
    """One call of a solver. A run that was stopped has no result, and its limit for a time."""

    seconds: float
    result: np.ndarray | None


class Worker:
    """A solver's process, started at its first run."""

    def __init__(self, solver: Solver, threads: int) -> None:
        self.solver = solver
        self.threads = threads if solver.threaded else 1
        self._command = [solver.interpreter(), str(ADAPTERS / solver.adapter)]
        self._log = cache_folder("logs") / f"{solver.name}.log"
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, request: dict[str, object], limit: float | None = None) -> Run:
        """Make one timed call, and stop it after `limit` seconds."""
        if self._process is None:
            self._start()
        with tempfile.NamedTemporaryFile() as output:
            fields = request | {"threads": self.threads, "output": output.name}
            line = "\t".join(f"{name}={value}" for name, value in fields.items())
            self._process.stdin.write(f"{line}\n".encode())
            pid = int(self._expect("started"))
            if not self._answers_within(pid, limit):
                self._stop(pid)
                return Run(limit, None)
            return Run(float(self._expect("done")), np.fromfile(output.name))

    def close(self) -> None:
        """End the process and its children. The next run starts another."""
        if self._process is not None:
            with self._process as process:
                os.killpg(process.pid, signal.SIGKILL)
            self._process = None

    def _start(self) -> None:
        environment = {name: value for name, value in os.environ.items() if name not in UNSET_VARIABLES}
        environment |= dict.fromkeys(THREAD_VARIABLES, str(self.threads))
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                self._command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
                start_new_session=True,
            )

    def _answers_within(self, pid: int, limit: float | None) -> bool:
        return bool(select.select([self._process.stdout], [], [], limit)[0])

    def _expect(self, word: str) -> str:
        first, _, rest = self._process.stdout.readline().decode().partition(" ")
        if first != word:
            self.close()
            raise RuntimeError(f"{self.solver.name} failed:\n{self._log.read_text()[-2000:]}")
        return rest

    def _stop(self, pid: int) -> None:
        if pid == self._process.pid:
            self.close()
            return
        # A child did the work, and its parent, which holds the compiled code, will fork another.
        os.kill(pid, signal.SIGKILL)
        while self._process.stdout.readline() not in (b"ended\n", b""):
            pass
