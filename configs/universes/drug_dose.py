"""Bateman's one-compartment model. Clearance and volume are those of a 70 kg patient."""

import numpy as np


def one_compartment(time, dose, mass, absorption, clearance, volume):
    size = mass / 70
    elimination = clearance * size**0.75 / (volume * size)
    in_body = np.exp(-elimination * time) - np.exp(-absorption * time)
    return dose / (volume * size) * absorption / (absorption - elimination) * in_body
