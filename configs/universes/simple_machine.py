"""The work that a machine delivers for an effort."""


def with_friction(effort):
    return 0.65 * effort / (1 + effort / 20)


def frictionless(effort, efficiency):
    return efficiency * effort
