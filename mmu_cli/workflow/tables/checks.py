"""Signs that a table does not hold what it seems to: fill values, other units, mixed quantities."""

import re
from collections.abc import Iterable

import numpy as np
import scipy

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.grouping import distinct
from mmu_cli.problem.space import Output
from mmu_cli.problem.warnings import warn
from mmu_cli.store.table import Column, composed

# What programs write for "no value". Above HUGE, so is any lone power of ten.
NINES = [10.0**digits - last for digits in range(3, 13) for last in (1, 0.1, 0.01, 0.001)]
FILL_VALUES = [
    *NINES,
    *(-each for each in NINES),
    *(-99, -99.9, -99.99, -999.25, -8888, -32768, -32767, 32767, 65535, -(2.0**31), 2.0**31),
    *(9.999e20, 9.96921e36, 1.70141e38, 3.402823e38, -3.402823e38, 1.797693e308, -1.797693e308),
]
HUGE = 1e10
FAR_FROM_THE_REST = 5  # times their range, or their size: 999 is no fill value among 990 to 995
FAR_PAST_A_BOUND = 2  # times the range of the other runs: numerical error stays well within this

# Labels that explain this much of the spread of replicates, beyond chance, are not replicates.
MOST_LABELS = 20
SHARE_EXPLAINED = 0.6
BY_CHANCE = 0.005
_SPECIMEN = re.compile(r"specimen|sample|subject|serial|coupon|replica|(\b|_)(id|rep)(\b|_)", re.I)

_UNIT_SPELLINGS = {
    "s": "sec secs second seconds",
    "min": "mins minute minutes",
    "h": "hr hrs hour hours",
    "d": "day days",
    "m": "meter meters metre metres",
    "μm": "um micron microns",
    "c": "°c degc celsius",
    "k": "kelvin",
    "deg": "° degree degrees",
    "%": "percent pct",
    "1": "- none dimensionless",
}
_UNITS = {each: unit for unit, others in _UNIT_SPELLINGS.items() for each in others.split()}
NO_UNITS = frozenset(
    ["measured", "observed", "obs", "exp", "data", "simulated", "sim", "model", "predicted", "mean"]
)


def is_fill_value(values: Floats) -> Flags:
    """Which values are a usual stand-in for a missing one, and lie far from all the others."""
    large = np.unique(values[np.abs(values) >= 99])
    exponent = np.log10(np.abs(large))
    is_power = np.abs(exponent - exponent.round()) < 1e-6
    in_series = np.isin(exponent.round() - 1, exponent.round()[is_power])  # as 100, 1000, 10000
    usual = (np.abs(large) >= HUGE) & is_power
    for fill in FILL_VALUES:
        usual |= np.abs(large / fill - 1) < 1e-6
    suspects = large[usual & ~(is_power & in_series)]
    rest = values[~np.isnan(values) & ~np.isin(values, suspects)]
    if not len(rest):
        return np.isin(values, suspects[(suspects < 0) | (suspects > 1e29)])
    low, high = rest.min(), rest.max()
    gap = np.abs(suspects - suspects.clip(low, high))
    far = gap > FAR_FROM_THE_REST * max(high - low, abs(low), abs(high))
    only_negative = (suspects < 0) & (low >= 0) & (gap > (high - low) / FAR_FROM_THE_REST)
    return np.isin(values, suspects[far | only_negative])


def is_far_past_bounds(output: Output, values: Floats) -> Flags:
    """Which runs' values are outside the output's `min` or `max` by far more than the others vary.

    The others are those within the bounds or, if they are few, the half that comes nearest.
    """
    excess = np.maximum(np.maximum(output.low - values, values - output.high), 0)
    if not (excess > 0).any():
        return excess > 0
    others = values[excess <= np.nanmedian(excess)]
    return excess > FAR_PAST_A_BOUND * np.ptp(others) + 1e-9


def past_bounds(output: Output) -> str:
    """The end of a message about a value that `is_far_past_bounds`."""
    ends = [("min", output.low), ("max", output.high)]
    stated = " and ".join(f"{key} {end:g}" for key, end in ends if np.isfinite(end))
    return f"is far outside the {stated} of {output.name}"


def same_unit(one: str, other: str) -> bool:
    """Whether two spellings mean one unit. Case counts only between milli and mega: mW and MW."""
    one, other = (re.sub(r"[\s^*·.]", "", composed(each)) for each in (one, other))
    if len(one) > 1 and one[1:] == other[1:] and {one[0], other[0]} == {"m", "M"}:
        return one.isalpha() and one[1:].islower()  # `Mm` is how a title spells millimetres
    one, other = one.casefold(), other.casefold()
    return _UNITS.get(one, one) == _UNITS.get(other, other)


def warn_of_mixed_replicates(
    ignored: Iterable[Column], name: str, values: Floats, setting: Ints, site: Ints
) -> None:
    """Warn of an ignored column whose labels explain why an output differs at one site.

    A label must recur across settings, as the name of an observable does and a specimen's does not.
    """
    residual = _centred(values[:, None], site)[:, 0]
    freedom = len(values) - len(np.unique(site))
    if freedom < 2 or np.allclose(residual, 0, atol=1e-12 * np.abs(values).max()):
        return
    for column in ignored:
        codes: dict[object, int] = {}
        label = np.array([codes.setdefault(each, len(codes)) for each in column.labels()])
        if not 1 < len(codes) <= min(MOST_LABELS, freedom) or _SPECIMEN.search(column.heading):
            continue
        if np.bincount(label[distinct(np.column_stack([label, setting]))[0]]).min() < 2:
            continue
        indicators = _centred(np.eye(len(codes))[label], site)
        effects, _, rank, _ = np.linalg.lstsq(indicators, residual, rcond=1e-9)
        share = min(np.sum((indicators @ effects) ** 2) / (residual @ residual), 1.0)
        chance = scipy.special.betaincc(rank / 2, (freedom - rank) / 2, share)
        if share > SHARE_EXPLAINED and chance < BY_CHANCE:
            examples = column.cells[np.unique(label, return_index=True)[1][:4]]
            warn(
                "mixed-replicates",
                f"{column.sheet.name}: rows with the same inputs are taken for replicates, but the "
                f"ignored column {column.heading!r} ({', '.join(map(str, examples))}) explains "
                f"{share:.0%} of their spread in {name}. If it names what was measured, give each "
                "an output; if it was set, make it an input with `levels`",
            )


def _centred(columns: Floats, site: Ints) -> Floats:
    """Each column less its mean at each site."""
    counts = np.maximum(np.bincount(site), 1)
    means = np.column_stack([np.bincount(site, column) / counts for column in columns.T])
    return columns - means[site]
