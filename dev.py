#!/usr/bin/env python3
"""Run a project task from a checkout. Each task first builds and installs what it needs, under `.venv`."""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
BUILD_TOOLS = ("meson-python>=0.16", "ninja", "cython>=3.1", "scipy>=1.11")


class Environment:
    """A virtual environment with a build of the checkout."""

    def __init__(self, name: str, extras: str = "", *meson_options: str) -> None:
        folder = ROOT / ".venv" / name
        self.bin = folder / "bin"
        self.variables = {**os.environ, "PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}"}
        if not (self.bin / "pip").exists():
            venv.create(folder, with_pip=True)
        print("Building l1logreg; the first time takes a few minutes.", file=sys.stderr)
        install = ("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
        self.run(*install, "pip>=23.1", *BUILD_TOOLS)
        # A build folder that stays makes later builds incremental.
        settings = [
            f"-Cbuild-dir={folder / 'build'}",
            *(f"-Csetup-args={option}" for option in meson_options),
        ]
        self.run(*install, "--no-build-isolation", *settings, f".{extras}")

    def run(self, program: str, *arguments: str | Path) -> None:
        status = subprocess.call([self.bin / program, *arguments], cwd=ROOT, env=self.variables)
        if status != 0:
            sys.exit(status)


def example(arguments: list[str]) -> None:
    """train on the small example, and classify its test rows"""
    environment, data, results = Environment("main"), Path("examples/data"), Path("build/example")
    (ROOT / results).mkdir(parents=True, exist_ok=True)
    model, predictions = results / "model.mtx", results / "predictions.txt"
    train = ["train", data / "train_features.mtx", model, "--labels", data / "train_classes.mtx"]
    predict = [
        "predict",
        model,
        data / "test_features.mtx",
        predictions,
        "--labels",
        data / "test_classes.mtx",
    ]
    for command in ([*train, "--alpha", "0.1", "--relative", "--standardize", *arguments], predict):
        print("\n$ l1logreg", *command, flush=True)
        environment.run("l1logreg", *command)


def test(arguments: list[str]) -> None:
    """run the tests; further arguments go to pytest"""
    Environment("main", "[test]").run("python", "-m", "pytest", *arguments)


def lint(arguments: list[str]) -> None:
    """run ruff, cython-lint and mypy"""
    environment = Environment("main", "[test,lint]")
    environment.run("ruff", "check", *arguments)
    environment.run("ruff", "format", "--check")
    environment.run("cython-lint", *sorted([*ROOT.glob("src/**/*.pyx"), *ROOT.glob("src/**/*.px[di]")]))
    environment.run("mypy")


def sanitized_environment() -> Environment:
    options = ("-Dboundscheck=true", "-Db_sanitize=address", "-Ddebug=true", "-Doptimization=1")
    environment = Environment("sanitized", "[test]", *options, "-Dvector_builds=avx512")
    runtimes = [
        subprocess.check_output([os.environ.get("CC", "cc"), f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    environment.variables |= {"LD_PRELOAD": " ".join(runtimes), "ASAN_OPTIONS": "detect_leaks=0"}
    environment.variables["PYTHONMALLOC"] = "malloc"  # or small buffers would hide in Python's own pools
    return environment


def sanitize(arguments: list[str]) -> None:
    """run the tests on a bounds-checked build under GCC's AddressSanitizer"""
    sanitized_environment().run("python", "-m", "pytest", "--capture=sys", *arguments)


def fuzz(arguments: list[str]) -> None:
    """fuzz the file readers on that build, as in `fuzz --seconds 60`"""
    sanitized_environment().run("python", "tests/io/fuzz.py", *arguments)


def bench(arguments: list[str]) -> None:
    """run a benchmark suite, such as `fit`"""
    environment = Environment("main", "[sklearn,plot]")
    # The benchmark runs in the checkout, so folders must be named from wherever this was called.
    environment.run("python", "-m", "bench", *(os.path.abspath(a) if "/" in a else a for a in arguments))


def main() -> None:
    tasks = {task.__name__: task for task in (example, test, lint, sanitize, fuzz, bench)}
    listing = "\n".join(f"  {name:<10}{task.__doc__}" for name, task in tasks.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"tasks:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("task", choices=tasks)
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    parsed = parser.parse_args()
    tasks[parsed.task](parsed.arguments)


if __name__ == "__main__":
    main()
