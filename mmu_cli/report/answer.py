"""An answer in plain words with its tables, as the terminal and a page both show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["good", "bad", "caution", "open"]


@dataclass(frozen=True)
class Table:
    """The first `labels` columns are words, and the rest are figures."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    caption: str = ""
    folded: bool = False  # on a page, shown only when asked for


@dataclass(frozen=True)
class Judgement:
    """What is found of one method, in a word or two and then in sentences."""

    method: str
    word: str
    tone: Tone
    sentences: str
    where: str = ""  # the combination of a sweep


@dataclass(frozen=True)
class Answer:
    headline: str
    judgements: Sequence[Judgement]
    caveats: Sequence[str]
    scores: Table
