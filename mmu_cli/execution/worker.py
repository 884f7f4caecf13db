"""A forked process that works on one item at a time, and that never outlives its parent."""

import atexit
import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import psutil

from mmu_cli.errors import UserError


@dataclass(frozen=True)
class Lost:
    """Stands for the result of an item whose worker crashed or ran out of time."""

    reason: str


def in_worker() -> bool:
    return multiprocessing.current_process().name == __name__


def ending(code: int) -> str:
    """A process's exit code in words."""
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with code {code}"


class Worker:
    """Being forked, it has `work` and the items already: only positions and results are sent."""

    def __init__(self, work: Callable[[int], Any]) -> None:
        context = multiprocessing.get_context("fork")
        self.connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(work, theirs), name=__name__)
        self._process.start()
        theirs.close()
        atexit.register(self.stop)  # or else multiprocessing would wait for it
        self.position, self.since = 0, 0.0

    @property
    def alive(self) -> bool:
        return self._process.is_alive()

    def start(self, position: int) -> None:
        self.position, self.since = position, time.monotonic()
        with contextlib.suppress(OSError):  # `result` reports a worker that has died
            self.connection.send(position)

    def result(self) -> Any:
        """What `work` returned, or `Lost`. What it raised is raised here."""
        try:
            result, error = self.connection.recv()
        except (EOFError, OSError):
            return self.lose()
        if error:
            raise error
        return result

    def lose(self) -> Lost:
        self._process.join(timeout=0.2)  # a dying process closes its files just before it ends
        return Lost(f"its process {ending(self.stop())}")

    def stop(self) -> int:
        """Kill the worker and all that it started, and give its exit code."""
        if not self.connection.closed:
            atexit.unregister(self.stop)
            self.connection.close()
            _kill_family(self._process.pid or 0)
            self._process.kill()  # it may be too young to lead a group
            self._process.join()
        return self._process.exitcode or 0


def _kill_family(leader: int) -> None:
    """Descendants may have left the group, as mpirun's do, and orphans are only in the group."""
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(leader).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _serve(work: Callable[[int], Any], connection: Connection) -> None:
    os.setsid()  # so Ctrl-C reaches only the parent, which ends us
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.dup2(2, 1)  # stdout is for tables, whatever a user's code or its libraries print
    sys.stdout = sys.stderr = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            connection.send(_attempt(work, connection.recv()))
    _kill_family(os.getpid())


def _attempt(work: Callable[[int], Any], position: int) -> tuple[Any, BaseException | None]:
    try:
        return work(position), None
    except (UserError, OSError, MemoryError) as error:
        return None, error
    except Exception:
        return None, RuntimeError(f"in a worker process:\n{traceback.format_exc()}")


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    _kill_family(os.getpid())
