"""Faults that are the user's to fix. Each has an exit code and is shown without a traceback."""


class UserError(Exception):
    """The message names the file, key or row, and says what to do."""

    exit_code: int


class BadInput(UserError):
    """A bad spec, table or option."""

    exit_code = 2


class NotReady(UserError):
    """An earlier stage is missing or stale."""

    exit_code = 3


class ModelFailed(UserError):
    """The user's model or method failed."""

    exit_code = 4


class NotConverged(UserError):
    """Results are written, but a chain did not converge."""

    exit_code = 5


class Overconfident(UserError):
    """A method failed its trials under `--require-pass`."""

    exit_code = 6


class ResultWarning(UserWarning):
    """A doubt about the data or a fit, as Python is told of it. It is in the table `warnings`."""
