"""A user's basis for a curve, read from the table that a spec names."""

from pathlib import Path
from typing import Any

import numpy as np

from mmu_cli.errors import BadInput
from mmu_cli.store.csv_reading import read_table


def read_basis(path: Path, index: str) -> dict[str, Any]:
    """The column `index` is the grid, and every other is a vector."""
    table = read_table(path, [index])
    grid = table.find(index)
    others = [at for at, heading in enumerate(table.headings) if heading and at != grid]
    if grid is None or not others:
        raise BadInput(f"{path}: a basis needs the column {index!r}, and one more for each vector")
    columns = np.array([table.numbers(at) for at in (grid, *others)])
    for at, values in zip((grid, *others), columns, strict=True):
        table.refuse(np.isnan(values), at, "is missing, and a basis must be complete")
    _, firsts = np.unique(columns[0], return_index=True)
    table.refuse(~np.isin(np.arange(len(table)), firsts), grid, "is there twice")
    return {"grid": columns[0, firsts].tolist(), "vectors": columns[1:, firsts].tolist()}
