"""Benchmark l1logreg against its peers, on synthetic data or on a folder of real data."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from threadpoolctl import threadpool_limits

from bench import report
from bench.cache import cache_folder
from bench.cases import Case
from bench.datasets import load_dataset
from bench.environments import Unavailable
from bench.race import Result, Rules
from bench.solvers import OURS, PEERS
from bench.suites import SUITES
from bench.worker import Worker


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise ValueError(text)
    return float(text)


def count(text: str) -> int:
    return int(positive(str(int(text))))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    commands = parser.add_subparsers(dest="suite", required=True)
    for name, suite in SUITES.items():
        command = commands.add_parser(name, help=suite.description)
        command.set_defaults(peers=suite.peers, alphas=None)
        add = command.add_argument
        add("--data", type=Path, metavar="FOLDER", help="use the real data sets in this folder")
        add("--sets", nargs="+", metavar="NAME", help="these data sets only")
        if len(suite.cases[0]) == 1:
            add("--alphas", nargs="+", type=positive, metavar="R", help="fractions of alpha_max")
        if suite.peers:
            add("--peers", nargs="+", choices=[*suite.peers, "none"], help="these peers only")
        add("--threads", type=count, default=1, help="for each solver that can use them (default 1)")
        add(
            "--repeats", type=count, default=Rules.repeats, help="most runs to take the best of (%(default)s)"
        )
        add("--limit", type=positive, default=Rules.limit, help="seconds for a run of a peer (%(default)s)")
        add("--output", type=Path, metavar="FOLDER", help="for the table and plot (default: in the cache)")
    return parser.parse_args()


def cases(arguments: argparse.Namespace, skipped: list[str]) -> Iterator[Case]:
    """Yield the cases asked for, loading one data set at a time, and add the missing sets to `skipped`."""
    suite = SUITES[arguments.suite]
    for name in arguments.sets or (suite.real_sets if arguments.data else suite.synthetic_sets):
        try:
            data = load_dataset(name, arguments.data)
        except FileNotFoundError as error:
            skipped.append(f"Skipped {name}: {error}.")
            continue
        for ratios in [(ratio,) for ratio in arguments.alphas] if arguments.alphas else suite.cases:
            yield Case(data, ratios)


def main() -> None:
    arguments = parse_arguments()
    suite, rules = SUITES[arguments.suite], Rules(arguments.repeats, arguments.limit)
    output = arguments.output or cache_folder("results")
    output.mkdir(parents=True, exist_ok=True)
    rows, races, skipped = [], [], []
    # Our own BLAS threads would go on spinning while a solver is timed.
    with threadpool_limits(1), ExitStack() as stack:
        ours, peers = stack.enter_context(closing(Worker(OURS, arguments.threads))), []
        for name in (name for name in suite.peers if name in arguments.peers):
            try:
                peers.append(stack.enter_context(closing(Worker(PEERS[name], arguments.threads))))
            except Unavailable as reason:
                skipped.append(f"Skipped {name}: {reason}.")
                print(skipped[-1], file=sys.stderr)
        for case in cases(arguments, skipped):
            result = suite.measure(case, ours, peers, rules)
            if isinstance(result, Result):
                races.append(result)
            rows.append(report.race_row(result) if isinstance(result, Result) else result)
            print("; ".join(f"{heading} {cell}" for heading, cell in rows[-1].items()), file=sys.stderr)
    if not rows:
        sys.exit("\n".join(["Nothing was measured.", *skipped]))

    parts = [f"# {arguments.suite}: {suite.description}", report.machine(arguments.threads), *skipped]
    parts += [report.markdown_table(rows), *([report.race_summary(races), report.LEGEND] if races else [])]
    text, table = "\n\n".join(parts), output / f"{arguments.suite}.md"
    table.write_text(text + "\n")
    print(text, f"Wrote {table}", sep="\n\n")
    if any(race.ours.probes and race.peers for race in races):
        try:
            report.plot_accuracy(races, table.with_suffix(".png"))
            print(f"Wrote {table.with_suffix('.png')}")
        except ModuleNotFoundError as error:
            print(f"Skipped the plot: {error}")


if __name__ == "__main__":
    main()
