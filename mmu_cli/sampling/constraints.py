"""Test parameters against their constraints, in compiled code."""

import numpy as np

from mmu_cli.arrays import Flags, Floats
from mmu_cli.compiled.decorators import compiled, inner
from mmu_cli.problem import constraints as op
from mmu_cli.problem.space import Space


def program_of(space: Space) -> Floats:
    """All of a space's constraints in postfix form: (step, 2)."""
    names = [parameter.name for parameter in space.parameters]
    steps = [step for text in space.constraints for step in op.postfix(text, names)]
    return np.array(steps, dtype=float).reshape(-1, 2)


def allowed(space: Space, theta: Floats) -> Flags:
    """Which rows of θ, in the user's units, meet every constraint."""
    if not space.constraints:
        return np.ones(len(theta), dtype=bool)
    return _each_satisfies(program_of(space), np.ascontiguousarray(theta))


@compiled
def _each_satisfies(program: Floats, theta: Floats) -> Flags:
    result = np.empty(len(theta), dtype=np.bool_)
    for row in range(len(theta)):
        result[row] = satisfies(program, theta[row])
    return result


@inner
def satisfies(program: Floats, theta: Floats) -> bool:
    stack = np.empty(len(program))
    top = 0
    for step in range(len(program)):
        code, operand = program[step, 0], program[step, 1]
        if code == op.NUMBER or code == op.PARAMETER:
            stack[top] = operand if code == op.NUMBER else theta[int(operand)]
            top += 1
        elif code == op.BELOW or code == op.AT_MOST:
            top -= 2
            left, right = stack[top], stack[top + 1]
            if not (left < right or (code == op.AT_MOST and left == right)):
                return False
        else:
            top -= 1
            stack[top - 1] = _apply(code, stack[top - 1], stack[top])
    return True


@inner
def _apply(code: float, left: float, right: float) -> float:
    if code == op.ADD:
        return left + right
    if code == op.SUBTRACT:
        return left - right
    if code == op.MULTIPLY:
        return left * right
    return left / right if code == op.DIVIDE else left**right
