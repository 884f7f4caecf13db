"""A user's basis for a curve, read from the table that a spec names."""

from pathlib import Path
from typing import Any

import numpy as np

from mmu_cli.errors import BadInput
from mmu_cli.store.table import Expected
from mmu_cli.store.table_sources import read_table


def read_basis(path: Path, index: str) -> dict[str, Any]:
    """The column `index` is the grid, and every other is a vector."""
    table = read_table(path.name, path.parent, Expected([index]))
    grid = table.find(index)
    others = [each for each in table.columns if each.heading and each is not grid]
    if grid is None or not others:
        raise BadInput(f"{path}: a basis needs the column {index!r}, and one more for each vector")
    columns = np.array([each.numbers() for each in (grid, *others)])
    for each, values in zip((grid, *others), columns, strict=True):
        each.refuse(np.isnan(values), "is missing, and a basis must be complete")
    _, firsts = np.unique(columns[0], return_index=True)
    grid.refuse(~np.isin(np.arange(columns.shape[1]), firsts), "is there twice")
    return {"grid": columns[0, firsts].tolist(), "vectors": columns[1:, firsts].tolist()}
