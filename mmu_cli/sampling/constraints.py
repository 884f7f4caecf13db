"""Test parameters against their constraints: many rows at once, or one in compiled code."""

import numpy as np

from mmu_cli.arrays import Flags, Floats
from mmu_cli.compiled.decorators import inner, lean
from mmu_cli.problem.expressions import Expression, constraint
from mmu_cli.problem.space import Space

# A compiled step's code is its place here: operands, then functions of one number, then of two.
OPERATIONS = ("number", "name", "log", "exp", "sqrt", "abs", *"+-*/^>", ">=", "smaller", "larger")
NUMBER, NAME, LOG, EXP, SQRT, ABS, ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER = range(11)
ABOVE, AT_LEAST, SMALLER, LARGER = range(11, 15)


def allowed(space: Space, theta: Floats) -> Flags:
    """Which rows of θ, in the user's units, meet every constraint."""
    values = {each.name: column for each, column in zip(space.parameters, theta.T, strict=True)}
    result = np.ones(len(theta), dtype=bool)
    for each in _constraints(space):
        result &= each.evaluate(values) > 0
    return result


def program_of(space: Space) -> Floats:
    """All of a space's constraints, for `satisfies`: (step, code or operand)."""
    names = [parameter.name for parameter in space.parameters]
    steps = [
        (OPERATIONS.index(name), names.index(operand) if name == "name" else float(operand or 0))
        for each in _constraints(space)
        for name, operand in each.steps
    ]
    return np.array(steps, dtype=float).reshape(-1, 2)


def _constraints(space: Space) -> list[Expression]:
    names = [parameter.name for parameter in space.parameters]
    return [constraint(text, names) for text in space.constraints]


@inner
def satisfies(program: Floats, theta: Floats) -> bool:
    """Whether one θ meets every constraint. Each leaves its margin on the stack."""
    stack = np.empty(len(program))
    top = 0
    for step in range(len(program)):
        code, operand = program[step, 0], program[step, 1]
        if code <= NAME:
            stack[top] = operand if code == NUMBER else theta[int(operand)]
            top += 1
        elif code <= ABS:
            stack[top - 1] = _of_one(code, stack[top - 1])
        else:
            top -= 1
            stack[top - 1] = _of_two(code, stack[top - 1], stack[top])
    met = True
    for each in range(top):
        met &= stack[each] > 0
    return met


@lean
def _of_one(code: float, value: float) -> float:
    if code == ABS:
        return abs(value)
    if code == SQRT:
        return np.sqrt(value)
    return np.log(value) if code == LOG else np.exp(value)


@lean
def _of_two(code: float, left: float, right: float) -> float:
    if code == ADD:
        return left + right
    if code in (SUBTRACT, ABOVE):
        return left - right
    if code == AT_LEAST:
        return 1.0 if left - right == 0 else left - right
    if code == MULTIPLY:
        return left * right
    if code == DIVIDE:
        return left / right
    if code == POWER:
        return left**right
    return np.minimum(left, right) if code == SMALLER else np.maximum(left, right)
