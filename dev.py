#!/usr/bin/env python3
"""Run a project task from a checkout. Each task first builds and installs what it needs, under `.venv`."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent
DIST = ROOT / "dist"
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
WHEEL_VARIABLE = "L1LOGREG_WHEEL"  # names a wheel for tasks to install, in place of compiling the checkout


class Environment:
    """A virtual environment. Its programs run in the checkout."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.bin = folder, folder / "bin"
        self.variables = {**os.environ, "PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}"}
        if not (self.bin / "pip").exists():
            venv.create(folder, with_pip=True)

    def run(self, program: str, *arguments: str | Path) -> None:
        status = subprocess.call([self.bin / program, *arguments], cwd=ROOT, env=self.variables)
        if status != 0:
            sys.exit(status)

    def install(self, *arguments: str | Path) -> None:
        self.run("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *arguments)

    def install_checkout(self, extras: str, *meson_options: str) -> None:
        print("Building l1logreg; the first time takes a few minutes.", file=sys.stderr)
        self.install("pip>=23.1", "ninja", *PYPROJECT["build-system"]["requires"])
        settings = [f"-Csetup-args={option}" for option in meson_options]
        # A build folder that stays makes later builds incremental.
        self.install("--no-build-isolation", f"-Cbuild-dir={self.folder / 'build'}", *settings, f".{extras}")

    def install_wheel(self, wheel: Path, extras: str, *requirements: str) -> None:
        self.install("--force-reinstall", "--no-deps", wheel)  # an earlier build has the same version
        self.install(f"{wheel}{extras}", *requirements)


def main_environment(extras: str = "") -> Environment:
    environment = Environment(ROOT / ".venv" / "main")
    if wheel := os.environ.get(WHEEL_VARIABLE):
        environment.install_wheel(Path(wheel).resolve(), extras)
    else:
        environment.install_checkout(extras)
    return environment


def sanitized_environment() -> Environment:
    environment = Environment(ROOT / ".venv" / "sanitized")
    # A build that this processor cannot run would only cost time.
    processor = Path("/proc/cpuinfo").read_text()
    builds = ",".join(build for build in ("avx2", "avx512") if build in processor)
    options = ("-Dboundscheck=true", "-Db_sanitize=address", "-Ddebug=true", "-Doptimization=1")
    environment.install_checkout("[test]", *options, f"-Dvector_builds={builds}")
    runtimes = [
        subprocess.check_output([os.environ.get("CC", "cc"), f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    environment.variables |= {"LD_PRELOAD": " ".join(runtimes), "ASAN_OPTIONS": "detect_leaks=0"}
    environment.variables["PYTHONMALLOC"] = "malloc"  # or small buffers would hide in Python's own pools
    return environment


def distribution(pattern: str) -> Path:
    return next(DIST.glob(pattern), None) or sys.exit("Run `python3 dev.py dist` first.")


@contextmanager
def snapshot() -> Iterator[Path]:
    """Yield a repository whose one commit is the working tree, since Meson packs only what is committed."""
    with tempfile.TemporaryDirectory() as folder:
        git = [
            "git",
            "-C",
            folder,
            "-c",
            "user.name=l1logreg",
            "-c",
            "user.email=",
            "-c",
            "commit.gpgsign=no",
        ]
        for step in (["init", "-q"], [f"--work-tree={ROOT}", "add", "-A"], ["commit", "-qm", "Snapshot"]):
            subprocess.check_call([*git, *step])
        subprocess.check_call([*git, "reset", "-q", "--hard"])
        yield Path(folder)


def check_clean_install(source: str | Path, *pip_arguments: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        environment = Environment(Path(folder))
        environment.install(*pip_arguments, source)
        environment.run("python", "-I", "tests/release/check_install.py")


def example(arguments: list[str]) -> None:
    """train on the small example, and classify its test rows"""
    environment, data, results = main_environment(), Path("examples/data"), Path("build/example")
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
    main_environment("[test]").run("python", "-m", "pytest", *arguments)


def lint(arguments: list[str]) -> None:
    """run ruff, cython-lint and mypy"""
    environment = main_environment("[test,lint]")
    environment.run("ruff", "check", *arguments)
    environment.run("ruff", "format", "--check")
    environment.run("cython-lint", *sorted([*ROOT.glob("src/**/*.pyx"), *ROOT.glob("src/**/*.px[di]")]))
    environment.run("mypy")


def dist(arguments: list[str]) -> None:
    """build an sdist and a wheel from it, and check the wheel in a clean environment"""
    environment = Environment(ROOT / ".venv" / "dist")
    environment.install("build")
    shutil.rmtree(DIST, ignore_errors=True)
    with snapshot() as source:
        environment.run("python", "-m", "build", "--quiet", "--outdir", DIST, *arguments, source)
    check_clean_install(distribution("*.whl"))


def install(arguments: list[str]) -> None:
    """check a clean install from `sdist` or `git`; further arguments go to pip"""
    match arguments:
        case ["sdist", *pip_arguments]:
            check_clean_install(distribution("*.tar.gz"), *pip_arguments)
        case ["git", *pip_arguments]:
            check_clean_install(f"git+{ROOT.as_uri()}", *pip_arguments)
        case _:
            sys.exit("usage: dev.py install {sdist,git} [PIP ARGUMENTS]")


def oldest(arguments: list[str]) -> None:
    """run the tests on the wheel from `dist`, with the oldest dependencies that it allows"""
    project = PYPROJECT["project"]
    requirements = [*project["dependencies"], *project["optional-dependencies"]["test"]]
    environment = Environment(ROOT / ".venv" / "oldest")
    environment.install_wheel(distribution("*.whl"), "", *(r.replace(">=", "==") for r in requirements))
    # Old libraries use what their own dependencies have since deprecated. The main tests allow no such use.
    environment.run("python", "-m", "pytest", "-W", "ignore::DeprecationWarning", *arguments)


def sanitize(arguments: list[str]) -> None:
    """run the tests on a bounds-checked build under GCC's AddressSanitizer"""
    sanitized_environment().run("python", "-m", "pytest", "--capture=sys", *arguments)


def fuzz(arguments: list[str]) -> None:
    """fuzz the file readers on that build, as in `fuzz --seconds 60`"""
    sanitized_environment().run("python", "tests/io/fuzz.py", *arguments)


def bench(arguments: list[str]) -> None:
    """run a benchmark suite, such as `fit`"""
    environment = main_environment("[sklearn,plot]")
    # The benchmark runs in the checkout, so folders must be named from wherever this was called.
    environment.run("python", "-m", "bench", *(os.path.abspath(a) if "/" in a else a for a in arguments))


def main() -> None:
    tasks = {
        task.__name__: task for task in (example, test, lint, dist, install, oldest, sanitize, fuzz, bench)
    }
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
