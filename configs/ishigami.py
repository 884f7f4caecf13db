"""The test function of Ishigami and Homma (1990), with a = 7 and b = 0.1."""

from math import sin


def ishigami(x1, x2, x3):
    return sin(x1) * (1 + 0.1 * x3**4) + 7 * sin(x2) ** 2
