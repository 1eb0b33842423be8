import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import l1logreg
from logistic_oracle import random_data

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX signals")

DATA = """
    import numpy as np, l1logreg
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2500)) + 3 * rng.normal(size=(3000, 1))
    y = X[:, :500] @ rng.normal(size=500) > 0
"""


def python(script, **options):
    return subprocess.Popen([sys.executable, "-c", textwrap.dedent(DATA + script)], text=True, **options)


def test_concurrent_fits_give_identical_bits_and_restore_blas():
    X, y = random_data(np.random.default_rng(0), 2000, 200)

    def fit(_):
        return l1logreg.fit(X, y, 0.01, relative=True).coef.tobytes()

    alone, pools = fit(0), threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fit, range(8))) == {alone}
    assert threadpool_info() == pools


def test_a_forked_child_can_fit():
    script = """
    import os, signal
    l1logreg.fit(X, y, 0.3, relative=True, n_threads=2)
    serial = l1logreg.fit(X, y, 0.3, relative=True, n_threads=1).coef
    if os.fork() == 0:
        signal.alarm(100)
        os._exit(int((l1logreg.fit(X, y, 0.3, relative=True, n_threads=2).coef != serial).any()))
    raise SystemExit(os.wait()[1] != 0)
    """
    assert python(script).wait(120) == 0


@pytest.mark.parametrize("solver", ["newton", "interior-point"])
def test_ctrl_c_reaches_the_kernels(solver):
    script = f"""

    def announce(entry):
        if entry.iteration >= 6:
            print("deep in the fit", flush=True)
    try:
        l1logreg.fit(X, y, 1e-7, solver={solver!r}, tol=0, callback=announce)
    except KeyboardInterrupt:
        print("still usable:", l1logreg.fit(X, y, 0.5, relative=True).converged)
    """
    with python(script, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[0].endswith("still usable: True\n")
