"""Inequalities between parameters, such as `a + b < 1`, read into postfix form. Nothing is run."""

import ast
from collections.abc import Iterator, Sequence
from itertools import pairwise

NUMBER, PARAMETER, ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, BELOW, AT_MOST = range(9)
_OPERATORS = {ast.Add: ADD, ast.Sub: SUBTRACT, ast.Mult: MULTIPLY, ast.Div: DIVIDE, ast.Pow: POWER}
_COMPARISONS = {ast.Lt: BELOW, ast.LtE: AT_MOST, ast.Gt: BELOW, ast.GtE: AT_MOST}

Step = tuple[int, float]  # an operation, and the number or the parameter's position that it pushes


def postfix(text: str, names: Sequence[str]) -> list[Step]:
    """The steps that test one constraint. A ValueError says what is wrong with it."""
    try:
        tree = ast.parse(text.strip().replace("^", "**"), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(f"cannot read {text!r}; write an inequality such as 'a + b < 1'") from None
    if not isinstance(tree, ast.Compare) or any(type(op) not in _COMPARISONS for op in tree.ops):
        raise ValueError(f"{text!r} needs one of <, <=, > and >=")
    steps: list[Step] = []
    for op, sides in zip(tree.ops, pairwise([tree.left, *tree.comparators]), strict=True):
        for side in reversed(sides) if isinstance(op, ast.Gt | ast.GtE) else sides:
            steps += _steps(side, names)
        steps.append((_COMPARISONS[type(op)], 0.0))
    return steps


def _steps(node: ast.expr, names: Sequence[str]) -> Iterator[Step]:
    match node:
        case ast.Constant(value=int() | float() as number):
            yield NUMBER, float(number)
        case ast.Name(id=name) | ast.Constant(value=str() as name):
            if name not in names:
                raise ValueError(f"{name!r} is not a parameter; they are {', '.join(names)}")
            yield PARAMETER, float(names.index(name))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            yield from _steps(ast.BinOp(ast.Constant(0), ast.Sub(), operand), names)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            yield from _steps(left, names)
            yield from _steps(right, names)
            yield _OPERATORS[type(op)], 0.0
        case _:
            raise ValueError(f"{ast.unparse(node)!r} is not made of parameters and + - * / ^")
