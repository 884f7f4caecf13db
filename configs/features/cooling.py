"""How much hotter than the air a rod 1 cm thick is, some minutes after it was 80 K hotter."""

import math

HEAT_CAPACITY = {"aluminium": 2.42e6, "copper": 3.45e6, "steel": 3.8e6}  # J/(m³ K)
EXPONENT = {"forced": 0, "laminar": 1 / 4, "turbulent": 1 / 3}  # of the excess, in the film


def rod(minutes, metal, film, law):
    """`film` is the heat transfer coefficient at the start."""
    cooling = film * 400 / HEAT_CAPACITY[metal] * 60 * minutes
    exponent = EXPONENT[law]
    return 80 * ((1 + exponent * cooling) ** (-1 / exponent) if exponent else math.exp(-cooling))
