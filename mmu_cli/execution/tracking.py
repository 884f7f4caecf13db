"""Which version of a user's code a result belongs to.

A version is the code's settings and the content of its files. The spec declares some of the files,
and the rest are discovered: those that a Python function imports, opens or runs, and the programs
that a script names. The run directory records what each of those held when it was first seen, and
it enters the version only while it holds something else. So discovering a file makes nothing stale,
editing it does, and undoing the edit brings the earlier results back.
"""

import importlib.util
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from mmu_cli.errors import BadInput, NotReady
from mmu_cli.execution import dependencies
from mmu_cli.spec.models import Code
from mmu_cli.store.files import write_atomically
from mmu_cli.store.fingerprint import content_hash, fingerprint


class Tracker:
    """The version of each piece of users' code, as one command first found it."""

    def __init__(self, run_dir: Path | None = None) -> None:
        self._records = run_dir and run_dir.absolute() / "tracked"
        self._versions: dict[int, Version] = {}

    def version(self, code: Code, home: Path) -> "Version":
        """The version of a model or a method. `home` is the spec's folder."""
        if id(code) not in self._versions:
            self._versions[id(code)] = Version(code, home.resolve(), self._records)
        return self._versions[id(code)]


class _Content(NamedTuple):
    """A file's or folder's hash, and a stamp that tells cheaply whether it has been written to."""

    stamp: object
    digest: object

    @classmethod
    def of(cls, path: Path) -> "_Content":
        return cls(_stamp(path), content_hash(path))


class Version:
    """One version of a model or a method. `sources` is all that decides its results."""

    def __init__(self, code: Code, home: Path, records: Path | None) -> None:
        self._code, self._home, self._records = code, home, records
        self._since = time.time_ns()
        declared = dependencies.declared_files(code, home)
        self._files = {path: _Content.of(path) for _, path in declared}
        self._ignored = {(home / name).resolve() for name in code.untracked}
        listed = ((home / name).resolve() for name in code.depends_on)
        self._unseen = set(filter(Path.is_file, listed))  # that compiled code may be reading
        self._unsaved: dict[Path, object] = {}
        self._searched: set[Path] = set()
        self._always_rewritten: set[Path] = set()
        self.sources = code.settings | {
            "python": fingerprint(code.python) if callable(code.python) else code.python,
            "files": [(name, self._files[path].digest) for name, path in declared],
        }
        self._record = records and records / fingerprint(self.sources)[:12]
        if edited := self._edited_since_discovery():
            self.sources["edited"] = edited

    def is_outdated(self) -> bool:
        """Whether a command that started now would find another version."""
        return Version(self._code, self._home, self._records).sources != self.sources

    def discover_programs(self) -> None:
        """Record the programs and compiled modules that the command and its scripts name."""
        if not self._searched:
            program = dependencies.code_among(self._code.words[:1], [])
            self._follow({*self._files, *program})
            self._save()

    def check(self, paths: Iterable[Path] | None = None) -> set[Path]:
        """Raise if any of the files, by default all, no longer holds this version.

        Returns those that were written to since the last check, but hold the same again.
        """
        rewritten = set()
        for path in list(self._files) if paths is None else self._files.keys() & paths:
            if (stamp := _stamp(path)) != (known := self._files[path]).stamp:
                if stamp is None or content_hash(path) != known.digest:
                    raise self._changed(path)
                self._files[path] = _Content(stamp, known.digest)
                rewritten.add(path)
        return rewritten - self._always_rewritten

    def expect_rewrites(self, paths: set[Path]) -> None:
        """These files are rewritten by every run, as by `make`, and only their content counts."""
        self._always_rewritten |= paths

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Discover and check the files that Python code uses within the block."""
        with _Audit.listening(self) as audit:
            yield
        self._save()
        if audit.error:
            raise audit.error
        self.check(audit.programs | self._unseen)

    def on_read(self, path: Path, is_code: bool) -> None:
        """Note that the code reads a file.

        A data file that has been written since the command began is an output, and is not tracked.
        """
        if path in self._files or not self._files.keys().isdisjoint(path.parents):
            self.check([path, *path.parents])
        elif self._counts(path) and path.is_file():
            first_seen = self._recorded().get(path)
            if first_seen or is_code or path.stat().st_ctime_ns < self._since:
                self._files[path] = _Content.of(path)
                if not first_seen:
                    self._unsaved[path] = self._files[path].digest
                elif first_seen != self._files[path].digest:
                    raise self._changed(path)

    def on_write(self, path: Path) -> None:
        """Note that the code writes a file, which is then no part of its version."""
        if path not in self._ignored and self._files.pop(path, None) is not None:
            self._unsaved[path] = None
        self._ignored.add(path)

    def on_run(self, words: list[str], folder: Path) -> set[Path]:
        """The user's programs and scripts that a command line starts, directly or not."""
        self._follow(dependencies.code_among(words, [folder]))
        return self._searched

    def _follow(self, scripts: set[Path]) -> None:
        while scripts:
            self.on_read(script := scripts.pop(), is_code=True)
            if script not in self._searched and self._counts(script):
                self._searched.add(script)
                scripts |= dependencies.called_by(script, self._home)

    def _counts(self, path: Path) -> bool:
        is_ignored = not self._ignored.isdisjoint([path, *path.parents])
        return not (
            is_ignored or "__pycache__" in path.parts or dependencies.is_installed(str(path))
        )

    def _changed(self, path: Path) -> NotReady:
        return NotReady(
            f"{path} changed while {self._code.title} was running, so the work was stopped. Run "
            "the command again; what was saved before the change is used if you undo it. If the "
            "code itself writes that file, list it under `untracked`"
        )

    def _edited_since_discovery(self) -> dict[str, object]:
        """A missing file outside the spec's folder may only be on another machine."""
        edited: dict[str, object] = {}
        for path, first_seen in self._recorded().items():
            if first_seen is None:
                self._ignored.add(path)
            elif self._counts(path) and path.is_file():
                self._files[path] = _Content.of(path)
                if self._files[path].digest != first_seen:
                    edited[os.path.relpath(path, self._home)] = self._files[path].digest
            elif self._counts(path) and path.is_relative_to(self._home):
                edited[os.path.relpath(path, self._home)] = None
        return edited

    def _recorded(self) -> dict[Path, object]:
        """The hash of each discovered file when first seen, or None if the code writes it.

        A file is looked for where it was from the spec, and else where it was.
        """
        found: dict[Path, object] = {}
        for record in sorted(self._record.glob("*.json")) if self._record else ():
            with suppress(ValueError):
                for relative, absolute, digest in json.loads(record.read_bytes()):
                    path = (self._home / relative).resolve()
                    if not (path.exists() or path.is_relative_to(self._home)):
                        path = Path(absolute)
                    found[path] = digest and found.get(path, digest)
        return found

    def _save(self) -> None:
        """Each process writes files of its own. A read-only run directory is left alone."""
        entries = [
            (os.path.relpath(path, self._home), str(path), digest)
            for path, digest in self._unsaved.items()
        ]
        self._unsaved = {}
        if entries and self._record and os.access(self._record.parents[1], os.W_OK):
            name = f"{time.time_ns()}-{os.getpid()}.json"
            write_atomically(self._record / name, json.dumps(entries).encode())


