"""The errors of new measurements: as stated, or else like the scatter of the replicates."""

from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.methods.measurement_errors import stated_errors
from mmu_cli.problem.data import Observations, Sites


def draw_errors(
    sites: Sites, measured: Observations, reality: Floats, rng: np.random.Generator
) -> Floats:
    """(draw, site). Outputs are drawn apart, as errors are correlated only along one curve."""
    measured, errors = with_replicate_sd(measured), np.empty_like(reality)
    for output in np.unique(sites.output):
        rows = sites.output == output
        errors[:, rows] = stated_errors(sites.take(rows), measured, reality[:, rows], rng)
    return errors


def with_replicate_sd(measured: Observations) -> Observations:
    """An output that states no sd gets the pooled sd of its replicates, if any differ."""
    sd = measured.sd.copy()
    for output in np.setdiff1d(measured.output, measured.output[np.isfinite(sd)]):
        rows = measured.output == output
        own = measured.take(rows)
        places = np.column_stack([own.x, np.nan_to_num(own.index)])
        _, first, site = np.unique(places, axis=0, return_index=True, return_inverse=True)
        if (own.value != own.value[first][site]).any():
            scatter = own.value - (np.bincount(site, own.value) / np.bincount(site))[site]
            sd[rows] = np.sqrt(scatter @ scatter / (len(own) - len(first)))
    return replace(measured, sd=sd)
