"""A simulator, and the reality that is manufactured from it."""

from collections.abc import Callable
from typing import NamedTuple


class Universe(NamedTuple):
    """`inputs` have ranges, and `parameters` have ranges and true values.

    `error` is what reality adds to the simulator, and `sd` is that of a measurement. `local` is a
    corner of the inputs' unit cube, around which the experiments' benchmark asks for predictions.
    """

    simulator: Callable
    inputs: dict[str, tuple[float, float]]
    parameters: dict[str, tuple[float, float, float]]
    error: Callable | None
    sd: float
    local: tuple[float, ...]

    def reality(self, **inputs):
        true = self.simulator(**inputs, **{name: it[2] for name, it in self.parameters.items()})
        return true + (self.error(true, **inputs) if self.error else 0)
