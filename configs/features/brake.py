"""A shaft twists against a brake until the brake slips."""


def torque(twist, stiffness, grip):
    return min(stiffness * twist, grip)
