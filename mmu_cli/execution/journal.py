"""Finished runs, each saved as it ends, in a folder that belongs to one version of one model.

Every process appends to a file of its own, a JSON object a line, so shards need no locks. A line
that a kill or a full disk cut short is not read.
"""

import json
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from mmu_cli.errors import BadInput
from mmu_cli.execution.results import Result
from mmu_cli.execution.runs import Failure, Run

SECONDS_BETWEEN_SYNCS = 1.0  # a power cut can lose only runs that took less than this


class Saved(NamedTuple):
    """By runs' keys: the latest results, the failures, and why each accepted failure failed."""

    results: dict[str, Result]
    failed: set[str]
    accepted: dict[str, str]


def saved(folder: Path) -> Saved:
    """All that the journals in a folder hold, whichever processes wrote them."""
    found = Saved({}, set(), {})
    for entry in _entries(folder):
        if "gave" in entry:
            found.results[entry["run"]] = entry["gave"]
        else:
            found.failed.add(entry["run"])
        if "accepted" in entry:
            found.accepted[entry["run"]] = entry["accepted"]
    return found


def _entries(folder: Path) -> Iterator[dict[str, Any]]:
    for path in sorted(folder.glob("*.jsonl")):
        with path.open(encoding="utf-8", errors="replace") as lines:
            for line in lines:
                try:
                    entry = json.loads(line)
                except ValueError:
                    continue
                if isinstance(entry, dict) and isinstance(entry.get("run"), str):
                    yield entry


def set_aside(folder: Path) -> Path:
    """Rename a folder of runs, so that they are kept but not used. Returns its new path."""
    return folder.rename(folder.with_name(f"{folder.name}-replaced-{_new_name()}"))


def _new_name() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{secrets.token_hex(4)}"


class Journal(ExitStack):
    """This process's files: the runs, and a `log` of the failures, each made when needed."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._runs = folder / f"{_new_name()}.jsonl"
        self.log = self._runs.with_suffix(".failures.txt")
        self._open: dict[Path, BinaryIO] = {}
        self._synced = time.monotonic()

    def add(self, run: Run, outcome: Result | Failure) -> None:
        """Save a run's result or its failure."""
        if isinstance(outcome, Failure):
            self._append(self.log, f"{run}: {outcome}\n{outcome.traceback}")
            self._append(self._runs, json.dumps({"run": run.key, "failed": outcome.reason}))
        else:
            self._append(self._runs, json.dumps({"run": run.key, "gave": outcome}))

    def accept(self, run: Run, failure: Failure) -> None:
        """Record that `allow_failures` let the study go on without this run."""
        self._append(self._runs, json.dumps({"run": run.key, "accepted": failure.reason}))

    def _append(self, path: Path, line: str) -> None:
        try:
            self._write(path, f"{line}\n".encode(errors="backslashreplace"))
        except OSError as error:
            raise BadInput(f"cannot save a run in {path}: {error.strerror}") from None

    def _write(self, path: Path, content: bytes) -> None:
        if path not in self._open:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._open[path] = self.enter_context(path.open("xb", buffering=0))
        while content:
            content = content[self._open[path].write(content) :]
        if time.monotonic() - self._synced >= SECONDS_BETWEEN_SYNCS:
            os.fsync(self._open[path].fileno())
            self._synced = time.monotonic()
