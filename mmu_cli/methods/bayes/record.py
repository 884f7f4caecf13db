"""A Bayesian calibrator's posterior."""

from dataclasses import dataclass, field
from typing import Annotated

from mmu_cli.arrays import Floats
from mmu_cli.problem.results import Posterior


@dataclass(frozen=True)
class BayesPosterior(Posterior):
    """With draws from each unknown's own prior, and the unit θ at which shapes were taken."""

    prior_draws: Annotated[Floats, "prior_draw", "unknown"] = field(kw_only=True)
    best_fit: Annotated[Floats, "parameter"] = field(kw_only=True)
