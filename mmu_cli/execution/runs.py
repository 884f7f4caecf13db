"""One call of a model: its values, what tells it from every other, and how it may fail."""

import json
import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

Row = Mapping[str, Any]

SAME_VALUE = 1e-12  # relative; exp and log differ in their last bits from one CPU to another
MOST_NAMED = 10  # failures that a message lists

_canonical = json.JSONEncoder(sort_keys=True).encode


class Run(NamedTuple):
    """One call of a model, at `values`.

    `number` counts from 1 along the design, while `key` identifies the run in any design.
    `replicate` counts from 1 the runs that have these same values. `salt` is mixed into the seed.
    """

    number: int
    values: Row
    key: str
    replicate: int = 1
    salt: object = None

    @property
    def seed(self) -> int:
        """A positive 32-bit integer that belongs to these values and this replicate."""
        text = f"{self.salt}{_rounded(self.values, self.replicate)}"
        return 1 + zlib.crc32(text.encode()) % (2**31 - 1)

    @property
    def where(self) -> str:
        """Its values, as a message shows them."""
        return ", ".join(
            f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in self.values.items()
        )

    def __str__(self) -> str:
        return f"run {self.number} ({self.where})"


@dataclass(frozen=True)
class Failure:
    """Why a call gave no result. A Python function leaves a `traceback`, a program its `folder`.

    A run that was `interrupted`, by its timeout or by a kill, might succeed another time.
    """

    reason: str
    traceback: str = ""
    folder: Path | None = None
    interrupted: bool = False

    def __str__(self) -> str:
        return f"{self.reason}; see {self.folder}" if self.folder else self.reason


def numbered(rows: Iterable[Row], first: int = 1, salt: object = None) -> list[Run]:
    """A run for each row. A point that is listed again is run again, as a model may be random."""
    seen: Counter[str] = Counter()
    runs = []
    for number, row in enumerate(rows, first):
        text = _canonical(row)
        seen[text] += 1
        runs.append(Run(number, row, f"[{text}, {seen[text]}]", seen[text], salt))
    return runs


def saved_keys(runs: Sequence[Run], keys: Collection[str]) -> dict[str, str]:
    """For each run's key, the one among `keys` that is the same but for its floats' last bits."""
    found = {run.key: run.key for run in runs if run.key in keys}
    if len(found) in (len(runs), len(keys)):
        return found
    near = defaultdict(list)
    for key in keys:
        values, replicate = json.loads(key)
        near[_rounded(values, replicate)].append((key, values))
    for run in runs:
        for key, values in near.get(_rounded(run.values, run.replicate), ()):
            if all(_is_same(value, values[name]) for name, value in run.values.items()):
                found.setdefault(run.key, key)
    return found


def listing(failures: Sequence[tuple[Run, Failure]]) -> str:
    """An indented line for each of the first few failures."""
    ordered = sorted(failures, key=lambda each: each[0].number)
    lines = [f"  {run}: {failure}" for run, failure in ordered[:MOST_NAMED]]
    if len(ordered) > MOST_NAMED:
        lines.append(f"  and {len(ordered) - MOST_NAMED:,} more")
    return "\n".join(lines)


def _rounded(values: Row, replicate: int) -> str:
    """Floats to seven digits, times π so that no round number lies where the rounding turns."""
    return f"{replicate}" + "".join(
        f",{name}={value * math.pi:.7g}" if isinstance(value, float) else f",{name}={value}"
        for name, value in sorted(values.items())
    )


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=SAME_VALUE)
    return bool(one == other)
