"""A call of a user's code that gave no result, and how to tell the user of several."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mmu_cli.execution.runs import Run

MOST_NAMED = 10


@dataclass(frozen=True)
class Failure:
    """A Python function leaves a `traceback`, and a command its `folder`."""

    reason: str
    traceback: str = ""
    folder: Path | None = None

    def __str__(self) -> str:
        return f"{self.reason}; see {self.folder}" if self.folder else self.reason


def listing(failures: Sequence[tuple[Run, Failure]]) -> str:
    """An indented line for each of the first few."""
    ordered = sorted(failures, key=lambda each: each[0].number)
    lines = [f"  {run}: {failure}" for run, failure in ordered[:MOST_NAMED]]
    if len(ordered) > MOST_NAMED:
        lines.append(f"  and {len(ordered) - MOST_NAMED:,} more")
    return "\n".join(lines)
