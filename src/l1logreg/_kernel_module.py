"""`core` is the build of `_core` that suits this processor."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from . import _core as core
else:
    from ._builds import load_kernels

    core = load_kernels("l1logreg._core")

# glibc keeps freed memory for reuse only up to the size of the largest block freed so far. Freeing one
# untouched block spares each small fit the faults of fresh pages, which can cost more than its arithmetic.
np.empty(30 << 20, np.uint8)

__all__ = ["core"]
