"""One call of a model: its values, and what tells it from every other."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

Row = Mapping[str, Any]
_canonical = json.JSONEncoder(sort_keys=True).encode


class Run(NamedTuple):
    """`number` counts from 1 along the design. `key` is the same in every design."""

    number: int
    values: Row
    key: str

    def __str__(self) -> str:
        shown = (
            f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in self.values.items()
        )
        return f"run {self.number} ({', '.join(shown)})"


def numbered(rows: Iterable[Row], first: int = 1) -> list[Run]:
    """A point that is listed again is run again, since a model may be random."""
    seen: Counter[str] = Counter()
    runs = []
    for number, row in enumerate(rows, first):
        text = _canonical(row)
        seen[text] += 1
        runs.append(Run(number, row, f"[{text}, {seen[text]}]"))
    return runs
