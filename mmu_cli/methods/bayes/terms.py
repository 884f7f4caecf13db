"""What a calibrator assumes about one output, as a sum of normal terms.

    measurement = emulator(x, θ) + discrepancy(x) + error

The emulator has a mean and a covariance of its own. Everything else is a list of `Term`s, which
`modular.py` and `joint.py` write, and `likelihood.py` adds up. All of it is in standardised units:
the output less its mean over the runs, divided by their sd.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.compiled.moments import Sampled
from mmu_cli.designs.decades import log_spans
from mmu_cli.gp.kernel import plain_kernel
from mmu_cli.methods.basis import from_log
from mmu_cli.methods.bayes.likelihood import ONE, DiscrepancyKernel, variance_of
from mmu_cli.methods.emulator import Part, group_of
from mmu_cli.methods.measurement_errors import absolute_sd
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Observations, Sites
from mmu_cli.surface import rounded

EMULATOR, DISCREPANCY, ERROR = range(3)  # the roles that a term can have
Scope = Literal["smooth", "all", "group", "experiment", "site"]
LEAST_SD = 1e-7  # of a measurement, so that a stated 0 leaves no covariance singular


class ScatterLaw(NamedTuple):
    """An sd in proportion to (1 + slope · g) ** power, whose root mean square is about `size`.

    g is the response's distance from an `origin`, as a share of the greatest that was measured. The
    origin is counted from the least run. With no `size`, no law was learned. `least` is a size that
    the chains may not go below.
    """

    size: float = 0.0
    slope: float = 0.0
    power: float = 1.0
    origin: float = 0.0
    least: float = 0.0


@dataclass(frozen=True)
class OutputData:
    """One output (of one group, if each has a simulator): its emulator and its measurements."""

    task: Task
    part: Part
    observations: Observations
    scatter_law: ScatterLaw = field(default_factory=ScatterLaw)

    @property
    def name(self) -> str:
        return self.task.space.outputs[self.part.output].name

    @property
    def is_curve(self) -> bool:
        return bool(self.task.space.outputs[self.part.output].index)

    @property
    def bounds(self) -> tuple[float, float]:
        """The output's `min` and `max`."""
        output = self.task.space.outputs[self.part.output]
        return output.low, output.high

    @property
    def tags(self) -> tuple[str, ...]:
        """What tells its hyperparameters from those of other parts."""
        space, group = self.task.space, self.part.group
        named = (self.name,) * (len(space.outputs) > 1)
        return named if group is None else (*named, space.groups[group])

    @property
    def inputs(self) -> list[int]:
        """The inputs along which a discrepancy varies: all but the group."""
        space = self.task.space
        return [column for column in range(len(space.inputs)) if column != space.group]

    @property
    def levels(self) -> Ints:
        return np.array([len(self.task.space.inputs[c].levels) for c in self.inputs], dtype=int)

    @cached_property
    def log_spans(self) -> Floats:
        """For each of the space's inputs: log(high / low) if it was measured in decades, else 0."""
        return log_spans(self.task.space.inputs, self.observations.x)

    def name_of(self, column: int) -> str:
        return self.task.space.variables[column].name

    def with_only(self, rows: Flags) -> "OutputData":
        """With just some of its measurements."""
        return replace(self, observations=self.observations.take(rows))

    @property
    def log_sign(self) -> float:
        """The sign of an output that is calibrated in its logarithm, and else 0."""
        return self.task.log_signs.get(self.part.output, 0.0)

    def as_read(self, values: Floats) -> Floats:
        """Values of the output in the user's units, if they are in its logarithm."""
        return from_log(self.log_sign, values) if self.log_sign else values

    def slope(self, values: Floats) -> Floats:
        """The derivative of `as_read`."""
        return np.abs(self.as_read(values)) if self.log_sign else np.ones_like(values)

    def standardised(self, sd: Floats) -> Floats:
        """Sds in the user's units as one standardised loading, with 0 for those not stated."""
        return rounded(np.nan_to_num(sd) / self.part.basis.scale)[:, None]

    def stated_sd(self, sites: Sites) -> Floats:
        return self.standardised(absolute_sd(sites, self.observations))

    def error_sd(self, sites: Sites) -> Floats:
        return np.hypot(self.stated_sd(sites), LEAST_SD)


