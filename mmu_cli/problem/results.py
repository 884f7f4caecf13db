"""What every method returns, ours and users' alike."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.problem.space import Space

INDEX_STATISTICS = ("mean", "q05", "q95")  # of a Sobol index, over the emulator's draws
QUANTITIES = ("emulator", "discrepancy", "reality", "measurement")


@dataclass(frozen=True)
class Unknown:
    """One column of a posterior. A parameter's column says which it is, and of which group."""

    name: str
    parameter: int | None = None
    group: int | None = None


@dataclass(frozen=True)
class Convergence:
    """Split R-hat and bulk effective sample size of each unknown, and whether all sufficed."""

    rhat: Annotated[Floats, "unknown"]
    ess: Annotated[Floats, "unknown"]
    iterations: int
    converged: bool


@dataclass(frozen=True)
class LeftOut:
    """For each measurement, in the user's units: what the other settings predict that it reads.

    `outlier` is the probability that it is a blunder, given all the measurements.
    """

    mean: Annotated[Floats, "observation"]
    sd: Annotated[Floats, "observation"]
    outlier: Annotated[Floats, "observation"]

    @property
    def blunders(self) -> Flags:
        """The measurements that are more likely blunders than not."""
        return self.outlier > 0.5


@dataclass(frozen=True)
class ErrorSizes:
    """Draws of root mean square sds over the measurements, in the user's units."""

    instrument: Annotated[Floats, "draw", "output"]  # the stated error, as the posterior has it
    scatter: Annotated[Floats, "draw", "output"]  # all that is learned beyond it


@dataclass(frozen=True)
class Posterior:
    """Draws of the parameters, in the user's units, and of every other sampled number.

    The weights sum to 1. `convergence` is None unless the draws are Markov chains. `notes` are
    sentences that a reader of the results should see. A calibrator that checks itself adds
    `left_out` and `error_sizes`.
    """

    unknowns: tuple[Unknown, ...]
    values: Annotated[Floats, "chain", "draw", "unknown"]
    weight: Annotated[Floats, "chain", "draw"]
    convergence: Convergence | None = None
    notes: tuple[str, ...] = ()
    left_out: LeftOut | None = field(default=None, kw_only=True)
    error_sizes: ErrorSizes | None = field(default=None, kw_only=True)

    @property
    def converged(self) -> bool:
        return self.convergence is None or self.convergence.converged

    def parameter_draws(self, space: Space) -> Floats:
        """θ as each group has it, through the chains in turn: (draw, group, parameter)."""
        values = self.values.reshape(-1, len(self.unknowns))
        theta = np.empty((len(values), len(space.groups) or 1, len(space.parameters)))
        for unknown, draws in zip(self.unknowns, values.T, strict=True):
            if unknown.parameter is not None:
                groups = slice(None) if unknown.group is None else [unknown.group]
                theta[:, groups, unknown.parameter] = draws[:, None]
        return theta


@dataclass(frozen=True)
class Scatter:
    """How a new specimen differs from reality, apart from the instrument's error.

    Given a draw, it differs at its sites by `loadings @ root[draw] @ z + own_sd[draw] * e`, in the
    user's units. z and e are standard normal: z is the specimen's, and e is each site's own.
    """

    loadings: Annotated[Floats, "site", "factor"]
    root: Annotated[Floats, "draw", "factor", "other_factor"]
    own_sd: Annotated[Floats, "draw", "site"]

    @classmethod
    def independent(cls, own_sd: Floats) -> "Scatter":
        """Scatter that no two sites share."""
        draws, sites = own_sd.shape
        return cls(np.zeros((sites, 0)), np.zeros((draws, 0, 0)), own_sd)


@dataclass(frozen=True)
class Prediction:
    """Draws of some of `QUANTITIES` at sites, in the user's units.

    Each site's weights sum to 1. They differ between sites only for a method that leans on the
    experiments nearby. A method that knows them adds `scatter`, and `emulator_error`: the
    emulator's draw less its mean at that draw's parameters. Only questions use these two.
    """

    quantities: tuple[str, ...]
    draws: Annotated[Floats, "quantity", "draw", "site"]
    weight: Annotated[Floats, "draw", "site"]
    scatter: Scatter | None = None
    emulator_error: Annotated[Floats, "draw", "site"] | None = None

    def of(self, quantity: str) -> Floats:
        """The draws (draw, site) of one of its `quantities`."""
        return self.draws[self.quantities.index(quantity)]

    def take(self, sites: Ints | slice) -> "Prediction":
        """The same draws at some of the sites."""
        scatter, error = self.scatter, self.emulator_error
        return Prediction(
            self.quantities,
            self.draws[..., sites],
            self.weight[:, sites],
            scatter and Scatter(scatter.loadings[sites], scatter.root, scatter.own_sd[:, sites]),
            None if error is None else error[:, sites],
        )


@dataclass(frozen=True)
class Check:
    """An emulator's predictions of runs that it did not see, in the user's units."""

    scheme: str  # such as "leave-one-out"
    actual: Annotated[Floats, "checked", "index"]
    mean: Annotated[Floats, "checked", "index"]
    sd: Annotated[Floats, "checked", "index"]


@dataclass(frozen=True)
class Influence:
    """How one output, of one group's simulator or (None) of all, depends on every variable.

    `effects` is the output with one variable held at `grids` and the others averaged over. For a
    curve it is the mean along the index, and the Sobol indices are shares of the whole variance.
    """

    output: int
    group: int | None
    main: Annotated[Floats, "statistic", "variable"]
    total: Annotated[Floats, "statistic", "variable"]
    pairs: Annotated[Floats, "statistic", "variable", "other"]
    grids: Annotated[Floats, "variable", "step"]
    effects: Annotated[Floats, "statistic", "variable", "step"]

    @property
    def ranking(self) -> Ints:
        """The variables, the most influential first."""
        return (-self.total[0]).argsort(kind="stable")


@dataclass(frozen=True)
class Sensitivity:
    """What `sensitivity.h5` holds: an influence for each output of each simulator."""

    influences: tuple[Influence, ...]
