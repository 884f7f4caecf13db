"""Whether chains can be trusted: rank-normalised split R-hat and bulk effective sample size.

These are the diagnostics of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). The tests hold
them to ArviZ's, which take longer to import than a small calibration takes to run.
"""

import numpy as np
from scipy.special import ndtri

from mmu_cli.arrays import Floats

MOST_RHAT = 1.01


def diagnose(chains: Floats) -> tuple[Floats, Floats]:
    """R-hat and ESS of (chain, draw, quantity). One that never varies has 1, and all draws."""
    varies = np.ptp(chains, axis=(0, 1)) > 0
    rhat, ess = np.ones(len(varies)), np.full(len(varies), float(chains[..., 0].size))
    half, draws = chains.shape[1] // 2, np.moveaxis(chains[..., varies], 2, 0)
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    if varies.any():
        bulk = _normal_scores(split)
        tails = _normal_scores(np.abs(split - np.median(split, axis=(1, 2), keepdims=True)))
        with np.errstate(divide="ignore", invalid="ignore"):
            # Two levels, equally far from their median, leave the tails' R-hat undefined.
            rhat[varies], ess[varies] = np.fmax(_rhat(bulk), _rhat(tails)), _ess(bulk)
    return rhat, ess


def _normal_scores(draws: Floats) -> Floats:
    """Replace draws (quantity, chain, draw) by the normal quantiles of their ranks."""
    size = draws[0].size
    scores = ndtri((np.arange(2, 2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4))  # of each half rank
    out = np.empty((len(draws), size))
    for row, own in zip(out, draws, strict=True):
        _, value, ties = np.unique(own.ravel(), return_inverse=True, return_counts=True)
        row[:] = scores[2 * ties.cumsum() - ties - 1][value]
    return out.reshape(draws.shape)


def _variances(draws: Floats) -> tuple[Floats, Floats]:
    """Within the chains, and over them all."""
    within, length = draws.var(axis=2, ddof=1).mean(axis=1), draws.shape[2]
    return within, within * (length - 1) / length + draws.mean(axis=2).var(axis=1, ddof=1)


def _rhat(draws: Floats) -> Floats:
    within, whole = _variances(draws)
    return np.sqrt(whole / within)


def _ess(draws: Floats) -> Floats:
    """Autocorrelations are summed in pairs while those are positive and falling (Geyer, 1992)."""
    length, (within, whole) = draws.shape[2], _variances(draws)
    padded = 1 << (2 * length - 1).bit_length()
    spectrum = np.fft.rfft(draws - draws.mean(axis=2, keepdims=True), padded)
    autocovariance = np.fft.irfft((np.abs(spectrum) ** 2).mean(axis=1))[:, :length] / length
    correlation = 1 - (within[:, None] - autocovariance) / whole[:, None]
    correlation[:, 0] = 1
    even, odd = correlation[:, : length - 1 : 2], correlation[:, 1::2]
    pairs = np.minimum.accumulate(even + odd, axis=1)
    count = np.minimum((pairs > 0).sum(axis=1), pairs.shape[1] - 1)
    summed = (pairs * (np.arange(pairs.shape[1]) < count[:, None])).sum(axis=1)
    time = 2 * summed - 1 + even[np.arange(len(even)), count].clip(0)
    return draws[0].size / np.maximum(time, 1 / np.log10(draws[0].size))
