"""Functions of the unit cube on which emulators are compared. Each takes (column, point).

Most are the field's standard ones, under their usual names. `DEVELOPMENT` guided the design of
`gp`'s emulator. `HELD_OUT` did not: tune nothing on it.
"""

from typing import NamedTuple

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt


class Case(NamedTuple):
    """With `crossed`, the design crosses so many values of column 0 with a hypercube of others."""

    function: object
    columns: int
    runs: int
    crossed: int = 0


def ranged(u, *ranges):
    return [low + (high - low) * column for column, (low, high) in zip(u, ranges, strict=False)]


def weighted(u, *weights):
    return np.array(weights) @ u[: len(weights)]


def borehole(u):
    ends = (0.05, 0.15), (100, 5e4), (63070, 115600), (990, 1110), (63.1, 116), (700, 820)
    rw, r, tu, hu, tl, hl, length, kw = ranged(u, *ends, (1120, 1680), (9855, 12045))
    reach = log(r / rw)
    return 2 * pi * tu * (hu - hl) / reach / (1 + 2 * length * tu / (reach * rw**2 * kw) + tu / tl)


def piston(u):
    ends = (30, 60), (0.005, 0.02), (0.002, 0.01), (1e3, 5e3), (9e4, 1.1e5), (290, 296), (340, 360)
    mass, area, v0, k, p0, ambient, t0 = ranged(u, *ends)
    force, gas = p0 * area + 19.62 * mass - k * v0 / area, p0 * v0 * ambient / t0
    volume = area / (2 * k) * (sqrt(force**2 + 4 * k * gas) - force)
    return 2 * pi * sqrt(mass / (k + area**2 * gas / volume**2))


def circuit(u):
    ends = (50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)
    b1, b2, f, c1, c2, beta = ranged(u, *ends)
    gain = beta * (c2 + 9)
    return ((12 * b2 / (b1 + b2) + 0.74) * gain + 11.35 * f + 0.74 * f * gain / c1) / (gain + f)


def wing_weight(u):
    ends = (150, 200), (220, 300), (6, 10), (-0.1745, 0.1745), (16, 45), (0.5, 1), (0.08, 0.18)
    s, fuel, a, sweep, q, taper, t, n, w, paint = ranged(
        u, *ends, (2.5, 6), (1700, 2500), (0.025, 0.08)
    )
    shape = (a / cos(sweep) ** 2) ** 0.6 * taper**0.04 * (100 * t / cos(sweep)) ** -0.3
    return 0.036 * s**0.758 * fuel**0.0035 * q**0.006 * shape * (n * w) ** 0.49 + s * paint


def robot_arm(u):
    return np.abs((u[4:] * exp(2j * pi * np.cumsum(u[:4], axis=0))).sum(axis=0))


def friedman(u):
    return 10 * sin(pi * u[0] * u[1]) + 20 * (u[2] - 0.5) ** 2 + 10 * u[3] + 5 * u[4]


def ishigami(u):
    x = pi * (2 * u - 1)
    return sin(x[0]) * (1 + 0.1 * x[2] ** 4) + 7 * sin(x[1]) ** 2


def branin(u):
    x, y = ranged(u, (-5, 10), (0, 15))
    return (y - 5.1 * x**2 / (4 * pi**2) + 5 * x / pi - 6) ** 2 + 9.602 * cos(x) + 10


def franke(u):
    x, y = 9 * u
    return (
        0.75 * exp(-((x - 2) ** 2 + (y - 2) ** 2) / 4)
        + 0.75 * exp(-((x + 1) ** 2) / 49 - (y + 1) / 10)
        + 0.5 * exp(-((x - 7) ** 2 + (y - 3) ** 2) / 4)
        - 0.2 * exp(-((x - 4) ** 2) - (y - 7) ** 2)
    )


def currin(u):
    ratio = np.polyval([2300, 1900, 2092, 60], u[0]) / np.polyval([100, 500, 4, 20], u[0])
    return (1 - exp(-1 / (2 * u[1]))) * ratio


