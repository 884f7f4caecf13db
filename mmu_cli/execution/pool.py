"""Work shared among processes, so that an item that crashes or hangs costs only itself."""

import contextlib
import selectors
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, TypeVar

from mmu_cli.execution.worker import Lost, Worker, in_worker

Item = TypeVar("Item")
Result = TypeVar("Result")

PATIENCE = 1.0  # seconds between looks for a dead worker whose children hold its pipe open


def in_parallel(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int, timeout: float | None = None
) -> Generator[tuple[Item, Result | Lost]]:
    """Each item with its result, in the order in which they end.

    A worker gets its next item only once the caller has dealt with its last result, so a caller
    that saves results never has more than `jobs` unsaved. Leaving the loop kills the workers.
    """
    waiting = iter(range(len(items)))
    with contextlib.closing(_Pool(lambda position: work(items[position]), timeout)) as pool:
        for _, position in zip(range(jobs), waiting, strict=False):
            pool.hire().start(position)
        while pool.workers:
            for worker, result in pool.ended():
                yield items[worker.position], result
                following = next(waiting, None)
                if following is None or isinstance(result, Lost):
                    pool.dismiss(worker)
                if following is not None:
                    (pool.hire() if isinstance(result, Lost) else worker).start(following)


def isolated(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int, timeout: float | None
) -> Generator[tuple[Item, Result | Lost]]:
    """As `in_parallel`, but a trial's worker does the work itself, and so imports a model once."""
    if in_worker() and jobs == 1 and timeout is None:
        return ((item, work(item)) for item in items)
    return in_parallel(work, items, jobs, timeout)


class _Pool:
    """Workers, each of which is busy with an item."""

    def __init__(self, work: Callable[[int], Any], timeout: float | None) -> None:
        self._work, self._timeout = work, timeout
        self._selector = selectors.PollSelector()
        self._looked = time.monotonic()
        self.workers: dict[Worker, int] = {}

    def hire(self) -> Worker:
        worker = Worker(self._work)
        self.workers[worker] = worker.connection.fileno()
        self._selector.register(self.workers[worker], selectors.EVENT_READ, worker)
        return worker

    def dismiss(self, worker: Worker) -> None:
        self._selector.unregister(self.workers.pop(worker))
        worker.stop()

    def close(self) -> None:
        for worker in list(self.workers):
            self.dismiss(worker)

    def ended(self) -> Iterator[tuple[Worker, Any]]:
        """Wait a little, and give the workers that have finished, died or run out of time."""
        pause = min(PATIENCE, self._timeout / 10) if self._timeout else PATIENCE
        for key, _ in self._selector.select(pause):
            yield key.data, key.data.result()
        if time.monotonic() - self._looked >= pause:
            self._looked = time.monotonic()
            yield from self._stuck()

    def _stuck(self) -> Iterator[tuple[Worker, Lost]]:
        for worker in list(self.workers):
            if worker.connection.poll():
                continue
            if not worker.alive:
                yield worker, worker.lose()
            elif self._timeout and time.monotonic() - worker.since > self._timeout:
                worker.stop()
                yield worker, Lost(f"it was killed at its timeout of {self._timeout:g} s")
