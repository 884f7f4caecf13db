"""The error to expect of a fitted emulator at a new run."""

from collections.abc import Mapping
from dataclasses import astuple, fields
from typing import TYPE_CHECKING

import numpy as np

from mmu_cli.methods.emulator import Emulator, ExpectedError
from mmu_cli.methods.fitting import expected_error
from mmu_cli.problem.space import Space

if TYPE_CHECKING:
    from mmu_cli.workflow.tables.columns import Columns


def expected_errors(space: Space, emulator: Emulator) -> dict[str, ExpectedError]:
    """By the name of each part's output."""
    return {
        space.part_name(part.output, part.group): part.expected
        or expected_error(space, part, emulator.design)
        for part in emulator.parts
    }


def error_rows(method: str, errors: Mapping[str, ExpectedError]) -> "Columns":
    """The rows of the table `emulators`."""
    metrics = [each.name for each in fields(ExpectedError)]
    return {
        "method": np.full(len(errors) * len(metrics), method),
        "output": np.repeat(list(errors), len(metrics)),
        "metric": np.tile(metrics, len(errors)),
        "value": np.ravel([astuple(each) for each in errors.values()]),
    }
