"""Work shared among forked processes, so that an item that crashes or hangs costs only itself.

No worker, and nothing that a worker started, outlives the process that forked it.
"""

import atexit
import multiprocessing
import os
import select
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar

import psutil

from mmu_cli.errors import UserError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

PATIENCE = 1.0  # seconds between looks for a dead worker whose children hold its pipe open
GRACE = 5.0  # seconds from SIGTERM to SIGKILL, in which srun and mpirun end their remote tasks
KILLS = (-signal.SIGKILL, -signal.SIGTERM)  # exit codes of a process that another one ended


@dataclass(frozen=True)
class Lost:
    """Stands for the outcome of an item whose worker crashed, or was `interrupted` from outside."""

    reason: str
    interrupted: bool = False


def in_parallel(
    work: Callable[[Item], Outcome], items: Sequence[Item], jobs: int, timeout: float | None = None
) -> Generator[tuple[Item, Outcome | Lost]]:
    """Each item with what `work` returned for it, in the order in which they end.

    The workers inherit the items, which need not be picklable. Leaving the loop ends the workers.
    """
    with closing(Pool[int, Outcome](lambda at: work(items[at]), jobs, timeout)) as pool:
        for position, outcome in pool.map(range(len(items))):
            yield items[position], outcome


def isolated(work: Callable[[], Outcome], timeout: float | None) -> Outcome | Lost:
    """What `work` returns when it is called in a worker: this one, if we are in one."""
    if can_work_here(1, timeout):
        return work()
    [(_, outcome)] = in_parallel(lambda _: work(), [None], 1, timeout)
    return outcome


def can_work_here(jobs: int, timeout: float | None) -> bool:
    """Whether this process is a worker, and can do work that needs no other and no timeout.

    So a trial's worker calls users' code itself, and imports it once for all its trials.
    """
    return multiprocessing.current_process().name == __name__ and jobs == 1 and timeout is None


def ending(code: int) -> str:
    """A process's exit code in words."""
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with code {code}"


class Pool(Generic[Item, Outcome]):
    """Up to `jobs` workers that call `work`. They start when needed, and live until `close`."""

    def __init__(self, work: Callable[[Item], Outcome], jobs: int, timeout: float | None) -> None:
        self._work, self._jobs, self._timeout = work, jobs, timeout
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, Item] = {}
        self._looked = time.monotonic()

    def map(self, items: Iterable[Item]) -> Generator[tuple[Item, Outcome | Lost]]:
        """Each item with its outcome, as they end. What `work` raises is raised here.

        A worker gets its next item only once the caller has dealt with its last outcome, so a
        caller that saves outcomes never has more than `jobs` unsaved.
        """
        waiting = iter(items)
        try:
            self._start(islice(waiting, self._jobs))
            while self._busy:
                for worker, outcome in self._ended():
                    item = self._busy.pop(worker)
                    if not isinstance(outcome, Lost):
                        self._idle.append(worker)
                    yield item, outcome
                    self._start(islice(waiting, 1))
        finally:
            abandoned, self._busy = list(self._busy), {}
            _stop(abandoned)

    def close(self) -> None:
        """End every worker, and all that it started."""
        workers, self._idle, self._busy = [*self._idle, *self._busy], [], {}
        _stop(workers)

    def _start(self, items: Iterable[Item]) -> None:
        for item in items:
            worker = self._idle.pop() if self._idle else _Worker(self._work)
            self._busy[worker] = item
            worker.send(item)

    def _ended(self) -> Iterator[tuple["_Worker", Any]]:
        """Wait a little, and give the workers that have finished, died or run out of time."""
        pause = min(PATIENCE, self._timeout / 10) if self._timeout else PATIENCE
        workers, poll = {worker.connection.fileno(): worker for worker in self._busy}, select.poll()
        for number in workers:
            poll.register(number, select.POLLIN)
        for number, _ in poll.poll(1000 * pause):
            yield workers[number], workers[number].receive()
        if time.monotonic() - self._looked >= pause:
            self._looked = time.monotonic()
            yield from self._stuck()

    def _stuck(self) -> Iterator[tuple["_Worker", Lost]]:
        for worker in list(self._busy):
            if worker.connection.poll():
                continue
            if not worker.process.is_alive():
                yield worker, worker.lose()
            elif self._timeout and time.monotonic() - worker.since > self._timeout:
                _stop([worker])
                yield worker, Lost(f"it was killed at its timeout of {self._timeout:g} s", True)


class _Worker:
    """A process that leads a group of its own, and is sent one item at a time."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        context = multiprocessing.get_context("fork")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(work, theirs), name=__name__)
        # A worker of a user's own pool may have no children, lest it orphan them. Ours end with it.
        ours = multiprocessing.current_process()
        was_daemon, ours.daemon = ours.daemon, False
        try:
            self.process.start()
        finally:
            ours.daemon = was_daemon
        theirs.close()
        atexit.register(self.stop)  # or else multiprocessing would wait for it
        self.since = 0.0

    def send(self, item: object) -> None:
        self.since = time.monotonic()
        with suppress(OSError):  # `receive` reports a worker that has died
            self.connection.send(item)

    def receive(self) -> Any:
        try:
            outcome, error = self.connection.recv()
        except (EOFError, OSError):
            return self.lose()
        if error:
            raise error
        return outcome

    def lose(self) -> Lost:
        self.process.join(timeout=0.2)  # a dying process closes its files just before it ends
        self.stop()
        code = self.process.exitcode or 0
        return Lost(f"its process {ending(code)}", code in KILLS)

    def stop(self) -> None:
        _stop([self])


def _stop(workers: Sequence[_Worker]) -> None:
    """End the workers and all that they started."""
    if running := [each for each in workers if not each.connection.closed]:
        _end_families({each.process.pid or 0 for each in running})
    for worker in running:
        atexit.unregister(worker.stop)
        worker.connection.close()
        worker.process.join()


def _end_families(leaders: set[int]) -> None:
    """SIGTERM, then SIGKILL. Killed outright, srun would leave its step holding the CPUs."""
    family = _relatives(leaders)
    try:
        _signal(family, signal.SIGTERM)
        deadline, pause = time.monotonic() + GRACE, 0.001
        while (family := list(filter(_is_alive, family))) and time.monotonic() < deadline:
            time.sleep(pause := min(2 * pause, 0.1))
    finally:
        _signal(family, signal.SIGKILL)
        for leader in leaders:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(leader, signal.SIGKILL)


def _relatives(leaders: set[int]) -> list[psutil.Process]:
    """Descendants may have left the group, as mpirun's do, and orphans are only in the group.

    Parents come first, or a script would see its child end and go on to its next line.
    """
    descendants, group = [], []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if pid in leaders:
                descendants += [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
            elif os.getpgid(pid) in leaders:
                group.append(psutil.Process(pid))
    return [each for each in dict.fromkeys(descendants + group) if each.pid != os.getpid()]


def _signal(processes: Iterable[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _serve(work: Callable[[Any], Any], connection: Connection) -> None:
    os.setsid()  # so Ctrl-C reaches only the parent, which ends us
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.dup2(2, 1)  # stdout is for tables, whatever a user's code or its libraries print
    sys.stdout = sys.stderr = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send(_attempt(work, connection.recv()))
    _end_families({os.getpid()})


def _attempt(work: Callable[[Any], Any], item: object) -> tuple[Any, BaseException | None]:
    try:
        return work(item), None
    except (UserError, OSError, MemoryError) as error:
        return None, error
    except Exception:
        return None, RuntimeError(f"in a worker process:\n{traceback.format_exc()}")


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    _end_families({os.getpid()})
