"""The library's own exceptions and warnings."""


class FormatError(ValueError):
    """A file cannot be read as the format asked for. The message names the file, line and cause."""


class ConvergenceWarning(UserWarning):
    """A fit stopped before it could certify its tolerance."""
