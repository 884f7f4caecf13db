"""Numbers and lists, as a sentence or a table writes them."""

import math
from collections.abc import Sequence


def number(value: float, figures: int = 3) -> str:
    if math.isnan(value):
        return "–"
    rounded = float(f"{value:.{figures}g}")
    return f"{rounded:,.0f}" if 10**figures <= abs(rounded) < 1e6 else f"{rounded:.{figures}g}"


def percent(share: float, decimals: int = 0) -> str:
    return "–" if math.isnan(share) else f"{share:.{decimals}%}"


def with_error(value: float, error: float) -> str:
    """The value to as many figures as its error bears out, and at most three."""
    if not error > 0:
        return number(value)
    known = math.floor(math.log10(abs(value) or error)) - math.floor(math.log10(error)) + 1
    return f"{number(value, min(max(known, 1), 3))} ± {number(error, 1)}"


def percent_with_error(share: float, error: float) -> str:
    return percent(share, 1) + ("" if math.isnan(error) else f" ± {100 * error:.1f}")


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
