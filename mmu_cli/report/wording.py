"""Numbers, lists, variables and settings, as a sentence or a table writes them."""

import math
from collections.abc import Iterable, Sequence

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Output, Space, Variable

MOST_LISTED = 6  # names in a sentence
TYPED_FIGURES = 8  # a number with no more than these was typed, and not computed


def number(value: float, figures: int = 3) -> str:
    """A value to so many significant figures, or a dash for NaN."""
    if math.isnan(value):
        return "–"
    rounded = float(f"{value:.{figures}g}")
    return f"{rounded:,.0f}" if 10**figures <= abs(rounded) < 1e6 else f"{rounded:.{figures}g}"


def as_typed(value: float) -> str:
    """A setting or a limit: in full if a person could have typed it, and else to four figures."""
    is_typed = math.isclose(float(f"{value:.{TYPED_FIGURES}g}"), value, rel_tol=1e-14)
    if not is_typed:
        return number(value, 4)
    return f"{value:,.{TYPED_FIGURES}g}" if abs(value) >= 1e4 else f"{value:.{TYPED_FIGURES}g}"


def amount(text: str, unit: str) -> str:
    """A number that is already written, followed by its unit if it has one."""
    return f"{text} {unit}".rstrip()


def percent(share: float, decimals: int = 0) -> str:
    """A share as a percentage, or a dash for NaN."""
    return "–" if math.isnan(share) else f"{share:.{decimals}%}"


def with_interval(mean: float, low: float, high: float) -> tuple[str, str]:
    """An estimate and its interval, to the decimal place that gives the width two figures."""
    if math.isnan(mean):
        return "–", "–"
    size = max(abs(low), abs(high))
    if not 0 < high - low < math.inf:
        return number(mean), f"{number(low)} to {number(high)}"
    place = max(math.floor(math.log10(high - low)) - 1, math.floor(math.log10(size)) - 11)
    if 1e-4 <= size < 1e7:
        written = [f"{round(each, -place) + 0.0:,.{max(-place, 0)}f}" for each in (mean, low, high)]
    else:
        written = [
            number(each, math.floor(math.log10(size)) - place + 1) for each in (mean, low, high)
        ]
    return written[0], f"{written[1]} to {written[2]}"


def with_error(value: float, error: float) -> str:
    """The value to as many figures as its error bears out, and at most three."""
    if not error > 0:
        return number(value)
    known = math.floor(math.log10(abs(value) or error)) - math.floor(math.log10(error)) + 1
    return f"{number(value, min(max(known, 1), 3))} ± {number(error, 1)}"


def percent_with_error(share: float, error: float) -> str:
    """Such as "88.1% ± 3.1"."""
    return percent(share, 1) + ("" if math.isnan(error) else f" ± {100 * error:.1f}")


def counted(count: float, noun: str) -> str:
    """Such as "1 trial" or "2,000 trials"."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c". Of a long list, the first few and the number of the rest."""
    if len(names) > MOST_LISTED:
        names = [*names[: MOST_LISTED - 1], f"{len(names) - MOST_LISTED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def joined(*sentences: str) -> str:
    """A paragraph of those sentences that are not empty."""
    return " ".join(filter(None, sentences))


def with_unit(named: Variable | Output) -> str:
    """A name as it heads a column: "width (cm)"."""
    return f"{named.name} ({named.unit})" if named.unit else named.name


def value_of(variable: Variable, value: float) -> str:
    """A number, or the name of the level at that position."""
    return variable.levels[int(value)] if variable.levels else as_typed(value)


def setting_of(space: Space, x: Floats, columns: Iterable[int] | None = None) -> str:
    """The values of the inputs at these columns, or of all, with their names and units."""
    chosen = range(len(space.inputs)) if columns is None else columns
    pairs = ((space.inputs[at], x[at]) for at in chosen if not math.isnan(x[at]))
    return ", ".join(amount(f"{it.name} = {value_of(it, value)}", it.unit) for it, value in pairs)
