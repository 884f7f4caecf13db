"""The `trials` section: how often the study is repeated, and what changes between repeats."""

import math
from itertools import product
from typing import Self

from pydantic import Field, JsonValue, model_validator

from mmu_cli.problem.options import Options
from mmu_cli.spec.distributions import Varied

MOST_TRIALS = 1_000_000  # over all of a sweep's combinations
MOST_COMBINATIONS = 1000


class Trials(Options):
    """Repeats of the whole study, each with fresh noise, hidden values and random designs."""

    count: int = Field(100, ge=1)
    """Trials of each combination in `sweep`. Raising it adds only the new trials. With no
    `reality`, the default is to stop once the verdicts are decided."""
    sweep: dict[str, list[JsonValue]] = Field({})
    """Dotted keys of the spec, each with the values to try. Every combination is run."""
    vary: dict[str, Varied] = Field({})
    """Constants of reality, each with the distribution that every trial draws it from."""

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        for key, values in self.sweep.items():
            if key.split(".")[0] in ("name", "trials"):
                raise ValueError(f"sweep: {key} cannot be swept")
            if not values:
                raise ValueError(f"sweep: {key} has no values")
            if any(
                value in values[:position]
                for position, value in enumerate(values[:MOST_COMBINATIONS])
            ):
                raise ValueError(f"sweep: {key} lists a value twice")
        combinations = math.prod(map(len, self.sweep.values()))
        if combinations > MOST_COMBINATIONS or combinations * self.count > MOST_TRIALS:
            raise ValueError(
                f"{self.count:,} trials of {combinations:,} combinations are past the limits of "
                f"{MOST_TRIALS:,} trials and {MOST_COMBINATIONS:,} combinations; "
                "lower count or split the sweep"
            )
        return self

    def combinations(self) -> list[dict[str, JsonValue]]:
        """Each swept key's value in each combination. With no sweep there is one, empty."""
        return [dict(zip(self.sweep, each, strict=True)) for each in product(*self.sweep.values())]