def _stamp(path: Path) -> object:
    """The change time moves even if an edit is undone and its modification time put back."""
    try:
        if path.is_dir():
            return {
                each.name: _stamp(each) for each in path.iterdir() if each.name != "__pycache__"
            }
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


class _Audit:
    """Tells a version of the files in Python's audit events. An audit hook cannot be removed."""

    EVENTS = frozenset(["open", "import", "ctypes.dlopen", "subprocess.Popen", "os.system"])
    listener: "_Audit | None" = None
    is_hooked = False

    def __init__(self, version: Version) -> None:
        self.version = version
        self.programs: set[Path] = set()
        self.error: NotReady | None = None

    @classmethod
    @contextmanager
    def listening(cls, version: Version) -> Iterator["_Audit"]:
        if not cls.is_hooked:
            sys.addaudithook(_on_audit_event)
            cls.is_hooked = True
        cls.listener = cls(version)
        try:
            yield cls.listener
        finally:
            cls.listener = None

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        match event, arguments:
            case "open", (str() | bytes() | os.PathLike() as name, _, flags):
                self._opened(os.fsdecode(name), writes=bool(flags & (os.O_WRONLY | os.O_RDWR)))
            case ("import", (_, str(name), *_)) | ("ctypes.dlopen", (str(name),)):
                self.version.on_read(Path(name).resolve(), is_code=True)
            case "subprocess.Popen", (_, words, folder, _):
                self._started(words, Path(os.fsdecode(folder or ".")))
            case "os.system", (line,):
                self._started([line], Path())

    def _opened(self, name: str, writes: bool) -> None:
        if dependencies.is_installed(name):
            return
        if name.endswith(".pyc") and "__pycache__" in name:
            name = importlib.util.source_from_cache(name)
        if writes:
            self.version.on_write(Path(name).resolve())
        else:
            self.version.on_read(Path(name).resolve(), is_code=name.endswith(".py"))

    def _started(self, command: Iterable[Any], folder: Path) -> None:
        words = list(map(os.fsdecode, command))
        words += dependencies.BETWEEN_WORDS.split(" ".join(words))
        self.programs |= self.version.on_run(list(filter(None, words)), folder)


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    """It is deaf to the files that it opens itself, and never raises into the user's code."""
    if event in _Audit.EVENTS and (audit := _Audit.listener):
        _Audit.listener = None
        try:
            with suppress(OSError, ValueError, BadInput):
                audit.hear(event, arguments)
        except NotReady as error:
            audit.error = error
        finally:
            _Audit.listener = audit
