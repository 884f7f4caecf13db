"""Results labelled with the user's names, as ArviZ and xarray expect to find them."""

import json
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mmu_cli.problem.results import Posterior
from mmu_cli.problem.space import Space
from mmu_cli.scoring.summaries import STATISTICS
from mmu_cli.spec.study import Spec
from mmu_cli.store.dimensions import Labelled
from mmu_cli.store.files import safe_name
from mmu_cli.store.hdf5 import View
from mmu_cli.workflow.predictions import Predictions
from mmu_cli.workflow.tables.columns import apart_from, output_names, site_columns, unknown_levels


def posterior_view(space: Space, posterior: Posterior) -> View:
    """A categorical parameter holds positions in its attribute `levels`."""
    axes = ("chain", "draw")
    sizes = zip(axes, posterior.weight.shape, strict=True)
    coordinates = {axis: Labelled((axis,), np.arange(size)) for axis, size in sizes}
    unknowns = {
        safe_name(posterior.unknowns[at].name): Labelled(
            axes, posterior.values[..., at], {"levels": json.dumps(levels)} if levels else {}
        )
        for at, levels in enumerate(unknown_levels(space, posterior))
    }
    return {
        "posterior": coordinates | apart_from(axes, unknowns),
        "sample_stats": coordinates | {"weight": Labelled(axes, posterior.weight)},
    }


def predictions_view(spec: Spec, predictions: Predictions) -> View:
    """Summaries and any draws at the test sites, with the inputs and the output as coordinates."""
    test, summary = predictions.test, predictions.test_summary
    results = {name: Labelled(("quantity", "point"), getattr(summary, name)) for name in STATISTICS}
    if predictions.has_draws:
        results["draws"] = Labelled(("quantity", "draw", "point"), test.draws)
        results["weight"] = Labelled(("draw", "point"), test.weight)
    ours = {*STATISTICS, "draws", "weight", "quantity", "draw", "point", "output", "record"}
    where = apart_from(ours, site_columns(spec, predictions.sites))
    where["output"] = output_names(spec.space, predictions.sites)
    coordinates = {_one_word(name): Labelled(("point",), values) for name, values in where.items()}
    quantity = Labelled(("quantity",), np.array(test.quantities))
    return {"/": {"quantity": quantity} | coordinates | _located(results, " ".join(coordinates))}


def _one_word(name: str) -> str:
    """netCDF lists coordinates with spaces between them."""
    return safe_name(name).replace(" ", "%20")


def _located(arrays: Mapping[str, Labelled], coordinates: str) -> dict[str, Labelled]:
    attributes = {"coordinates": coordinates}
    return {name: replace(array, attributes=attributes) for name, array in arrays.items()}
