"""The vector that is sampled: each entry's name and prior, and where θ is among them.

An entry is a position in that vector. θ comes first, with its links between groups and its
constraints, and then each output's hyperparameters.
"""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr, ndtri

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.bayes.density import Parameters
from mmu_cli.methods.bayes.likelihood import ONE
from mmu_cli.methods.emulator import from_unit, group_of
from mmu_cli.methods.parameter_priors import unit_prior
from mmu_cli.methods.prior_options import MOST_BEND, HyperPrior
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import Unknown
from mmu_cli.problem.space import Space
from mmu_cli.sampling import priors
from mmu_cli.sampling.constraints import allowed, program_of
from mmu_cli.sampling.priors import Prior

__all__ = ["ONE", "Layout", "add_parameters", "tagged", "unit_ends", "with_new_groups"]

REDRAWS = 100  # of a new group's parameters, until they meet the constraints


class Layout:
    """Entries are added in turn. A spec's priors replace the defaults of the same name."""

    def __init__(self, overrides: Mapping[str, HyperPrior]) -> None:
        self.overrides = overrides
        self.unknowns: list[Unknown] = []
        self.priors: list[Prior] = []
        self.guesses: list[float] = []
        self.parts: dict[int, int] = {}  # of some sizes: see `Prior`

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

    def sampled_priors(self, idle: Ints) -> tuple[Prior, ...]:
        """The priors, with the parts of each unbounded size. Entries that are `idle` stay apart."""
        found = list(self.priors)
        for entry, count in self.parts.items():
            is_bounded = np.isfinite([found[entry].lower, found[entry].upper]).any()
            if not (is_bounded or np.isin(entry + np.arange(1 + count), idle).any()):
                found[entry] = found[entry]._replace(parts=count)
        return tuple(found)

    def since(self, first: int) -> Ints:
        return np.arange(first, len(self))


def tagged(name: str, tags: tuple[str, ...]) -> str:
    return f"{name}[{', '.join(tags)}]" if tags else name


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


def with_new_groups(
    layout: Layout,
    parameters: Parameters,
    space: Space,
    sites: Sites,
    values: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, Ints]:
    """Give parameters to each group of the sites that is past the last level.

    Returns `values` (draw, entry) with theirs before the last column, and the entries of θ
    (group, parameter) with rows for them.
    """
    theta, groups = parameters.entries, np.unique(group_of(space, sites.x))
    linked = [at for at, each in enumerate(space.parameters) if each.link != "identical"]
    new: list[int] = groups[groups >= len(theta)].tolist() if linked else []
    theta = np.vstack([theta, np.tile(theta[0], (max(new, default=0) + 1, 1))[len(theta) :]])
    columns = [values[:, :-1]]
    for count, group in enumerate(new):
        own, unmet = values[:, theta[0]], np.ones(len(values), dtype=bool)
        for _ in range(REDRAWS):
            for at in linked:
                own[unmet, at] = _of_a_new_group(
                    layout, parameters, theta[0, at], values[unmet], rng
                )
            if not (unmet := ~allowed(space, from_unit(space.parameters, own))).any():
                break
        own[unmet] = values[unmet][:, theta[0]]
        theta[group, linked] = values.shape[1] - 1 + count * len(linked) + np.arange(len(linked))
        columns.append(own[:, linked])
    return np.hstack([*columns, values[:, -1:]]), theta


def _of_a_new_group(
    layout: Layout, parameters: Parameters, entry: int, values: Floats, rng: np.random.Generator
) -> Floats:
    """A draw for each row of values, of the parameter that the first group has at `entry`."""
    prior, shares = layout.priors[entry], rng.random(len(values))
    for _, mean, precision in parameters.members[parameters.members[:, 0] == entry]:
        centre = np.array([priors.encode(prior, value) for value in values[:, mean]])
        sd = (prior.upper - prior.lower) / np.sqrt(values[:, precision])
        low, high = (ndtr((end - centre) / sd) for end in (prior.lower, prior.upper))
        x = centre + sd * ndtri(low + (high - low) * shares)
        inside = x.clip(prior.lower, np.nextafter(prior.upper, prior.lower))
        return priors.values_of(priors.table_of([prior]), inside[:, None])[:, 0]
    return priors.draw_values(prior, shares)
