"""Time every feature through every interface: `python -m bench.interfaces [--only SECTION ...]`.

A ratio is our time over the baseline's, taken in turns in the same run, so smaller is better.
"""

import argparse
import os
from collections.abc import Sequence
from unittest import mock

from threadpoolctl import threadpool_limits

from bench.interfaces.applying import predicting, products, storing
from bench.interfaces.start_up import helping, importing
from bench.interfaces.timing import Plan
from bench.interfaces.training import fitting
from bench.report import machine, markdown_table
from bench.worker import THREAD_VARIABLES

SECTIONS = {each.__name__: each for each in (fitting, products, predicting, storing, importing, helping)}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m bench.interfaces", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    add("--threads", type=int, default=1, help="for us and for the baselines (default: 1)")
    add("--scale", type=float, default=1, help="a factor on the sizes of the large inputs")
    add("--seconds", type=float, default=0.5, help="how long a row's jobs take turns (default: 0.5)")
    options = parser.parse_args(argv)
    print(machine(options.threads))
    limits = dict.fromkeys(THREAD_VARIABLES, str(options.threads))
    with mock.patch.dict(os.environ, limits), threadpool_limits(options.threads):
        for name in options.only:
            rows = list(SECTIONS[name](Plan(options.scale, options.seconds)))
            print(f"\n{' '.join(SECTIONS[name].__doc__.split())}\n\n{markdown_table(rows)}", flush=True)


if __name__ == "__main__":
    main()
