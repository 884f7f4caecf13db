"""Redo only what a proposal changes.

A costly result is kept in two slots, each marked with the entries that it was computed from. One
serves the chain's current state and the other a proposal, so a density stays a pure function and
is never told what was accepted.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.decorators import lean
from mmu_cli.compiled.records import by_address


@by_address
class Memo(NamedTuple):
    entries: Ints
    keys: Floats  # (slot, 1 + entry); the first number is 1 once the slot is filled


def new_memo(entries: Iterable[int]) -> Memo:
    distinct = np.array(sorted(set(entries)), dtype=np.int64)
    return Memo(distinct, np.zeros((2, 1 + len(distinct))))


def settled_memo() -> Memo:
    """For a result that is already in both slots, and depends on no entry."""
    return Memo(np.zeros(0, dtype=np.int64), np.ones((2, 1)))


@lean
def look_up(memo: Memo, x: Floats, current: Floats) -> tuple[int, bool]:
    """The slot for x, and whether the caller must now fill it."""
    for slot in range(2):
        if _holds(memo.entries, memo.keys[slot], x):
            return slot, False
    slot = 1 if _holds(memo.entries, memo.keys[0], current) else 0
    memo.keys[slot, 0] = 1.0
    for i in range(len(memo.entries)):
        memo.keys[slot, 1 + i] = x[memo.entries[i]]
    return slot, True


@lean
def forget(memo: Memo) -> None:
    """Empty both slots."""
    memo.keys[0, 0] = memo.keys[1, 0] = 0.0


@lean
def _holds(entries: Ints, key: Floats, x: Floats) -> bool:
    for i in range(len(entries)):
        if key[1 + i] != x[entries[i]]:
            return False
    return key[0] == 1.0