def split_by_output(task: Task) -> list[OutputData]:
    observations = task.observations
    return [
        OutputData(task, part, observations.take(part.serves(task.space, observations)))
        for part in task.emulator.parts
    ]


@dataclass(frozen=True)
class Term:
    """One source of variation: Σ_v loadings[site, v] · w_v, with independent normal weights w.

    Each weight has the variance (the product of the `entries`' values) ** `power`, so the entries
    are sds when `power` is 2 and precisions when it is -1. `scope` says which sites share weights:

    - `smooth`: they vary with the inputs, as Gaussian processes with the discrepancy's kernel;
    - `all`: every site has the same;
    - `group`: those of one group do, if each group has a discrepancy of its own;
    - `experiment`: those of one measured curve do;
    - `site`: each has its own.
    """

    role: int
    scope: Scope
    loadings: Floats  # (site, vector)
    entries: tuple[int, ...] = (ONE,)
    power: float = 2.0
    of_stated_sd: bool = False  # whether its loading is the site's stated sd, which may be relative

    def variance(self, values: Floats) -> Floats:
        """Of each weight, for one sampled vector or for rows of them."""
        return variance_of(self.entries, self.power, values.T)

    @property
    def is_error(self) -> bool:
        return self.role == ERROR


def sharing(task: Task, scope: Scope, sites: Sites) -> Ints:
    """A label for each site. Sites with different labels share none of this scope's weights."""
    if scope == "experiment":
        return sites.experiment
    return group_of(task.space, sites.x) * (scope != "all" and task.method.discrepancy.per_group)


def shared_among(terms: Sequence[Term]) -> list[Term]:
    """The terms whose weights several sites share. The smooth ones are first."""
    shared = (term for term in terms if term.scope != "site")
    return sorted(shared, key=lambda term: term.scope != "smooth")


def own_variances(terms: Sequence[Term]) -> Floats:
    """What each `site` term adds to each site's variance, at unit variance: (site, term)."""
    own = [(term.loadings**2).sum(axis=1) for term in terms if term.scope == "site"]
    return np.column_stack(own)


def own_sd(terms: Sequence[Term], values: Floats, role: int) -> Floats:
    """Of what each site shares with no other, in one role: (draw, site), for rows of values."""
    own = [term for term in terms if term.scope == "site" and term.role == role]
    if not own:
        return np.zeros((len(values), len(terms[0].loadings) if terms else 1))
    return np.sqrt(np.column_stack([term.variance(values) for term in own]) @ own_variances(own).T)


def constant_kernel() -> DiscrepancyKernel:
    nothing = np.zeros(0, dtype=np.int64)
    return DiscrepancyKernel(plain_kernel([], nothing), nothing, nothing, np.zeros(0), ONE)


@dataclass(frozen=True)
class OutputModel:
    """All that a calibrator assumes about one part of the emulator and its measurements.

    `terms` is given sites, and whether they are the measured ones. Its first term is the stated
    error, which is nowhere zero; along a curve, the other site terms take its shape. So where no sd
    is stated, `likely_scatter` is a standardised sd of each measurement, which sets that shape.
    """

    part: Part
    terms: Callable[[Sites, bool], list[Term]]
    kernel: DiscrepancyKernel
    sampled: tuple[Sampled, ...]  # for each surface
    nuisances: Ints  # the entries of its hyperparameters that are cheap to change
    costly: tuple[Ints, ...] = ()  # and blocks of those that refactor the runs' covariance
    heeds_stated_noise: bool = True
    bounds: tuple[float, float] = (-math.inf, math.inf)  # of reality, in the user's units
    likely_scatter: Floats | float = 0.0

    def terms_at(self, sites: Sites, measured: bool) -> list[Term]:
        """The terms. An experiment has just one site of a scalar, so the two scopes are one."""
        is_scalar = np.isnan(self.part.basis.grid).all()
        return [
            replace(term, scope="site") if is_scalar and term.scope == "experiment" else term
            for term in self.terms(sites, measured)
        ]
