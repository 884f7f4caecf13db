"""The rate at which a hot alloy creeps under stress, in percent for each 1,000 hours."""

import numpy as np


def power_law(stress, temperature, rate, exponent, activation):
    """Norton's law. `rate` is that at 100 MPa and 850 K, and `activation` is in 1,000 K."""
    return rate * (stress / 100) ** exponent * np.exp(activation * (1 / 0.85 - 1000 / temperature))


def breakdown(stress, temperature):
    """Garofalo's law, which leaves the power law at high stress."""
    return power_law(250 * np.sinh(stress / 250), temperature, 1, 3, 12)
