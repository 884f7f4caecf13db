"""The initial rate of an enzyme's reaction, by Michaelis-Menten kinetics."""


def mixed_inhibition(substrate, inhibitor):
    free = 1.5 * (1 + inhibitor / 3)
    loaded = substrate * (1 + inhibitor / 40 + substrate / 200)
    return 100 * substrate / (free + loaded)


def competitive_inhibition(substrate, inhibitor, v_max, k_m, k_i):
    return v_max * substrate / (k_m * (1 + inhibitor / k_i) + substrate)
