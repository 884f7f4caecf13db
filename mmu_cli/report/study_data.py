"""All that the report of a study shows, as `workspace/report_data.py` reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mmu_cli.arrays import Flags, Floats
from mmu_cli.problem.data import NextExperiments, Observations, Round, Runs, Sites
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.problem.results import LeftOut, Posterior, Sensitivity
from mmu_cli.problem.space import Space, Variable
from mmu_cli.problem.warnings import StudyWarning
from mmu_cli.report.content import Conclusion
from mmu_cli.scoring.answers import Answer
from mmu_cli.scoring.assessment import Assessment, CrossValidation
from mmu_cli.scoring.extrapolation import unmeasured
from mmu_cli.scoring.metrics import COVERAGE, Z90
from mmu_cli.scoring.residuals import score_left_out
from mmu_cli.scoring.scorecard import Scorecard
from mmu_cli.scoring.summaries import Summary, moments, quantiles

if TYPE_CHECKING:
    from mmu_cli.methods.emulator import Emulator, Part

MOST_OUTPUT_PANELS = 9  # of one figure that has many outputs; the tables hold them all
FEW_OUTPUTS = 3  # up to so many, each has figures of its own


@dataclass(frozen=True)
class Predicted:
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
class LeftOutScores:
    """Each measurement as it is predicted without it. `scheme` says what is left out at a time.

    `band` is the mean and the ends of the 90% interval (3, observation). `card` scores those that
    are not `blunders`.
    """

    scheme: str
    band: Floats
    blunders: Flags
    card: Scorecard

    @classmethod
    def of(cls, space: Space, measured: Observations, found: LeftOut) -> "LeftOutScores":
        """From a calibration's own check."""
        band = found.mean + Z90 * np.outer([0, -1, 1], found.sd)
        scheme = "each setting of an output, with its replicates"
        return cls(scheme, band, found.blunders, score_left_out(space, measured, found))


@dataclass(frozen=True)
class MethodResults:
    """One method's results. A user's own has no emulator, and predicts only the test sites.

    `profiles` run along the input at each position.
    """

    name: str
    colour: str
    posterior: Posterior
    test: Predicted
    training: Predicted | None
    profiles: Mapping[int, Predicted]
    has_discrepancy: bool
    left_out: LeftOutScores | None
    cross_validation: CrossValidation | None
    answers: tuple[Answer, ...]
    emulator: "Emulator | None" = None
    sensitivity: Sensitivity | None = None


@dataclass(frozen=True)
class TrueDiscrepancy:
    """Reality less the simulator at the true parameters. `source` says what stood for it."""

    train: Floats
    test: Floats
    source: str


@dataclass(frozen=True)
class ParameterDraws:
    """A parameter, or its value in one group, with the draws of each method that has it."""

    variable: Variable
    parameter: int
    group: int | None
    truths: Floats
    draws: dict[str, Floats]

    def band(self, method: MethodResults) -> Floats:
        """The mean and the ends of the 90% interval of one method's draws."""
        return band_of(self.draws[method.name], method.posterior.weight)


def band_of(draws: Floats, weight: Floats) -> Floats:
    """The mean and the ends of the 90% interval of one number's weighted draws."""
    column = draws.reshape(-1, 1), weight.reshape(-1, 1)
    return np.append(moments(*column)[0], quantiles(*column, (0.05, 0.95)))


@dataclass(frozen=True)
class StudyData:
    """A study's results. Only its page needs the runs, emulators and true discrepancy."""

    assessment: Assessment
    evidence: Evidence
    truth: Truth
    methods: tuple[MethodResults, ...]
    warnings: tuple[StudyWarning, ...]
    runs: Runs | None = None
    true_discrepancy: TrueDiscrepancy | None = None
    verdict: Conclusion | None = None  # of a real problem's trials
    rounds: tuple[Round, ...] = ()  # of an adaptive design, from the first
    next_experiments: NextExperiments | None = None

    @property
    def space(self) -> Space:
        return self.assessment.space

    @property
    def is_real(self) -> bool:
        """Whether the measurements are real, so that no truth is known."""
        return bool(np.isnan(self.truth.train).all())

    @property
    def is_crowded(self) -> bool:
        """Whether the outputs are so many that they share each figure."""
        return len(self.space.outputs) > FEW_OUTPUTS

    @property
    def needless_columns(self) -> tuple[str, ...]:
        """The headings that tables can do without: the only method needs no column."""
        return ("method",) if len(self.methods) == 1 else ()

    @cached_property
    def drawn_outputs(self) -> list[int]:
        """The outputs that figures show: all or, of many, those whose intervals held least."""
        cards = [each.card for each in self.assessment.methods]
        cards += [each.left_out.card for each in self.methods if each.left_out]
        coverage = np.concatenate([each.predictions[..., COVERAGE] for each in cards])
        worst_first = np.nan_to_num(coverage, nan=1.0).min(axis=0).argsort(kind="stable")
        most = max(FEW_OUTPUTS, MOST_OUTPUT_PANELS // len(self.methods))
        return sorted(worst_first[:most].tolist())

    @cached_property
    def experiment_counts(self) -> Floats:
        """The number of experiments that measured each output."""
        measured, outputs = self.evidence.observations, len(self.space.outputs)
        pairs = np.unique(measured.experiment * outputs + measured.output)
        return np.bincount(pairs % outputs, minlength=outputs).astype(float)

    @cached_property
    def blunders(self) -> Flags:
        """The measurements that any method takes for blunders."""
        named = [each.left_out.blunders for each in self.methods if each.left_out]
        return np.any([np.zeros(len(self.evidence.observations), bool), *named], axis=0)

    @property
    def emulator_parts(self) -> list[tuple[MethodResults, "Part"]]:
        """Each method's emulator of each output."""
        return [(it, part) for it in self.methods if it.emulator for part in it.emulator.parts]

    def label_of(self, method: MethodResults) -> str:
        """A method's name in a panel's title: the only method needs none."""
        return method.name if len(self.methods) > 1 else ""

    def unmeasured(self, sites: Sites) -> Flags:
        """The sites that lie beyond the measurements."""
        return unmeasured(self.space, self.evidence.observations, sites)

    @cached_property
    def parameters(self) -> list[ParameterDraws]:
        """Every column of the posteriors that is a parameter."""
        found: dict[str, ParameterDraws] = {}
        for method in self.methods:
            for column, unknown in enumerate(method.posterior.unknowns):
                if (at := unknown.parameter) is None:
                    continue
                groups = slice(None) if unknown.group is None else [unknown.group]
                truths = np.unique(self.truth.parameters[groups, at])
                variable = replace(self.space.parameters[at], name=unknown.name)
                entry = ParameterDraws(variable, at, unknown.group, truths[~np.isnan(truths)], {})
                draws = method.posterior.values[..., column].ravel()
                found.setdefault(unknown.name, entry).draws[method.name] = draws
        return list(found.values())
