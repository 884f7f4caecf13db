"""Turns at writing to a run directory."""

import errno
import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from mmu_cli.store.files import UNFINISHED

BUSY = (errno.EACCES, errno.EAGAIN)


@contextmanager
def locked(folder: Path, shared: bool, on_wait: Callable[[], None]) -> Iterator[None]:
    """Hold the folder alone or, as shards do, together. A process that dies lets go.

    On a file system without locks the command goes ahead: files are still replaced whole.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("a+b") as file:
        if _acquire(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX, on_wait) and not shared:
            for abandoned in [*folder.glob(UNFINISHED), *folder.glob(f"*/{UNFINISHED}")]:
                abandoned.unlink()
        yield


def _acquire(file: IO[bytes], mode: int, on_wait: Callable[[], None]) -> bool:
    try:
        fcntl.lockf(file, mode | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno not in BUSY:
            return False
        on_wait()
        fcntl.lockf(file, mode)
    return True
