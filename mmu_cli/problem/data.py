"""The simulator's runs and the measurements: all the data that a method is given."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Annotated, Self

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class Response:
    """One output of every run. A scalar has one column, and NaN as its grid.

    `sd` is each value's Monte Carlo error, if the runs state any: NaN where one does not.
    """

    grid: Annotated[Floats, "index"]
    values: Annotated[Floats, "run", "index"]
    sd: Annotated[Floats, "run", "index"] | None = None

    @property
    def stated_sd(self) -> Floats:
        """`sd`, with NaN throughout if no run states any."""
        return np.full_like(self.values, np.nan) if self.sd is None else self.sd

    def take(self, rows: Ints | Flags | slice) -> "Response":
        """The response of some of the runs."""
        return Response(self.grid, self.values[rows], None if self.sd is None else self.sd[rows])


@dataclass(frozen=True)
class Runs:
    """Simulator runs, with one response for each output of the space.

    NaN marks an output that a run did not give, or a variable that its simulator does not take. In
    the group's column it marks a simulator that serves every group. `stochastic` is whether runs at
    one point differ, if the spec says. `failed` holds the points of runs that failed, if any did.
    """

    x: Annotated[Floats, "run", "input"]
    theta: Annotated[Floats, "run", "parameter"]
    responses: tuple[Response, ...]
    stochastic: bool | None = None
    failed: Annotated[Floats, "failed_run", "variable"] | None = None

    @property
    def points(self) -> Floats:
        """Inputs and parameters side by side: (run, variable)."""
        return np.hstack([self.x, self.theta])

    def take(self, rows: Ints | Flags | slice) -> "Runs":
        """Some of the runs, without the record of those that failed."""
        responses = tuple(each.take(rows) for each in self.responses)
        return Runs(self.x[rows], self.theta[rows], responses, self.stochastic)

    def with_failed(self, points: Floats) -> "Runs":
        """The same runs, with the points (run, variable) of those that failed."""
        return replace(self, failed=points if len(points) else None)


@dataclass(frozen=True)
class Round:
    """Runs to make next, and the emulator's share of the variance that matters before them."""

    points: Annotated[Floats, "run", "variable"]
    emulator_share: float


@dataclass(frozen=True)
class NextExperiments:
    """Settings to measure next, the best first, with the narrowing by each and all before it.

    A narrowing is the share of their width that the intervals of something lose, and `of` says of
    what. `by_runs` is that which an emulator without error would give, or NaN if it is not known.
    """

    settings: Annotated[Floats, "experiment", "input"]
    narrowing: Annotated[Floats, "experiment"]
    by_runs: float
    of: str


@dataclass(frozen=True)
class Sites:
    """Places to measure or predict, in long form: a row is one output at one setting and index.

    `index` is NaN for a scalar output. `sd` is the stated sd of a measurement's own error, and
    `bias_sd` that of an error shared by all of that output's measurements; NaN where not stated.
    Rows with one `experiment` number were measured together. The errors of one such curve have the
    correlation exp(-|i - i'| / `correlation_length`), or none where that is 0. Where noise is
    stated as a share of the value, `relative_sd` is that share, and `sd` is NaN until the site is
    measured.
    """

    x: Annotated[Floats, "site", "input"]
    output: Annotated[Ints, "site"]
    index: Annotated[Floats, "site"]
    experiment: Annotated[Ints, "site"]
    sd: Annotated[Floats, "site"]
    bias_sd: Annotated[Floats, "site"]
    correlation_length: Annotated[Floats, "site"]
    relative_sd: Annotated[Floats, "site"]

    def __len__(self) -> int:
        return len(self.output)

    @property
    def sd_before_measuring(self) -> Floats:
        """`sd`, but NaN where noise is relative, since there it gives the measured value away."""
        return np.where(np.isnan(self.relative_sd), self.sd, np.nan)

    def take(self, rows: Ints | Flags | slice) -> Self:
        """Some of the sites."""
        return replace(self, **{each.name: getattr(self, each.name)[rows] for each in fields(self)})


def concatenated(parts: Sequence[Sites]) -> Sites:
    """The sites of each part in turn, which keep their experiment numbers."""
    columns = (np.concatenate([getattr(it, each.name) for it in parts]) for each in fields(Sites))
    return Sites(*columns)


@dataclass(frozen=True)
class Observations(Sites):
    """Measured sites. A missing cell has no row, and each replicate is an experiment of its own.

    The errors of sites i and j have the covariance `sd[i] * sd[j]` times their correlation. At most
    one of these gives that, and then no site has a `correlation_length`:

    - `correlation`, for every pair of sites. It comes from `noise.covariance`.
    - `output_correlation`, for two outputs of one experiment at one value of the index (two scalars
      share theirs). It comes from `error_correlation`, and holds for new measurements too.
    """

    value: Annotated[Floats, "site"]
    correlation: Annotated[Floats, "site", "other_site"] | None = None
    output_correlation: Annotated[Floats, "output", "other_output"] | None = None

    @property
    def sites(self) -> Sites:
        """Where they were measured, without the values."""
        return Sites(**{each.name: getattr(self, each.name) for each in fields(Sites)})

    def take(self, rows: Ints | Flags | slice) -> Self:
        """Some of the measurements, with the correlations among them."""
        correlation = None if self.correlation is None else self.correlation[rows][:, rows]
        sites = vars(self.sites.take(rows))
        return replace(self, **sites, value=self.value[rows], correlation=correlation)
