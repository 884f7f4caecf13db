"""How large a set of points may be."""

from mmu_cli.errors import BadInput

MAX_POINTS = 1_000_000


def check_size(count: int, what: str = "points") -> None:
    if count > MAX_POINTS:
        raise BadInput(
            f"this makes {count:,} {what}, and the limit is {MAX_POINTS:,}. "
            "Ask for fewer; `lhs` and `sobol` fill many dimensions with few points"
        )
