"""What a report is made of. The terminal shows its conclusion, and a page shows all of it."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from mmu_cli.problem.warnings import StudyWarning

if TYPE_CHECKING:
    from mmu_cli.report.figures.canvas import PanelGrid

Tone = Literal["good", "bad", "caution", "open"]
THE_PARAMETERS = "the parameters"  # what a judgement may be `about`, besides a question
# Okabe and Ito's colours for the colour-blind, without the yellow, then three of Paul Tol's.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933"),
)


@dataclass(frozen=True)
class Table:
    """Rows of text. The first `labels` columns are words, and the rest are numbers.

    A page shows a table that is `folded`, or long, only when its title is clicked.
    """

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    caption: str = ""
    folded: bool = False

    def without(self, *headings: str) -> "Table":
        """The table less the columns of words that have these headings, and any empty column."""
        kept = [
            at
            for at, heading in enumerate(self.headings)
            if not (at < self.labels and heading in headings)
            and any(row[at] not in ("", "–") for row in self.rows)
        ]
        first, *rows = ([row[at] for at in kept] for row in (self.headings, *self.rows))
        labels = sum(at < self.labels for at in kept)
        return Table(self.title, first, rows, labels, self.caption, self.folded)


@dataclass(frozen=True)
class Plot:
    """A figure from `canvas.panels`, with its words. The title also names its files."""

    title: str
    caption: str
    figure: "PanelGrid"


@dataclass(frozen=True)
class Judgement:
    """What is found of one method, in a word or two and then in sentences."""

    method: str
    word: str
    tone: Tone
    sentences: str
    where: str = ""  # the combination of a sweep
    about: str = ""  # a question or the parameters, if it is not about the predictions

    @property
    def title(self) -> str:
        """The method, and what the judgement is about if that is not its predictions."""
        return f"{self.method}, about {self.about}" if self.about else self.method


@dataclass(frozen=True)
class Card:
    """One result, set large: what it is, its value, and lines of detail. `tags` qualify it."""

    title: str
    value: str
    details: Sequence[str]
    tags: Sequence[tuple[str, Tone]] = ()


@dataclass(frozen=True)
class Note:
    """A paragraph in a box, for what limits a result."""

    text: str
    tone: Tone = "open"


Item = str | Table | Plot | Judgement | Card | Note  # a string is a paragraph


@dataclass(frozen=True)
class Section:
    """A heading and what is under it. One with no items is left out, as is a table with no rows.

    Give the items as a generator: its figures are then drawn beside those of other sections, in
    another process. A section in the `appendix` is shown only when its title is clicked.
    """

    title: str
    items: Iterable[Item]
    appendix: bool = False


def warning_section(warnings: Iterable[StudyWarning], methods: Sized) -> Section:
    """Every stored warning, with its method if there are several. A page's top links to it."""
    notes = [Note(_sentence(each, len(methods) > 1), "caution") for each in warnings]
    return Section("Warnings", notes)


def _sentence(warning: StudyWarning, with_method: bool) -> str:
    method = f" (Method {warning.method}.)" if warning.method and with_method else ""
    return f"{warning.kind.replace('-', ' ').capitalize()}: {warning.message.rstrip('.')}.{method}"


@dataclass(frozen=True)
class Conclusion:
    """What a study or its trials show, as the terminal prints it and a page opens with it."""

    headline: str
    judgements: Sequence[Judgement]
    caveats: Sequence[str]
    tables: Sequence[Table]


@dataclass(frozen=True)
class Provenance:
    """Where a report comes from.

    `methods` are all of the spec's, whose order gives their colours. `spec` is its YAML, and
    `stamp` a hash of everything that the report shows.
    """

    name: str
    commands: Sequence[Sequence[str]]
    spec: str
    versions: Mapping[str, str]
    methods: tuple[str, ...]
    stamp: str


def colour_of(position: int) -> str:
    """The colour of the method at this position in the spec."""
    return COLOURS[position % len(COLOURS)]


def figure_folder(page: Path) -> Path:
    """`figures/` for the study's report, and a folder within it for any other."""
    return page.parent / "figures" / ("" if page.stem == "report" else page.stem)
