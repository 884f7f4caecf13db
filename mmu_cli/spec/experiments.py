"""The `experiments` section: where reality is measured, and with what error."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    Discriminator,
    Field,
    JsonValue,
    PlainValidator,
    Tag,
    WithJsonSchema,
    model_validator,
)

from mmu_cli.arrays import Floats
from mmu_cli.problem.options import Options
from mmu_cli.problem.space import Space
from mmu_cli.spec.distributions import Distribution
from mmu_cli.spec.points import Count, Points, Scalar, Values, table_source
from mmu_cli.store.table_sources import files_of

ASYMMETRY = 1e-3  # in a correlation, that rounding can explain


def correlation_fault(matrix: Floats) -> str:
    """Why a square matrix with a unit diagonal is no correlation matrix; blank if it is one."""
    if (gap := np.abs(matrix - matrix.T)).max() > ASYMMETRY:
        row, column = np.add(np.unravel_index(gap.argmax(), gap.shape), 1)
        return (
            f"is not symmetric: row {row}, column {column} differs from row {column}, column {row}"
        )
    if (least := np.linalg.eigvalsh((matrix + matrix.T) / 2)[0]) < 1e-10:
        return (
            f"is not positive definite: its correlations have the eigenvalue {least:.2g}. "
            "Save it with more digits, or add each measurement's own variance to the diagonal"
        )
    return ""


def _blocks(value: Any) -> Any:
    """One table or a list of them. A list of rows of numbers is one matrix."""
    if value is None:
        return None
    if not isinstance(value, list | tuple) or not value:
        return (table_source(value),)
    if isinstance(value[0], list | tuple):
        return (table_source(np.array(value, dtype=float)),)
    return tuple(map(table_source, value))


Covariance = Annotated[
    Any,
    PlainValidator(_blocks),
    WithJsonSchema(
        {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": ["string", "array"]}}]}
    ),
]


class Noise(Options):
    """The error of a measurement: what is added to reality, and what methods are told."""

    sd: float | None = Field(default=None, ge=0)
    """Its standard deviation, in the output's units."""
    relative: float | None = Field(default=None, ge=0)
    """Its standard deviation as a share of the value: 0.01 is 1%."""
    covariance: Covariance = None
    """In place of `sd`, a table of the training measurements' covariances; or a list of tables,
    each for a block of the measurements."""
    distribution: Literal["normal", "student-t", "uniform"] = "normal"
    """Its shape. Each is scaled to have the standard deviation given."""
    degrees_of_freedom: float = Field(default=4, gt=2)
    """Those of `student-t`. The fewer, the heavier its tails."""
    bias: float = Field(default=0, ge=0)
    """The standard deviation of a further normal error that all measurements of an output share."""
    correlation_length: float = Field(default=0, ge=0)
    """The distance along a curve's index over which the correlation of errors falls to 1/e."""
    blunders: float = Field(default=0, ge=0, lt=0.5)
    """The chance that a manufactured training measurement is a blunder. No method is told."""
    blunder_size: float = Field(default=20, gt=0)
    """A blunder is off by between half and twice this many standard deviations, either way."""
    stated: Annotated[float, Field(ge=0)] | Literal["unknown"] | None = None
    """What methods are told in place of the true `sd` or `relative`: a number, or `unknown`."""

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if self.sd is not None and self.relative is not None:
            raise ValueError("give `sd` or `relative`, not both")
        others = self.sd, self.relative, self.correlation_length or None
        if self.covariance and (others != (None,) * 3 or isinstance(self.stated, float | int)):
            raise ValueError(
                "`covariance` takes the place of `sd`, `relative`, `correlation_length` and a "
                "`stated` number"
            )
        return self

    def told(self, manufactured: bool) -> "Noise":
        """What methods are told. A manufactured reality with no noise is known to have none."""
        if self.stated == "unknown":
            return Noise()
        if self.stated is not None:
            return self.model_copy(
                update={"sd" if self.relative is None else "relative": self.stated}
            )
        if manufactured and self.sd is None and self.relative is None and not self.covariance:
            return self.model_copy(update={"sd": 0.0})
        return self


