"""The scores of a prediction. Each module here lists its own in `SCORES`, so a new one is one file.

It is then computed for every output, parameter and question, stored by name, and exported.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.scoring.forecast import Forecast


@dataclass(frozen=True)
class Score:
    """One or more metrics that are computed together.

    `of` takes a forecast and the values (target, site) that it is scored against, and gives an
    array (metric, target, site). `finish` is applied to each one's mean over all targets and sites.
    """

    names: tuple[str, ...]
    of: Callable[[Forecast, Floats], Floats]
    finish: Callable[[Floats], Floats] = np.positive


def all_scores() -> list[Score]:
    """The scores of every module here, in the order of the modules' names."""
    names = (f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__))
    return [score for name in names for score in importlib.import_module(name).SCORES]
