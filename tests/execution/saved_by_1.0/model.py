import numpy as np


def model(x, k):
    return np.loadtxt("scale.txt") * k * x
