"""Name each entry of the sampled vector, and give it its prior."""

import math
from collections.abc import Mapping

import numpy as np

from mmu_cli.arrays import Ints
from mmu_cli.methods.prior_options import MOST_BEND, HyperPrior
from mmu_cli.problem.results import Unknown
from mmu_cli.sampling import priors
from mmu_cli.sampling.priors import Prior

ONE = -1  # the entry after the sampled ones, whose value is always 1


class Layout:
    """Entries are added in turn. A spec's priors replace the defaults of the same name."""

    def __init__(self, overrides: Mapping[str, HyperPrior]) -> None:
        self.overrides = overrides
        self.unknowns: list[Unknown] = []
        self.priors: list[Prior] = []
        self.guesses: list[float] = []

    def __len__(self) -> int:
        return len(self.priors)

    def add(self, unknown: Unknown, prior: Prior, guess: float = math.nan) -> int:
        self.unknowns.append(unknown)
        self.priors.append(prior)
        self.guesses.append(guess if math.isnan(guess) else priors.encode(prior, guess))
        return len(self) - 1

    def hyperparameter(
        self, name: str, tags: tuple[str, ...], default: Prior, guess: float = math.nan
    ) -> int:
        return self.add(Unknown(tagged(name, tags)), self.prior_of(name, default), guess)

    def prior_of(self, name: str, default: Prior) -> Prior:
        given = self.overrides.get(name)
        if given is None:
            return default
        if given.distribution == "beta":
            return priors.correlation(given.a, given.b)
        if given.distribution == "normal":
            return priors.normal(given.mean, given.sd, -MOST_BEND, MOST_BEND)
        if given.distribution == "gamma":
            return priors.gamma(given.shape, given.rate, given.min, given.max or math.inf)
        return priors.log_normal(given.median, given.sd, given.min, given.max or math.inf)

    def since(self, first: int) -> Ints:
        return np.arange(first, len(self))


def tagged(name: str, tags: tuple[str, ...]) -> str:
    return f"{name}[{', '.join(tags)}]" if tags else name
