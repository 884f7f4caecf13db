"""Warnings: doubts about the data or a fit, raised wherever they are noticed.

A warning is for what is uncertain. What is wrong is made right, or refused with a `BadInput`.
The stage that is at work collects the warnings, and stores them with the artifact that it makes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(frozen=True)
class StudyWarning:
    """One doubt. `kind` is a short label such as `dropped-runs`, and `method` may be empty.

    The message says what was seen, and what the user can do about it. One that is not `stored` is
    about this command or this machine, and says nothing of the results.
    """

    kind: str
    message: str
    method: str = ""
    stored: bool = field(default=True, compare=False)


_collecting: ContextVar[list[StudyWarning] | None] = ContextVar("warnings", default=None)


def warn(kind: str, message: str, stored: bool = True) -> None:
    """Hand a warning to the innermost `collected` block, once. Outside any, it is dropped."""
    found, warning = _collecting.get(), StudyWarning(kind, message, stored=stored)
    if found is not None and warning not in found:
        found.append(warning)


@contextmanager
def collected() -> Iterator[list[StudyWarning]]:
    """Gives the list that the block's warnings are added to, in this thread and process."""
    found: list[StudyWarning] = []
    token = _collecting.set(found)
    try:
        yield found
    finally:
        _collecting.reset(token)
