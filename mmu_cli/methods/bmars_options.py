"""What a spec can set for a BMARS emulator and for the weighting and filter."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mmu_cli.methods.curve_options import CurveOptions
from mmu_cli.problem.options import Options

Degree = Annotated[int, Field(ge=0, le=3)]


class SplineGamma(Options):
    """A gamma prior."""

    shape: float = Field(gt=0)
    """Its shape, a."""
    rate: float = Field(gt=0)
    """Its rate, b. The mean is a / b."""


class SplineNoiseGamma(Options):
    """A gamma prior that may be improper."""

    shape: float = Field(ge=0)
    """Its shape, a."""
    rate: float = Field(ge=0)
    """Its rate, b. With both 0, every scale is equally likely."""


class SplinePriors(Options):
    """The priors of BMARS. The defaults are those of BASS."""

    function_rate: SplineGamma = SplineGamma(shape=10, rate=10)
    """λ, the mean of the Poisson number of basis functions."""
    noise_precision: SplineNoiseGamma = SplineNoiseGamma(shape=0, rate=0)
    """1/σ², of standardised values about the spline."""
    coefficient_precision: SplineGamma = SplineGamma(shape=0.5, rate=0.5)
    """τ times the number of runs. The coefficients have the covariance σ²(BᵀB)⁻¹/τ."""


class SplineOptions(Options):
    """A BMARS fit."""

    chains: int = Field(20, ge=1, le=1000)
    """Independent chains, pooled."""
    iterations: int = Field(20_000, ge=100, le=100_000_000)
    """The length of each chain. Its first half is dropped."""
    draws: int = Field(500, ge=20, le=20_000)
    """Splines to keep, over all the chains."""
    hinges: int = Field(3, ge=1, le=10)
    """The most hinges that one basis function multiplies."""
    degree: Degree | Annotated[tuple[Degree, ...], Field(min_length=1)] = 1
    """The power of a hinge, 0 being a step. With a list, each basis function draws its own."""
    max_functions: int = Field(1000, ge=1, le=5000)
    """The most basis functions in a spline."""
    priors: SplinePriors = SplinePriors()
    """The priors of the number of functions, the noise and the coefficients."""


class BmarsOptions(CurveOptions, SplineOptions):
    """A BMARS emulator."""

    kind: Literal["bmars"] = "bmars"
    """Bayesian multivariate adaptive regression splines."""


class FilterOptions(Options):
    """The weighting and filter."""

    samples: int = Field(5000, ge=100, le=1_000_000)
    """Draws of the parameters from their prior, each of which gets a weight."""
    combine: Literal["sum", "product", "unweighted"] = "sum"
    """How the measurements' weights combine. Only the product is a Bayesian posterior."""
    bins: int | None = Field(None, ge=1, le=1000)
    """Bins in the histogram of the emulator's draws. By default, Sturges' number: 10 for 500."""
    physical: bool = True
    """Give no weight to a sample whose output at a measurement is past its `min` or `max`."""
    hull: bool = False
    """Keep the samples within the convex hull of the runs' parameters."""
    top: float = Field(1.0, gt=0, le=1)
    """The share of the samples to keep, the heaviest first."""
    local: float | None = Field(None, gt=0)
    """Lean on the experiments near a prediction: the reach, as a share of each input's range."""
    through: Literal["emulator", "simulator"] = "emulator"
    """What predicts at the weighted samples. The simulator is run for every draw and setting."""
    discrepancy: SplineOptions = SplineOptions()
    """The second BMARS, for `discrepancy: bmars`."""

    @model_validator(mode="after")
    def _weights_exist(self) -> Self:
        if self.combine == "unweighted" and (self.top < 1 or self.local):
            raise ValueError("`top` and `local` need weights, so not combine: unweighted")
        return self
