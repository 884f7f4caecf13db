"""Plain tables for the terminal, which stay easy to search in a log."""

import sys
from collections.abc import Sequence


def print_aligned(rows: Sequence[Sequence[str]], labels: int = sys.maxsize) -> None:
    """Columns after the first `labels` are figures, and are aligned on the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.ljust(width) if column < labels else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(cells).rstrip())
