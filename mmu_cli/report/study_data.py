"""All that the report of a study shows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.methods.emulator import Emulator
from mmu_cli.problem.data import Runs, Sites
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.problem.results import Posterior
from mmu_cli.problem.sensitivity import Sensitivity
from mmu_cli.problem.space import Space
from mmu_cli.problem.warnings import StudyWarning
from mmu_cli.scoring.assessment import Assessment, CrossValidation
from mmu_cli.scoring.summaries import Summary


@dataclass(frozen=True)
class Forecast:
    """A method's predictions at some sites."""

    sites: Sites
    summary: Summary

    def band(self, quantity: str) -> Floats:
        """The mean and the ends of the 90% interval (3, site); NaN if it is not predicted."""
        if quantity not in self.summary.quantities:
            return np.full((3, len(self.sites)), np.nan)
        row = self.summary.quantities.index(quantity)
        return np.array([self.summary.mean[row], self.summary.q05[row], self.summary.q95[row]])


@dataclass(frozen=True)
class Outcome:
    """One method's results. A user's own has no emulator, and predicts only the test sites.

    `profiles` run along the input at each position.
    """

    name: str
    colour: str
    posterior: Posterior
    test: Forecast
    training: Forecast | None
    profiles: Mapping[int, Forecast]
    emulator: Emulator | None
    has_discrepancy: bool
    sensitivity: Sensitivity | None
    cross_validation: CrossValidation | None


@dataclass(frozen=True)
class TrueDiscrepancy:
    """Reality less the simulator at the true parameters. `source` says what stood for it."""

    train: Floats
    test: Floats
    source: str


@dataclass(frozen=True)
class StudyData:
    assessment: Assessment
    evidence: Evidence
    truth: Truth
    runs: Runs
    true_discrepancy: TrueDiscrepancy | None
    outcomes: tuple[Outcome, ...]
    warnings: tuple[StudyWarning, ...] = ()

    @property
    def space(self) -> Space:
        return self.assessment.space