def welch(u):
    x = u - 0.5
    slopes = [0, 0.05, 0.08, 0, 1, -0.03, 0.03, 0, -0.09, -0.01, -0.07, 0, 0, -0.04, 0.06]
    slight = weighted(x, *slopes, 0, -0.01, -0.03) + 0.25 * x[12] ** 2
    return 5 * x[11] / (1 + x[0]) + 5 * (x[3] - x[19]) ** 2 + 40 * x[18] ** 3 - 5 * x[18] + slight


def dette_pepelyshev(u):
    tail = np.arange(4, 9) @ log(1 + np.cumsum(u[2:], axis=0)[1:])
    valley = 4 * (u[0] - 2 + 8 * u[1] - 8 * u[1] ** 2) ** 2 + (3 - 4 * u[1]) ** 2
    return valley + 16 * sqrt(u[2] + 1) * (2 * u[2] - 1) ** 2 + tail


def sobol_g(u):
    a = np.array([0, 1, 4.5, 9, 99, 99])[:, None]
    return np.prod((np.abs(4 * u - 2) + a) / (1 + a), axis=0)


def gramacy_lee(u):
    x, y = 8 * u - 2
    return x * exp(-(x**2) - y**2)


def hartmann_3(u):
    widths = np.array([[3, 10, 30], [0.1, 10, 35]] * 2)
    centres = [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    gaps = u - 1e-4 * np.array(centres)[..., None]
    return -np.array([1, 1.2, 3, 3.2]) @ exp(-(widths[..., None] * gaps**2).sum(axis=1))


def slab(u):
    width, absorption, d = ranged(u, (1, 32), (0.004, 0.016), (0.133, 0.533))
    depth, slope = width * sqrt(absorption / d), 2 * sqrt(absorption * d)
    return (1 - slope**2) / (1 + slope**2 + 2 * slope / np.tanh(depth))


def drug(u):
    t, ka, ke = ranged(u, (0.25, 36), (0.8, 3), (0.1, 0.6))
    return 10 * ka / (ka - ke) * (exp(-ke * t) - exp(-ka * t))


def exchanger(u):
    ends = (0.5, 2), (50, 90), (2000, 5000), (0.6, 0.9), (0, 4e-4), (10, 30), (0, 0.2)
    flow, inlet, h, n, fouling, wall, bypass = ranged(u, *ends)
    m = flow * (1 - bypass)
    transfer = 1 / (1 / (h * m**n) + fouling + 0.002 / wall)
    return inlet - (1 - bypass) * (1 - exp(-transfer / (2090 * m))) * (inlet - 20)


def oscillator(u):
    t, frequency, damping = ranged(u, (0, 3), (2, 4), (0.2, 1))
    return exp(-damping * t) * cos(frequency * t)


def cantilever(u):
    e, x, y, w, t = ranged(u, (2.5e7, 3.3e7), (200, 800), (700, 1300), (1, 4), (1, 4))
    return 4e6 / (e * w * t) * np.hypot(y / t**2, x / w**2)


def short_column(u):
    stress, moment, load = ranged(u, (3.5, 6.5), (800, 3200), (200, 800))
    return 1 - 4 * moment / (1125 * stress) - (load / (75 * stress)) ** 2


def park(u):
    root = u[0] / 2 * (sqrt(1 + (u[1] + u[2] ** 2) * u[3] / u[0] ** 2) - 1)
    return root + (u[0] + 3 * u[3]) * exp(1 + sin(u[2]))


def camel(u):
    x, y = ranged(u, (-2, 2), (-1, 1))
    return (4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * y + 4 * (y**2 - 1) * y**2


def steel_column(u):
    ends = (330, 470), (4e5, 6e5), (4.2e5, 7.8e5), (4.2e5, 7.8e5), (200, 400), (10, 30), (100, 500)
    stress, p1, p2, p3, b, t, h, bow, e = ranged(u, *ends, (10, 50), (1.26e5, 2.94e5))
    load, buckling = p1 + p2 + p3, pi**2 * e * b * t * (h + 200) ** 2 / (2 * 7500**2)
    return stress - load * (1 / (2 * b * t) + bow * buckling / (b * t * h * (buckling - load)))


def spill(u):
    mass, d, place, delay, s = ranged(u, (7, 13), (0.02, 0.12), (0.01, 3), (30, 30.3), (0, 3))
    first = exp(-(s**2) / (160 * d)) / sqrt(40 * d)
    return mass * (
        first + exp(-((s - place) ** 2) / (4 * d * (40 - delay))) / sqrt(d * (40 - delay))
    )


def goldstein_price(u):
    x, y = 4 * u - 2
    first = 1 + (x + y + 1) ** 2 * (19 - 14 * x + 3 * x**2 - 14 * y + 6 * x * y + 3 * y**2)
    second = 18 - 32 * x + 12 * x**2 + 48 * y - 36 * x * y + 27 * y**2
    return log(first * (30 + (2 * x - 3 * y) ** 2 * second))


def resonance(u):
    drive, natural, damping = ranged(u, (0.5, 1.5), (0.8, 1.2), (0.04, 0.15))
    return 1 / np.hypot(natural**2 - drive**2, 2 * damping * drive * natural)


def melting(u):
    temperature, pressure, capacity, latent = ranged(u, (0, 2), (0, 1), (1, 2), (1, 1.6))
    return capacity * temperature**1.2 + latent * (temperature > 0.7 + 0.6 * sqrt(pressure + 0.1))


def sliding(u):
    angle, friction, time = ranged(u, (0.1, 1), (0.2, 0.8), (1, 2))
    return 4.9 * time**2 * np.maximum(0, sin(angle) - friction * cos(angle))


def cooling(u):
    t, rate, share = ranged(u, (0, 6), (0.3, 1.2), (0.2, 0.8))
    return share * exp(-rate * t) + (1 - share) / (1 + rate * t**2)


def peak(u, *centre):
    return ((u[: len(centre)] - np.array(centre)[:, None]) ** 2).sum(axis=0)


DEVELOPMENT = {
    "borehole, few": Case(borehole, 8, 40),
    "borehole": Case(borehole, 8, 120),
    "piston": Case(piston, 7, 70),
    "circuit": Case(circuit, 6, 40),
    "robot arm": Case(robot_arm, 8, 120),
    "Friedman, half active": Case(friedman, 10, 80),
    "Ishigami": Case(ishigami, 3, 60),
    "Branin, few": Case(branin, 2, 14),
    "Branin": Case(branin, 2, 40),
    "Franke": Case(franke, 2, 40),
    "Currin": Case(currin, 2, 20),
    "Welch": Case(welch, 20, 100),
    "Sobol's g": Case(sobol_g, 6, 90),
    "Gramacy-Lee peak": Case(gramacy_lee, 2, 50),
    "Hartmann": Case(hartmann_3, 3, 45),
    "drug": Case(drug, 3, 64),
    "exchanger, few": Case(exchanger, 8, 29),
    "oscillator": Case(oscillator, 3, 45),
    "slab": Case(slab, 3, 30),
    "slab, crossed": Case(slab, 3, 150, crossed=6),
    "drug, crossed": Case(drug, 3, 120, crossed=10),
    "oscillator, crossed": Case(oscillator, 3, 96, crossed=8),
    "oscillatory": Case(lambda u: cos(1 + weighted(u, 3, 2.2, 1.5, 1, 0.6)), 5, 50),
    "corner peak": Case(lambda u: (1 + weighted(u, 1.2, 0.8, 0.5, 0.3)) ** -5, 4, 40),
    "Gaussian peak": Case(lambda u: exp(-25 * peak(u, 0.4, 0.6, 0.5)), 3, 60),
    "peak on a slope": Case(lambda u: u[0] + u[2] / 2 + 2 / (1 + 60 * peak(u, 0.6, 0.3)), 3, 75),
    "jump": Case(lambda u: sin(3 * u[0]) + u[2] + 1.5 * (u[0] > 0.3 + 0.4 * u[1]), 3, 60),
    "small jump": Case(lambda u: 3 * u[0] * u[1] + cos(3 * u[2]) + 0.7 * (u[3] > 0.6), 5, 75),
    "curved jump": Case(lambda u: np.where(peak(u, 0.1, 0.2) < 0.4, u[0] ** 2, 1 + u[1]), 2, 50),
    "cut corner": Case(lambda u: exp(u.sum(axis=0)) * (u[0] < 0.7) * (u[1] < 0.6), 4, 80),
    "threshold": Case(lambda u: np.maximum(0, u[0] * (1 + u[1]) + sin(2 * u[2]) - 1.3), 4, 60),
    "kink": Case(lambda u: np.minimum(u[0], 0.3 + 0.4 * u[1]) * (1 + u[2]), 3, 60),
    "front": Case(lambda u: np.tanh(12 * (u[0] - 0.2 - 0.6 * u[1] * u[2])), 3, 60),
    "three of fifteen": Case(lambda u: exp(u[2]) * sin(4 * u[7]) + 2 * u[11] ** 3, 15, 75),
    "wing weight": Case(wing_weight, 10, 100),
    "Dette-Pepelyshev": Case(dette_pepelyshev, 8, 80),
    "cantilever": Case(cantilever, 5, 50),
    "short column": Case(short_column, 3, 15),
    "Park": Case(park, 4, 40),
    "camel": Case(camel, 2, 30),
    "Lim": Case(lambda u: (30 + 5 * u[0] * sin(5 * u[0])) * (4 + exp(-5 * u[1])), 2, 12),
    "Rosenbrock": Case(
        lambda u: (100 * (4 * u[1:] - 2 - (4 * u[:-1] - 2) ** 2) ** 2).sum(axis=0), 4, 120
    ),
    "product peak": Case(lambda u: 1 / np.prod(0.02 + (u - 0.45) ** 2, axis=0), 3, 90),
    "cusp": Case(lambda u: exp(-weighted(np.abs(u - 0.4), 3, 2, 1, 0.5)), 4, 80),
    "moving jump": Case(
        lambda u: exp(u[1]) * u[3] + (2 - u[2]) * (u[0] + 0.5 * u[1] ** 2 > 0.7), 4, 100
    ),
    "yield threshold": Case(
        lambda u: np.maximum(0, (1 + 2 * u[0]) * (0.5 + u[1]) - 1.5 - u[2]) ** 1.5, 5, 75
    ),
    "four of twenty": Case(
        lambda u: sin(5 * u[3] * u[8]) + log(0.2 + u[12]) * (1 + u[17]), 20, 140
    ),
    "twelve waves": Case(lambda u: weighted(sin(3 * u + u[::-1]), *0.8 ** np.arange(12)), 12, 120),
}

HELD_OUT = {
    "steel column": Case(steel_column, 9, 90),
    "spill": Case(spill, 5, 75),
    "Gramacy-Lee, six": Case(
        lambda u: exp(sin((0.9 * (u[0] + 0.48)) ** 10)) + u[1] * u[2] + u[3], 6, 120
    ),
    "Cheng-Sandu": Case(lambda u: cos(u[0] + u[1]) * exp(u[0] * u[1]), 2, 12),
    "Goldstein-Price": Case(goldstein_price, 2, 60),
    "three onsets": Case(lambda u: exp(-2 / u ** np.c_[[1.75, 1.5, 1.25]]).sum(axis=0), 3, 24),
    "Griewank": Case(
        lambda u: peak(u, *[0.5] * 4) - np.prod(cos((6 * u - 3) / np.c_[1:5] ** 0.5), axis=0), 4, 80
    ),
    "resonance peak": Case(resonance, 3, 75),
    "melting jump": Case(melting, 4, 80),
    "sliding threshold": Case(sliding, 3, 45),
    "two of ten": Case(lambda u: sin(u[0]) + sin(5 * u[1]), 10, 50),
    "five of twenty": Case(
        lambda u: u[1] / (0.4 + u[5]) + np.tanh(3 * u[9] - 2 * u[14]) + u[19] ** 2 / 2, 20, 120
    ),
    "cooling, crossed": Case(cooling, 3, 96, crossed=8),
}
