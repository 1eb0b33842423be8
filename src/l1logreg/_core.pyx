"""The compiled core."""

include "_kernels/runtime.pxi"
include "_kernels/lines.pxi"
include "_kernels/passes.pxi"
include "_kernels/transfer.pxi"
include "_kernels/storage.pxi"
