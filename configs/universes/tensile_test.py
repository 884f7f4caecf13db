"""Stress in MPa in a bar that is stretched by a strain in percent."""

import numpy as np


def voce(strain):
    elastic = 700 * strain
    plastic_strain = np.zeros_like(elastic)
    for _ in range(20):  # a fixed point, reached fast because hardening is slight beside stiffness
        flow_stress = 270 + 60 * -np.expm1(-plastic_strain / 0.9)
        plastic_strain = np.maximum(strain - flow_stress / 700, 0)
    return np.minimum(elastic, flow_stress)


def bilinear(strain, modulus, yield_stress, hardening):
    elastic = 10 * modulus * strain
    return np.minimum(elastic, yield_stress + (elastic - yield_stress) * hardening / modulus)
