"""SIGTERM and Ctrl-C as exceptions, so that a command saves what it can and ends its workers."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

REPEAT_AFTER = 0.2  # seconds


@contextmanager
def ending_on_signals() -> Iterator[None]:
    """Python drops an exception that is raised in a callback from C or in `__del__`. So it is
    raised again and again, until it is found to be on its way out."""

    def on_signal(number: int, frame: object) -> None:
        def leave(*_: object) -> None:
            if not _is_leaving():
                raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

        signal.signal(signal.SIGALRM, leave)
        signal.setitimer(signal.ITIMER_REAL, REPEAT_AFTER, REPEAT_AFTER)
        leave()

    signal.signal(signal.SIGTERM, on_signal)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is for a background job
        signal.signal(signal.SIGINT, on_signal)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _is_leaving() -> bool:
    error = sys.exception()
    while error and not isinstance(error, SystemExit | KeyboardInterrupt):
        error = error.__context__
    return error is not None
