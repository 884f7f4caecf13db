"""One of several equal shares of a list of work, as `--shard I/N` names it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from mmu_cli.errors import BadInput

Item = TypeVar("Item")


@dataclass(frozen=True)
class Shard:
    """Share `number` of `count`, from 1."""

    number: int
    count: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        """The shard that text such as `3/10` names."""
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise BadInput(f"--shard {text}: write I/N with I from 1 to N, such as 3/10")
        return cls(int(match[1]), int(match[2]))

    def of(self, items: Sequence[Item]) -> Sequence[Item]:
        """This shard's items. They are dealt in turn, so that costly neighbours are shared out."""
        return items[self.number - 1 :: self.count]

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"
