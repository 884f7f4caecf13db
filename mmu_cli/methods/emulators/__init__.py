"""The kinds of emulator, one module each: what a spec can set for it, and how it is fitted.

A new kind is one more module here, with a `Surface` and a subclass of `EmulatorOptions`. Every
command imports these modules, so each leaves its heavy imports until it fits.
"""

import importlib
import pkgutil
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field
from pydantic_core import PydanticKnownError

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.options import Options

if TYPE_CHECKING:
    from mmu_cli.surface import Surface, Training


class BasisTable(Options):
    """Basis vectors on a grid. In a spec, `{table: file.csv}` stands for both keys."""

    grid: tuple[float, ...] = Field(min_length=2)
    """Values of the index, rising."""
    vectors: tuple[tuple[float, ...], ...] = Field(min_length=1)
    """Each vector's values on the grid."""


class EmulatorOptions(Options):
    """What every kind of emulator takes. A subclass gives `kind` its name as a default."""

    kind: str
    components: int | None = Field(None, ge=1, le=100)
    """Principal components to keep of each curve. By default, as many as `variance` needs."""
    variance: float = Field(0.99999, gt=0, le=1)
    """The share of a curve's variance that its components must hold."""
    basis: dict[str, BasisTable] = {}
    """Vectors to use in place of principal components, for each output named."""

    def check_design(self, points: Floats, levels: Ints) -> None:
        """Refuse points (run, column) that it could not be fitted to, before they are run.

        `levels` counts each column's levels, or is 0.
        """

    is_fitted: ClassVar[bool] = True

    @abstractmethod
    def fit(self, training: "Training", rng: "np.random.Generator", runtime: Runtime) -> "Surface":
        """A surface through the runs."""


def kinds() -> dict[str, type[EmulatorOptions]]:
    """Every kind of emulator that is in this package or has been defined elsewhere, by name."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return {each.model_fields["kind"].default: each for each in EmulatorOptions.__subclasses__()}


def of_its_kind(given: Any) -> Any:
    """A spec's `emulator`, checked against the options of the kind that it names."""
    if not isinstance(given, dict):
        return given
    known = kinds()
    if str(given.get("kind")) not in known:
        context = {"tag": str(given.get("kind")), "expected_tags": str(list(known))}
        raise PydanticKnownError("union_tag_invalid", context | {"discriminator": "kind"})
    return known[given["kind"]].model_validate(given)
