"""The share of a reactant that is left after some minutes in a batch reactor."""

import numpy as np


def first_order(time, temperature, rate, activation):
    """`rate` is that at 350 K, and `activation` is in 1,000 K."""
    return np.exp(-rate * np.exp(activation * (1 / 0.35 - 1000 / temperature)) * time)


def mixed_order(time, temperature):
    """A second-order path beside the first speeds the reaction while much reactant is left."""
    left = first_order(time, temperature, 0.2, 5)
    return left / (1 + 0.4 * (1 - left))
