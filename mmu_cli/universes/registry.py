"""The built-in models. The function `slab_transport` in `models/slab_transport.py` is the model
`slab-transport`, so a new model is one new file."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any

from mmu_cli.universes import models

REVISION = "1.0.0"  # the release in which a built-in model's numbers last changed


def names() -> list[str]:
    """The names by which a spec can ask for them."""
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(models.__path__)]


def built_in(name: str) -> Callable[..., Any]:
    """The model with this name: a function of a run's values and constants, as a user's is."""
    module = name.replace("-", "_")
    return getattr(importlib.import_module(f"{models.__name__}.{module}"), module)
