"""Files that are written in turn, whole or not at all, and never over someone else's."""

import errno
import fcntl
import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from urllib.parse import quote

from mmu_cli.errors import BadInput

BUSY = (errno.EACCES, errno.EAGAIN)
SIGNATURE = "Written by mmu-cli"
SIGNED_WITHIN = 4096  # bytes of either end
UNFINISHED = ".mmu-*.part"


def safe_name(name: str) -> str:
    """A user's name as one step of a path, on disk or in HDF5. Distinct names stay distinct."""
    return re.sub(
        r"^\.|[/\\%\x00-\x1f]", lambda found: quote(found[0], "").replace(".", "%2E"), name
    )


def is_foreign(path: Path) -> bool:
    """Whether something that `mmu` did not write is there. An empty file holds nothing to lose."""
    if not path.is_file():
        return path.exists()
    with path.open("rb") as file:
        head = file.read(SIGNED_WITHIN)
        file.seek(max(0, path.stat().st_size - SIGNED_WITHIN))
        return bool(head) and SIGNATURE.encode() not in head + file.read()


def refuse_foreign(path: Path) -> None:
    """Raise `BadInput` if something that `mmu` did not write is at the path."""
    if is_foreign(path):
        raise BadInput(
            f"{path} was not written by mmu, so it is neither used nor overwritten; "
            "move it away, or choose another --run-dir"
        )


def write_file(path: Path, content: bytes | memoryview) -> None:
    """Write content that holds `SIGNATURE`, in place of an earlier file that did."""
    refuse_foreign(path)
    write_atomically(path, content)


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    """A reader, or a rerun after a crash, finds the old content or the new and nothing between."""
    unfinished = path.with_name(UNFINISHED.replace("*", secrets.token_hex(8)))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
    finally:
        if unfinished.exists():
            unfinished.unlink()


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
