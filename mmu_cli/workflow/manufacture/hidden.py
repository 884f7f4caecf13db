"""Values of the hidden variables: those measured, and those that the truth is averaged over."""

import math
from itertools import product

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.problem.quantiles import quantile
from mmu_cli.problem.space import Prior, Variable
from mmu_cli.problem.streams import stream
from mmu_cli.spec.distributions import Distribution
from mmu_cli.spec.experiments import Experiments
from mmu_cli.spec.points import Scalar
from mmu_cli.workflow.tables.points import Purpose

Scenario = dict[str, Scalar]  # a value of each hidden variable


def quantiles(of: Distribution, shares: Floats) -> list[Scalar]:
    """The values below which these shares of a distribution lie."""
    if of.levels:
        return [of.levels[int(share * len(of.levels))] for share in shares]
    prior = Prior(of.distribution, of.mean or 0.0, of.sd or 1.0)
    return quantile(Variable("", *(of.range or (-np.inf, np.inf)), prior=prior), shares).tolist()


def listed_scenarios(experiments: Experiments) -> list[Scenario]:
    """Every combination of the hidden variables' listed values."""
    lists = experiments.listed
    return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]


def averaged_scenarios(experiments: Experiments) -> list[Scenario]:
    """The equally likely scenarios that the truth is averaged over.

    Each drawn variable takes the middle of each of `hidden_samples` equal slices of its
    distribution.
    """
    drawn, count = experiments.drawn, experiments.hidden_samples
    if not drawn:
        return listed_scenarios(experiments)
    samples = _at_shares(drawn, list(even_shares(len(drawn), count)))
    return [listed | sample for listed in listed_scenarios(experiments) for sample in samples]


def even_shares(variables: int, count: int) -> Floats:
    """The middles of `count` equal slices of 0 to 1, in a Sobol sequence's order: (variable, n)."""
    from scipy.stats.qmc import Sobol

    even = Sobol(variables, rng=0).random_base2(math.ceil(math.log2(count)))[:count].T
    return (even.argsort(axis=1).argsort(axis=1) + 0.5) / count


def drawn_scenarios(
    experiments: Experiments, points: int, seed: int, purpose: Purpose
) -> list[list[Scenario]]:
    """For each point, the scenario of each measurement; none, if no variable is drawn."""
    if not (drawn := experiments.drawn):
        return [[]] * points
    listed = listed_scenarios(experiments) * experiments.replicates
    shares = [stream(seed, *purpose, "hidden", name).random(len(listed) * points) for name in drawn]
    samples = _at_shares(drawn, shares)
    return [
        [each | sample for each, sample in zip(listed, samples[point::points], strict=True)]
        for point in range(points)
    ]


def _at_shares(drawn: dict[str, Distribution], shares: list[Floats]) -> list[Scenario]:
    columns = map(quantiles, drawn.values(), shares)
    return [dict(zip(drawn, values, strict=True)) for values in zip(*columns, strict=True)]
