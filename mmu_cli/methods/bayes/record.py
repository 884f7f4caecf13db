"""A Bayesian calibrator's posterior."""

from dataclasses import dataclass, field
from typing import Annotated

from mmu_cli.arrays import Floats, Ints
from mmu_cli.problem.results import Posterior


@dataclass(frozen=True)
class Shifts:
    """The blunders of all draws: in this draw, this measurement was off by this much.

    Draws are counted through the chains in turn, and shifts are in the user's units.
    """

    draw: Annotated[Ints, "blunder"]
    measurement: Annotated[Ints, "blunder"]
    shift: Annotated[Floats, "blunder"]


@dataclass(frozen=True)
class CurveErrors:
    """What was learned of each part's errors: a correlation length or 0, and a `ScatterLaw`."""

    length: Annotated[Floats, "part"]
    scatter_law: Annotated[Floats, "part", "coefficient"]


@dataclass(frozen=True)
class BayesPosterior(Posterior):
    """With draws from each unknown's own prior, and what was settled before the chains ran.

    That is the unit θ at which shapes were taken, and the pattern of the errors along curves.
    """

    prior_draws: Annotated[Floats, "prior_draw", "unknown"] = field(kw_only=True)
    best_fit: Annotated[Floats, "parameter"] = field(kw_only=True)
    curve_errors: CurveErrors | None = field(default=None, kw_only=True)
    blunders: Shifts | None = field(default=None, kw_only=True)
