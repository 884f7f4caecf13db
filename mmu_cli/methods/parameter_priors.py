"""A parameter's prior, as the sampler takes it."""

import math

from mmu_cli.problem.space import Variable
from mmu_cli.sampling import priors
from mmu_cli.sampling.priors import Prior


def unit_prior(variable: Variable, flat: Prior) -> Prior:
    """On the unit scale. `flat` stands for a uniform prior."""
    if variable.levels:
        return priors.level(len(variable.levels))
    prior, low, width = variable.prior, variable.low, variable.high - variable.low
    if prior.kind == "uniform":
        return flat
    if prior.kind == "normal":
        return priors.normal((prior.mean - low) / width, prior.sd / width, 0.0, 1.0)
    sd = prior.sd if prior.kind == "log-normal" else math.inf
    median, shift = math.exp(prior.mean) / width, low / width
    least = shift or 1e-12 * min(median, 1.0)  # a log-normal's range may start at 0
    return priors.log_normal(median, sd, least, shift + 1)._replace(shift=shift)
