"""Choose, at import, among the builds of a kernel module for different vector instructions."""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from ._cpu import supported_builds

OVERRIDE_VARIABLE = "L1LOGREG_KERNELS"


def available_builds(module: str = "l1logreg._core") -> list[str]:
    """Return the builds of `module` that are installed and can run here, fastest first."""
    return [build for build in supported_builds() if find_spec(_name_of(module, build))]


def load_kernels(module: str) -> ModuleType:
    """Import the fastest build of `module`, or the one that the environment names."""
    available = available_builds(module)
    build = os.environ.get(OVERRIDE_VARIABLE) or available[0]
    if build not in available:
        raise ImportError(f"{OVERRIDE_VARIABLE} is {build!r}, but this machine has {', '.join(available)}")
    return import_module(_name_of(module, build))


def _name_of(module: str, build: str) -> str:
    return module if build == "baseline" else f"{module}_{build}"
