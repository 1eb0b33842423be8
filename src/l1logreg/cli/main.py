"""The `l1logreg` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from .running import Parser, UsageError, run

# Each is a module in `commands/` with EXAMPLES, `add_arguments(parser)` and `run(arguments)`.
COMMANDS = {
    "train": "Fit a model and write it to a file.",
    "predict": "Apply a model, and report its accuracy where labels are known.",
    "path": "Fit a model for each of a range of penalty strengths.",
    "nca": "Select features that matter alone or jointly, by neighborhood component analysis.",
    "convert": "Convert between SVMlight and Matrix Market, or to a memory-mapped data set.",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run `l1logreg` and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    if argv and argv[0] in COMMANDS:
        command = import_module(f".commands.{argv[0]}", __package__)
        parser = Parser(f"l1logreg {argv[0]}", COMMANDS[argv[0]], command.EXAMPLES)
        command.add_arguments(parser)
        return run(parser, command.run, argv[1:])

    listing = "".join(f"\n  {name:<10}{summary}" for name, summary in COMMANDS.items())
    parser = Parser("l1logreg", f"Fit sparse classifiers and apply them.\n\ncommands:{listing}")
    parser.usage = "l1logreg COMMAND [options] FILE ..."
    parser.add_argument("command", metavar="COMMAND", nargs="?", help="'l1logreg COMMAND --help' tells more")
    return run(parser, _refuse, argv[:1])


def _refuse(arguments: argparse.Namespace) -> int:
    unknown = f"{arguments.command!r} is not a command; " if arguments.command else ""
    raise UsageError(f"{unknown}choose one of {', '.join(COMMANDS)}")