def _noise_form(value: object) -> str:
    entries = list(value.values()) if isinstance(value, dict) else []
    by_output = entries and all(isinstance(entry, dict | Noise) for entry in entries)
    return "by output" if by_output else "for all outputs"


def _hidden_form(value: object) -> str:
    return "when drawn" if isinstance(value, dict | Distribution) else "when listed"


Noises = Annotated[
    Annotated[Noise, Tag("for all outputs")] | Annotated[dict[str, Noise], Tag("by output")],
    Discriminator(_noise_form),
]
Hidden = Annotated[
    Annotated[Values, Tag("when listed")] | Annotated[Distribution, Tag("when drawn")],
    Discriminator(_hidden_form),
]


class Experiments(Options):
    """Where the experiments are made, where to predict, and how good the measurements are."""

    train: Points = Points()
    """The table of real measurements or, with a `reality`, the points at which to measure it."""
    test: Points | None = None
    """Where to predict. With no reality, a table that holds the outputs too is scored."""
    replicates: Count = 1
    """Measurements of reality at each point, and at each listed value of the hidden variables."""
    noise: Noises = Noise()
    """The error of every output, or a mapping from each output to its own."""
    error_correlation: Annotated[float, Field(gt=-1, lt=1)] | tuple[tuple[float, ...], ...] = 0.0
    """The correlation of the errors of two outputs of one experiment, at one value of any index: a
    number, or a matrix in the order in which `outputs` lists them."""
    hidden: dict[str, Hidden] = Field(default={})
    """Variables that reach reality and no method: each a list of values, all of which are measured,
    or a distribution that each measurement draws from."""
    hidden_samples: int = Field(128, ge=2, le=100_000)
    """How many values of the drawn hidden variables the truth is averaged over."""
    group_constants: dict[str, dict[str, JsonValue]] = Field(default={})
    """Reality's constants that differ between groups: `{GROUP: {CONSTANT: VALUE}}`."""

    def noise_of(self, output: str) -> Noise:
        """The noise of the output with this name."""
        return self.noise if isinstance(self.noise, Noise) else self.noise.get(output, Noise())

    def told(self, space: Space, manufactured: bool) -> list[Noise]:
        """What methods are told of each output's noise."""
        return [self.noise_of(each.name).told(manufactured) for each in space.outputs]

    @property
    def covariances(self) -> dict[str | None, tuple[Any, ...]]:
        """The tables of covariances: by output, or under None those for all outputs."""
        by_output: dict[Any, Noise] = (
            {None: self.noise} if isinstance(self.noise, Noise) else self.noise
        )
        return {name: each.covariance for name, each in by_output.items() if each.covariance}

    def output_correlation(self, written: Sequence[str]) -> Floats | None:
        """`error_correlation` as a matrix over the outputs in order of name, if there is any."""
        if not self.error_correlation:
            return None
        given, order = np.array(self.error_correlation), np.argsort(written)
        if given.ndim:
            return given[np.ix_(order, order)]
        return np.where(np.eye(len(written)), 1.0, given)

    @property
    def listed(self) -> dict[str, tuple[Scalar, ...]]:
        """The hidden variables whose values are listed, by name."""
        return {name: each for name, each in sorted(self.hidden.items()) if isinstance(each, tuple)}

    @property
    def drawn(self) -> dict[str, Distribution]:
        """The hidden variables that are drawn, by name."""
        return {
            name: each for name, each in sorted(self.hidden.items()) if not isinstance(each, tuple)
        }

    @property
    def evaluations(self) -> int:
        """How many values of reality each point takes."""
        combinations = math.prod(map(len, self.listed.values()))
        return combinations * (self.hidden_samples + self.replicates if self.drawn else 1)

    @property
    def tables(self) -> list[str]:
        """The files that the experiments are read from."""
        matrices = (each for blocks in self.covariances.values() for each in blocks)
        others = [file for each in matrices for file in files_of(each)]
        return self.train.tables + (self.test.tables if self.test else []) + others
