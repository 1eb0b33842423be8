"""`core` is the build of `_core` that suits this processor."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import _core as core
else:
    from ._builds import load_kernels

    core = load_kernels("l1logreg._core")

__all__ = ["core"]
