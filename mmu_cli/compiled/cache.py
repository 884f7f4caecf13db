"""Machine code kept between processes, in a cache that can neither go stale nor be corrupted.

numba's own cache watches only a function's file, so it keeps old code when a callee elsewhere
changes. It also numbers its files through a shared index, which two processes that compile at once
can leave pointing at the wrong code. Here the folder is named for a hash of all compiled source,
each file for a hash of what it holds, and a file appears whole or not at all.
"""

import functools
import hashlib
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from mmu_cli.compiled.linking import bind_routines, restored, stored_form
from mmu_cli.problem.warnings import warn

PACKAGE = Path(__file__).parents[1]
IMPORT = re.compile(r"\nfrom mmu_cli([\w.]*) import (\([^)]*\)|.*)")
CHECKSUM_BYTES = 4


def compiled_sources() -> list[Path]:
    """The modules that hold compiled code, and those that they take constants and records from."""
    texts = {path: path.read_bytes() for path in PACKAGE.rglob("*.py")}
    holders = {path for path, text in texts.items() if b"compiled.decorators import" in text}
    imported = set()
    for module, names in {it for path in holders for it in IMPORT.findall(texts[path].decode())}:
        place = PACKAGE.joinpath(*module.split("."))
        imported.add(place.with_suffix(".py"))
        imported.update(place / f"{name}.py" for name in re.findall(r"\w+", names))
    return sorted(holders | imported & texts.keys())


@functools.cache
def cache_folder() -> Path:
    """Where this version's machine code is kept: under NUMBA_CACHE_DIR, or the user's cache."""
    digest = hashlib.sha256(f"{sys.version} {numba.__version__}".encode())
    for path in compiled_sources():
        digest.update(path.read_bytes())
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("mmu"))
    return root / digest.hexdigest()[:16]


def is_empty() -> bool:
    """Whether everything has still to be compiled."""
    return not any(cache_folder().glob("*.bin"))


class MachineCode(caching.NullCache):
    """The cache of one function, with a file for each signature and kind of processor."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._file = Path(function.__code__.co_filename)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled function, or None if its file is missing or damaged."""
        rtsys.initialize(context)  # not `context.refresh()`, which imports all that compiling needs
        try:
            content = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        payload = content[CHECKSUM_BYTES:]
        if not payload or content[:CHECKSUM_BYTES] != _checksum(payload):
            return None
        bind_routines(payload)
        return restored(context, *serialize.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        """Keep the compiled function. A folder that cannot take it costs time, and nothing else."""
        assert not result.library.has_dynamic_globals, f"{self._name} holds an address"
        payload, path = serialize.dumps(stored_form(result)), self._path(signature, result.codegen)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                unfinished = Path(scratch) / path.name
                unfinished.write_bytes(_checksum(payload) + payload)
                unfinished.replace(path)
        except OSError as error:
            warn(
                "cache",
                f"compiled code cannot be kept in {path.parent} ({error.strerror}), so every "
                "command compiles it again; set NUMBA_CACHE_DIR to a folder that can be written",
                stored=False,
            )

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = repr((signature, codegen.magic_tuple(), numba.config.BOUNDSCHECK))
        digest = hashlib.sha256(key.encode() + self._file.read_bytes())  # it may be a plugin's
        return cache_folder() / f"{self._name}-{digest.hexdigest()[:16]}.bin"


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(CHECKSUM_BYTES)
