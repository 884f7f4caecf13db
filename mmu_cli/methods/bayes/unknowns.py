"""The vector that is sampled: each entry's name and prior, and where θ is among them.

An entry is a position in that vector. θ comes first, with its links between groups and its
constraints, and then each output's hyperparameters.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.decorators import inner, lean
from mmu_cli.methods.emulator import from_unit
from mmu_cli.methods.parameter_priors import unit_prior
from mmu_cli.methods.prior_options import MOST_BEND, HyperPrior
from mmu_cli.problem.results import Unknown
from mmu_cli.problem.space import Space
from mmu_cli.sampling import priors
from mmu_cli.sampling.constraints import program_of, satisfies
from mmu_cli.sampling.priors import LOWER, UPPER, Prior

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


class Parameters(NamedTuple):
    entries: Ints  # (group, parameter); one row if no parameter differs between groups
    members: Ints  # (member, 3): a group's entry, then those of its normal's mean and precision
    constraints: Floats
    ends: Floats  # (2, parameter): what 0 and 1 stand for in the user's units


def add_parameters(
    layout: Layout, space: Space, flat: Prior, group_precision: Prior, guess: Floats
) -> Parameters:
    """`flat` stands for a uniform prior, and `guess` is a likely θ on the unit scale, or NaN."""
    linked = any(each.link != "identical" for each in space.parameters)
    groups = space.groups if linked else ()
    entries = np.zeros((max(len(groups), 1), len(space.parameters)), dtype=np.int64)
    members: list[tuple[int, int, int]] = []
    for column, variable in enumerate(space.parameters):
        prior, name = unit_prior(variable, flat), variable.name
        if variable.link == "identical":
            entries[:, column] = layout.add(Unknown(name, column), prior, guess[column])
            continue
        own = prior._replace(b=0.0) if variable.link == "hierarchical" else prior
        entries[:, column] = [
            layout.add(Unknown(tagged(name, (label,)), column, group), own, guess[column])
            for group, label in enumerate(groups)
        ]
        if variable.link == "hierarchical":
            mean = layout.add(Unknown(tagged("group_mean", (name,))), prior, guess[column])
            precision = layout.hyperparameter("group_precision", (name,), group_precision)
            members += [(entry, mean, precision) for entry in entries[:, column]]
    ends = from_unit(space.parameters, np.array([[0.0], [1.0]]))
    return Parameters(entries, np.array(members, int).reshape(-1, 3), program_of(space), ends)


def unit_ends(parameters: Parameters, size: int) -> Floats:
    """What 0 and 1 of each entry stand for in a stored posterior: (2, entry)."""
    ends = np.array([np.zeros(size), np.ones(size)])
    ends[:, parameters.entries] = parameters.ends[:, None, :]
    ends[:, parameters.members[:, 1]] = ends[:, parameters.members[:, 0]]
    return ends


@lean
def log_hierarchy(members: Ints, table: Floats, x: Floats, values: Floats) -> float:
    """Each member is normal, cut to its range, on its prior's scale. Precisions are per range."""
    total = 0.0
    for i in range(len(members)):
        own, mean = members[i, 0], x[members[i, 1]]
        lower, upper = table[own, LOWER], table[own, UPPER]
        steep = math.sqrt(values[members[i, 2]] / 2) / (upper - lower)
        inside = math.erf(steep * (upper - mean)) + math.erf(steep * (mean - lower))
        gap = steep * (x[own] - mean)
        total += math.log(steep / inside) - gap * gap
    return total


@inner
def meets_constraints(parameters: Parameters, values: Floats) -> bool:
    low, high = parameters.ends[0], parameters.ends[1]
    theta = np.empty(len(low))
    for group in range(len(parameters.entries)):
        for j in range(len(theta)):
            theta[j] = low[j] + (high[j] - low[j]) * values[parameters.entries[group, j]]
        if not satisfies(parameters.constraints, theta):
            return False
    return True
