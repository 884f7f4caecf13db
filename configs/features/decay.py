"""A sample that holds two radioactive isotopes in equal activity."""

import math


def activity(hours, fast, slow):
    """Swapping the two decay rates changes nothing, so only a constraint tells them apart."""
    return 50 * (math.exp(-fast * hours) + math.exp(-slow * hours))
