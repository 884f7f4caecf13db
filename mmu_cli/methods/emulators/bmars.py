"""What a spec can set for a BMARS emulator."""

from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from mmu_cli.arrays import Floats, Ints
from mmu_cli.errors import BadInput
from mmu_cli.methods.emulators import EmulatorOptions
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.options import Options

if TYPE_CHECKING:
    from mmu_cli.surface import Surface, Training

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


class BmarsOptions(EmulatorOptions, SplineOptions):
    """A BMARS emulator."""

    kind: Literal["bmars"] = "bmars"
    """Bayesian multivariate adaptive regression splines."""

    def check_design(self, points: Floats, levels: Ints) -> None:
        from mmu_cli.bmars.factors import MOST_LEVELS

        if levels.max(initial=0) > MOST_LEVELS:
            raise BadInput(
                f"BMARS takes at most {MOST_LEVELS} levels a variable; use a gp emulator"
            )

    def fit(self, training: "Training", rng: "np.random.Generator", runtime: Runtime) -> "Surface":
        from mmu_cli.methods.bmars_fit import fit_surface

        return fit_surface(training, self, rng, runtime)
