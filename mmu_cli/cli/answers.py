"""An answer and its table on stdout: the same words as the report's, in a few lines."""

import shutil
import sys
import textwrap

from mmu_cli.cli.printing import print_aligned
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
        print(table.title)
        print_aligned([table.headings, *table.rows], table.labels)
        print()
