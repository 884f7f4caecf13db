"""What a spec can set for a BMARS emulator and for the weighting and filter."""

from typing import Literal

from pydantic import Field

from mmu_cli.methods.curve_options import CurveOptions
from mmu_cli.problem.options import Options


class BmarsOptions(CurveOptions):
    kind: Literal["bmars"] = "bmars"
    chains: int = Field(20, ge=1, le=1000)
    """Independent chains, pooled."""
    iterations: int = Field(20_000, ge=100, le=100_000_000)
    """The length of each chain."""


class FilterOptions(Options):
    combine: Literal["sum", "product"] = "sum"
    """How the measurements' weights combine."""
