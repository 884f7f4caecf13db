"""A row of the `scores` and `trials` tables."""

import math
from typing import NamedTuple


class Row(NamedTuple):
    """A parameter's name stands as its `output`, with `parameter` as the quantity."""

    method: str
    output: str
    quantity: str
    metric: str
    value: float
    standard_error: float = math.nan
