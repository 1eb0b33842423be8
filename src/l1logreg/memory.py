"""Refusing work that memory cannot hold, before the system kills the process without a word."""

import os


def memory_shortage(n_bytes: int) -> str | None:
    """Return words to end a refusal with if this machine's memory cannot hold `n_bytes`, else None."""
    if not hasattr(os, "sysconf"):
        return None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if n_bytes <= memory:
        return None
    return f"needs {n_bytes / 1e9:,.1f} GB of memory, and this machine has {memory / 1e9:,.1f} GB"
