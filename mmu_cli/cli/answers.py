"""An answer and its table on stdout: the same words as the report's, in a few lines."""

import shutil
import sys
import textwrap
from collections.abc import Iterator

from mmu_cli.report.answer import Answer, Table


def print_answer(answer: Answer) -> None:
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else sys.maxsize
    findings = [
        f"{each.method}{f' at {each.where}' if each.where else ''}: {each.word}. {each.sentences}"
        for each in answer.judgements
    ]
    print_table(answer.scores)
    for paragraph in ([answer.headline], findings, answer.caveats):
        if paragraph:
            lines = (textwrap.fill(line, width, subsequent_indent="  ") for line in paragraph)
            print(*lines, sep="\n", end="\n\n")


def print_table(table: Table) -> None:
    if table.rows:
        print(table.title, *_aligned(table), sep="\n", end="\n\n")


def _aligned(table: Table) -> Iterator[str]:
    """No cell is cut or wrapped, so that a row can be found with grep."""
    widths = [max(map(len, column)) for column in zip(table.headings, *table.rows, strict=True)]
    for row in (table.headings, ["-" * width for width in widths], *table.rows):
        yield "  ".join(
            cell.ljust(width) if column < table.labels else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
