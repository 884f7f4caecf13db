"""The scores of a prediction. Each module here lists its own in `SCORES`, so a new one is one file.

It is then computed for every output, parameter and question, stored by name, and exported.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mmu_cli.arrays import Floats


@dataclass(frozen=True)
class Forecast:
    """The predictive distribution of one number, as draws in rising order.

    `weight` sums to 1, and `probability` is the distribution function at each draw.
    """

    draws: Annotated[Floats, "draw"]
    weight: Annotated[Floats, "draw"]
    probability: Annotated[Floats, "draw"]

    def interval(self, level: float | Floats) -> Floats:
        """The lower and upper ends of the central interval that holds `level` percent."""
        outside = 1 - np.asarray(level) / 100
        return np.interp([outside / 2, 1 - outside / 2], self.probability, self.draws)


@dataclass(frozen=True)
class Score:
    """One or more metrics that are computed together.

    `of` takes a forecast and the values (target,) that it is scored against, and gives a number for
    each metric and target. `finish` is applied to their mean over all the targets.
    """

    names: tuple[str, ...]
    of: Callable[[Forecast, Floats], Floats]
    finish: Callable[[Floats], Floats] = np.positive


def all_scores() -> list[Score]:
    """The scores of every module here, in the order of the modules' names."""
    names = (f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__))
    return [score for name in names for score in importlib.import_module(name).SCORES]
