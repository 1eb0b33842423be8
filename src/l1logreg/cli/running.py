"""What every program shares: parsing, exit statuses, and errors as one line."""

import argparse
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

SUCCESS, BAD_INPUT, BAD_USAGE, NOT_CONVERGED = 0, 1, 2, 3
INTERRUPTED, BROKEN_PIPE, TERMINATED = 130, 141, 143  # 128 plus the signal, as shells report it

_STATUSES = "exit status: 0 success, 1 bad input or a failed write, 2 bad usage, 3 the fit did not converge"


class UsageError(Exception):
    """The command line asks for something that makes no sense."""


class Parser(argparse.ArgumentParser):
    """A parser with --version, whose errors are short and whose epilog keeps its lines."""

    def __init__(self, prog: str, description: str, examples: str = "", short_help: bool = True) -> None:
        super().__init__(
            prog,
            description=description,
            epilog=f"{examples}\n{_STATUSES}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            add_help=False,
            allow_abbrev=False,  # or a new option could break a script
        )
        self.add_argument(*["-h"] * short_help, "--help", action="help", help="show this help and exit")
        self.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")

    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *unused: Any, **more: Any) -> None:
        from importlib.metadata import version

        print("l1logreg", version("l1logreg"))
        parser.exit()


def run(parser: Parser, work: Callable[[argparse.Namespace], int], argv: Sequence[str] | None) -> int:
    """Parse the command line, do the work, and return the exit status."""

    def say(message: object) -> None:
        print(f"{parser.prog}: {message}", file=sys.stderr)

    argv = sys.argv[1:] if argv is None else list(argv)
    try:
        with warnings.catch_warnings(), _termination_unwinds():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *where, **more: say(f"warning: {message}")
            # Options may stand among the positionals, but argparse's way to allow that mishandles "--".
            status = work(parser.parse_args(argv) if "--" in argv else parser.parse_intermixed_args(argv))
            sys.stdout.flush()
            return status
    except UsageError as error:
        parser.print_usage(sys.stderr)
        say(f"error: {error} (see --help)")
        return BAD_USAGE
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        _abandon_stdout()
        return BROKEN_PIPE
    except OSError as error:
        from ..io.files import name_of

        say(f"error: {name_of(error.filename)}: {error.strerror}" if error.filename else f"error: {error}")
        try:
            sys.stdout.flush()
        except OSError:
            _abandon_stdout()
    except MemoryError as error:
        say(f"error: out of memory. {error}")
    except ValueError as error:
        say(f"error: {error}")
    return BAD_INPUT


def _abandon_stdout() -> None:
    """Keep Python's last flush from failing again, with a traceback."""
    with suppress(OSError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())


@contextmanager
def _termination_unwinds() -> Iterator[None]:
    """Have SIGTERM raise SystemExit, so that half-written outputs are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda *received: sys.exit(TERMINATED))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
