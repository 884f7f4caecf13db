"""Whether chains can be trusted: rank-normalised split R-hat and bulk effective sample size."""

import numpy as np

from mmu_cli.arrays import Floats

MOST_RHAT = 1.01


def diagnose(chains: Floats) -> tuple[Floats, Floats]:
    """R-hat and ESS of (chain, draw, quantity). One that never varies has 1, and all draws."""
    from arviz_stats.base import array_stats

    varies = np.ptp(chains, axis=(0, 1)) > 0
    rhat, ess = np.ones(len(varies)), np.full(len(varies), float(chains[..., 0].size))
    if varies.any():
        with np.errstate(divide="ignore", invalid="ignore"):
            found = array_stats.rhat(chains[..., varies], chain_axis=0, draw_axis=1)
            ess[varies] = array_stats.ess(chains[..., varies], chain_axis=0, draw_axis=1)
            # Two levels, equally far from their median, leave the folded R-hat undefined.
            if np.isnan(found).any():
                bulk = array_stats.rhat(chains[..., varies], 0, 1, method="z_scale")
                found = np.where(np.isnan(found), bulk, found)
        rhat[varies] = found
    return rhat, ess
