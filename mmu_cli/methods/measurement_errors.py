"""The errors of new measurements, as the user has stated them."""

import numpy as np
from numpy.polynomial import Polynomial

from mmu_cli.arrays import Floats, Ints
from mmu_cli.problem.data import Observations, Sites

FEWEST_FOR_A_FORMULA = 6  # distinct readings: three for its coefficients, and as many to test it
FORMULA_MISS = 0.2  # allowed for rounding, in sds of a miss by chance, whose median is 0.67


def absolute_sd(sites: Sites, observations: Observations) -> Floats:
    """The sd of each site's error, or 0 where it is a share of the value.

    A site that states none gets the root mean square of its output's measurements that do.
    """
    known = np.isfinite(observations.sd)
    output, count = observations.output[known], sites.output.max(initial=0) + 1
    squares = np.bincount(output, observations.sd[known] ** 2, count)
    typical = np.sqrt(squares / np.maximum(np.bincount(output, minlength=count), 1))[sites.output]
    return np.where(np.isnan(sites.sd), typical * np.isnan(sites.relative_sd), sites.sd)


def relative_sd(sites: Sites, reality: Floats) -> Floats:
    """For draws of reality (draw, site), the sd at sites that state only a share of the value."""
    return np.abs(reality) * np.nan_to_num(sites.relative_sd) * np.isnan(sites.sd)


def sd_formula(observations: Observations) -> Polynomial | None:
    """The logarithm of the stated sd as a quadratic in that of the reading's size, if it is one.

    It is where the sds were worked out from the readings, as a share of each or as the root of a
    count. Sds that depend on the true values instead miss any formula by the readings' own errors.
    """
    known = (observations.sd > 0) & (observations.value != 0)
    log_size, log_sd = np.log(np.abs(observations.value[known])), np.log(observations.sd[known])
    if len(np.unique(log_size)) < FEWEST_FOR_A_FORMULA or not np.ptp(log_sd):
        return None
    formula = Polynomial.fit(log_size, log_sd, deg=2)
    by_chance = formula.deriv()(log_size) * np.exp(log_sd - log_size)
    miss = np.median(np.abs(log_sd - formula(log_size)))
    return formula if miss < FORMULA_MISS * np.median(np.abs(by_chance)) else None


def draw_stated_errors(
    sites: Sites, observations: Observations, reality: Floats, rng: np.random.Generator
) -> Floats:
    """An error of a new measurement for each draw of reality (draw, site), as it is stated."""
    sd = np.hypot(absolute_sd(sites, observations), relative_sd(sites, reality))
    shared = rng.standard_normal((len(reality), sites.output.max(initial=0) + 1))[:, sites.output]
    return sd * unit_errors(sites, len(reality), rng) + np.nan_to_num(sites.bias_sd) * shared


def unit_errors(sites: Sites, count: int, rng: np.random.Generator) -> Floats:
    """Standard normals, correlated along each curve as its errors are."""
    return correlated(rng.standard_normal((count, len(sites))), sites)


def correlated(errors: Floats, sites: Sites) -> Floats:
    """Make independent errors (draw, site) an Ornstein-Uhlenbeck process along each curve."""
    for rows in curves_of(sites) if np.nansum(sites.correlation_length) > 0 else ():
        carried = carry_over(sites.index[rows], sites.correlation_length[rows[0]])
        for before, row, share in zip(rows, rows[1:], carried[1:], strict=False):
            errors[:, row] = share * errors[:, before] + np.sqrt(1 - share**2) * errors[:, row]
    return errors


def curves_of(sites: Sites) -> list[Ints]:
    """The sites of each output of each experiment, by rising index."""
    order = np.lexsort([sites.index, sites.output, sites.experiment])
    changes = np.diff(sites.experiment[order]) | np.diff(sites.output[order])
    return np.split(order, 1 + np.flatnonzero(changes))


def carry_over(index: Floats, length: float) -> Floats:
    """The correlation of each error on a curve with the one before; 0 for the first.

    `index` rises, and `length` is the correlation length, which is 0 or NaN if there is none.
    """
    gaps = np.diff(index, prepend=-np.inf)
    return np.minimum(np.exp(-gaps / length), 1 - 1e-9) if length > 0 else np.zeros(len(index))
