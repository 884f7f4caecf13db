"""What `predictions.h5` holds."""

from dataclasses import dataclass

from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import Prediction
from mmu_cli.scoring.summaries import Summary


@dataclass(frozen=True)
class Profile:
    """Every scalar output along one input, for plotting, with the other inputs held still."""

    input: int
    sites: Sites
    summary: Summary


@dataclass(frozen=True)
class Predictions:
    """Draws at the test `sites`, and at the training measurements' own.

    A user's own method is asked only about the test sites.
    """

    sites: Sites
    test: Prediction
    training: Prediction | None = None
    profiles: tuple[Profile, ...] = ()
