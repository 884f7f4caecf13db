"""Priors that a spec can give to a calibrator's hyperparameters."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mmu_cli.problem.options import Options

MOST_BEND = 8


class _Bounded(Options):
    min: float = Field(0.0, ge=0)
    """The least value allowed."""
    max: float | None = None
    """The greatest value allowed."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.max is not None and self.max <= self.min:
            raise ValueError("max must be above min")
        return self


class GammaPrior(_Bounded):
    """A gamma prior for a hyperparameter."""

    distribution: Literal["gamma"]
    """A density proportional to v^(shape - 1) exp(-rate v)."""
    shape: float = Field(gt=0)
    """The mean is shape / rate."""
    rate: float = Field(gt=0)
    """The inverse of the scale."""


class LogNormalPrior(_Bounded):
    """A log-normal prior for a hyperparameter."""

    distribution: Literal["log-normal"]
    """The value's logarithm is normal."""
    median: float = Field(gt=0)
    """The value's median."""
    sd: float = Field(gt=0)
    """The sd of its logarithm."""


class BetaPrior(Options):
    """A beta prior, for a hyperparameter whose name ends in `_beta`."""

    distribution: Literal["beta"]
    """For a β: the correlation ρ = exp(-β/4) has this distribution."""
    a: float = Field(1.0, gt=0)
    """The power of ρ, plus 1."""
    b: float = Field(gt=0)
    """The power of 1 - ρ, plus 1."""


class NormalPrior(Options):
    """A normal prior, for `discrepancy_bend`."""

    distribution: Literal["normal"]
    """For a bend, which has either sign."""
    mean: float = Field(0.0, ge=-MOST_BEND, le=MOST_BEND)
    """Above 0, the low end of an input's range is stretched."""
    sd: float = Field(gt=0)
    """The sd before the cut at ±8."""


HyperPrior = Annotated[
    GammaPrior | LogNormalPrior | BetaPrior | NormalPrior, Field(discriminator="distribution")
]

_SHARED = ("discrepancy_beta", "group_precision")
HYPERPARAMETERS = {
    "joint": (
        *("emulator_beta", "emulator_precision", "run_nugget_precision", "shared_nugget_precision"),
        *("discrepancy_precision", "noise_precision", *_SHARED),
    ),
    "modular": (
        *("discrepancy_sd", "discrepancy_share", "discrepancy_bend", *_SHARED),
        *("discrepancy_decay", "trend_sd", "onset_sd", "beyond_sd", "gap_sd"),
        *("scatter_sd", "scatter_ratio", "specimen_sd", "extra_noise"),
    ),
    "filter": (),
}


def check_priors(priors: dict[str, HyperPrior], calibrator: str) -> None:
    """Raise a ValueError unless the calibrator has each hyperparameter, and its prior suits it."""
    known = HYPERPARAMETERS[calibrator]
    for name, prior in priors.items():
        if name not in known:
            choices = f"; it has {', '.join(known)}" if known else ""
            raise ValueError(f"priors: the {calibrator} calibrator has no {name!r}{choices}")
        fitting = ["gamma", "log-normal"] + ["beta"] * name.endswith("_beta")
        fitting = ["normal"] if name.endswith("_bend") else fitting
        if prior.distribution not in fitting:
            raise ValueError(f"priors: {name} takes a {' or a '.join(fitting)} prior")
