"""All that `mmu` prints. Results go to stdout, and notes, warnings and progress to stderr."""

import shutil
import sys
import textwrap
import threading
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from mmu_cli.api import Console
from mmu_cli.report.content import Conclusion, Table

if TYPE_CHECKING:
    from rich.progress import Progress

    from mmu_cli.workflow.tables.columns import Columns

SECONDS_BETWEEN_LOG_LINES = 30.0


class Terminal(Console):
    """Progress is a bar on a terminal, and an occasional line in a batch log.

    Any thread may call it. A note ends the bar, and the next progress starts another.
    """

    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._bar: Progress | None = None
        self._logged = time.monotonic()
        self._turn = threading.RLock()

    def say(self, note: str) -> None:
        if not self._quiet:
            self._print(note)

    def warn(self, doubt: str) -> None:
        self._print(f"warning: {doubt}")

    def progress(self, activity: str, share: float) -> None:
        if self._quiet:
            return
        with self._turn:
            if sys.stderr.isatty():
                self._bar = self._bar or _started_bar()
                self._bar.update(self._bar.task_ids[0], description=activity, completed=share)
            elif time.monotonic() - self._logged >= SECONDS_BETWEEN_LOG_LINES:
                self._print(f"{activity}: {share:.0%}")

    def show(self, *results: Conclusion | Table | str) -> None:
        self.close()
        for result in results:
            if isinstance(result, Conclusion):
                _print_conclusion(result)
            elif isinstance(result, Table):
                _print_table(result)
            else:
                print(result.encode(errors="replace").decode(), flush=True)

    def table(
        self, chunks: Iterable["Columns"], summary: Sequence[Table | str] | None = None
    ) -> Any:
        """Print the summary or, with none, the table as CSV."""
        if summary is not None:
            return self.show(*summary)
        from mmu_cli.store.csv_writing import write_chunks

        return write_chunks(sys.stdout, map(self._clear_of_the_bar, chunks))

    def _clear_of_the_bar(self, chunk: "Columns") -> "Columns":
        if sys.stdout.isatty():
            self.close()
        return chunk

    def close(self) -> None:
        with self._turn:
            if self._bar:
                self._bar.stop()
            self._bar = None

    def _print(self, text: str) -> None:
        with self._turn:
            self.close()
            print(text, file=sys.stderr, flush=True)
            self._logged = time.monotonic()


def print_aligned(rows: Sequence[Sequence[str]], labels: int = sys.maxsize) -> None:
    """A plain table, easy to search in a log. Columns after the first `labels` are figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.ljust(width) if column < labels else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


def _print_table(table: Table) -> None:
    if not table.rows:
        return
    if table.title:
        print(table.title)
    print_aligned([*filter(None, [table.headings]), *table.rows], table.labels)
    if table.title:
        print()


def _print_conclusion(conclusion: Conclusion) -> None:
    """The same words as the report's, in a few lines."""
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else sys.maxsize
    findings = [
        f"{each.title}{f' at {each.where}' if each.where else ''}: {each.word}. {each.sentences}"
        for each in conclusion.judgements
    ]
    for table in conclusion.tables:
        _print_table(table)
    for paragraph in ([conclusion.headline], findings, conclusion.caveats):
        if paragraph:
            lines = (textwrap.fill(line, width, subsequent_indent="  ") for line in paragraph)
            print(*lines, sep="\n", end="\n\n")


def _started_bar() -> "Progress":
    from rich import console, progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    )
    bar.add_task("", total=1.0)
    bar.start()
    return bar
