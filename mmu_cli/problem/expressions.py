"""The arithmetic that users write in `constraints` and `questions`, such as `max(T) > 900`.

The text is read here, into steps in postfix order, and is never handed to Python.

A condition evaluates to its margin: a number that is positive exactly where the condition holds.
`a > b` gives a − b, `and` the smaller of two margins, and `or` the larger.
"""

import difflib
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats

MOST_CHARACTERS, MOST_DEPTH = 10_000, 40
FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "log": np.log,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
}
ALONG_A_CURVE: dict[str, Callable[[Floats, Floats], Floats]] = {
    "max": lambda values, grid: values.max(axis=0),
    "min": lambda values, grid: values.min(axis=0),
    "mean": lambda values, grid: _mean(values, grid),
    "integral": lambda values, grid: np.ptp(grid) * _mean(values, grid),
}
OPERATORS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    ">": np.subtract,
    ">=": lambda left, right: np.nextafter(left - right, np.inf),
    "smaller": np.minimum,
    "larger": np.maximum,
}
_TOKEN = re.compile(
    r"""(?P<number>(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    | (?P<word>[^\W\d]\w*) | (?P<quoted>'[^']*'|"[^"]*") | (?P<sign>\*\*|[<>=!]=|\S)""",
    re.VERBOSE,
)
_SPELLINGS = {"**": "^", "−": "-", "×": "*", "≤": "<=", "≥": ">="}


class BadExpression(ValueError):
    """What is wrong with an expression. `offset` counts the characters before the fault."""

    def __init__(self, problem: str, offset: int) -> None:
        super().__init__(problem)
        self.offset = offset


class Step(NamedTuple):
    """`number` and `name` push their operand. A step along a curve has its index as the operand."""

    operation: str
    operand: str = ""


@dataclass(frozen=True)
class Expression:
    """A number or a condition. `index` is what it still runs over, if it is a curve."""

    steps: tuple[Step, ...]
    is_condition: bool = False
    index: str = ""

    @property
    def names(self) -> set[str]:
        """The variables that it uses."""
        return {step.operand for step in self.steps if step.operation == "name"}

    @property
    def reduced(self) -> set[str]:
        """The indices that it takes a `max`, `min`, `mean` or `integral` along."""
        return {step.operand for step in self.steps if step.operation in ALONG_A_CURVE}

    def evaluate(self, values: Mapping[str, Floats]) -> Floats:
        """Its value, or a condition's margin; NaN where it is not defined.

        The arrays in `values` broadcast together. A curve runs along the first axis, and so does
        its index, which must rise.
        """
        stack: list[Floats] = []
        with np.errstate(all="ignore"):
            for operation, operand in self.steps:
                if operation == "number":
                    stack.append(np.array(float(operand)))
                elif operation == "name":
                    stack.append(values[operand])
                elif operation in FUNCTIONS:
                    stack[-1] = FUNCTIONS[operation](stack[-1])
                elif operation in ALONG_A_CURVE:
                    stack[-1] = ALONG_A_CURVE[operation](stack[-1], values[operand].ravel())[None]
                else:
                    stack[-2:] = [OPERATORS[operation](*stack[-2:])]
        return stack[0]


def _mean(values: Floats, grid: Floats) -> Floats:
    """By the trapezoid rule, so that it does not depend on where the grid is dense."""
    if len(grid) == 1:
        return values[0]
    halves = np.diff(grid) / (2 * np.ptp(grid))
    return np.tensordot(np.append(halves, 0) + np.append(0, halves), values, axes=1)


def parse(text: str, names: Mapping[str, str], kind: str, is_condition: bool) -> Expression:
    """Read a condition or a number, or raise a `BadExpression`.

    `names` gives each variable's index, which is empty unless it is a curve. `kind` says in a
    message what the variables are, as in "a parameter".
    """
    if len(text) > MOST_CHARACTERS:
        problem = f"an expression may be up to {MOST_CHARACTERS:,} characters long"
        raise BadExpression(problem, MOST_CHARACTERS)
    reader = _Reader(text, names, kind)
    expression = reader.checked(reader.either, is_condition)
    if reader.next.text:
        raise reader.unexpected("an operator or the end")
    return expression


def constraint(text: str, parameters: Iterable[str]) -> Expression:
    """Read a condition on some parameters."""
    return parse(text, dict.fromkeys(parameters, ""), "a parameter", is_condition=True)


class _Token(NamedTuple):
    kind: str
    text: str
    offset: int


class _Reader:
    """Recursive descent, with a method for each level of precedence, from `or` down."""

    def __init__(self, text: str, names: Mapping[str, str], kind: str) -> None:
        self.names, self.kind, self.depth = names, kind, 0
        self.tokens = [
            _Token(str(each.lastgroup), _SPELLINGS.get(each[0], each[0]), each.start())
            for each in _TOKEN.finditer(text)
        ]
        self.tokens = [_Token("end", "", len(text.rstrip())), *reversed(self.tokens)]

    @property
    def next(self) -> _Token:
        return self.tokens[-1]

    def take(self, *texts: str) -> _Token | None:
        return self.tokens.pop() if self.next.text in texts else None

    def unexpected(self, wanted: str) -> BadExpression:
        found = repr(self.next.text) if self.next.text else "the end"
        if self.next.text in ("=", "==", "!="):
            wanted = "one of <, <=, > and >="
        return BadExpression(f"expected {wanted}, and found {found}", self.next.offset)

    def checked(self, read: Callable[[], Expression], is_condition: bool = False) -> Expression:
        start = self.next.offset
        return self._of_kind(read(), is_condition, start)

    def _of_kind(self, found: Expression, is_condition: bool, offset: int) -> Expression:
        if is_condition and not found.is_condition:
            raise self.unexpected("one of <, <=, > and >=")
        if found.is_condition and not is_condition:
            raise BadExpression("expected a number here, and this is a condition", offset)
        return found

    def _series(
        self, read: Callable[[], Expression], operations: Mapping[str, str], is_condition: bool
    ) -> Expression:
        """Operands joined by any of some signs, from left to right."""
        start, left = self.next.offset, read()
        while self.next.text in operations:
            self._of_kind(left, is_condition, start)
            sign = self.tokens.pop()
            right = self.checked(read, is_condition)
            left = _joined(left, right, operations[sign.text], sign, is_condition)
        return left

    def either(self) -> Expression:
        return self._series(self._both, {"or": "larger"}, True)

    def _both(self) -> Expression:
        return self._series(self._comparison, {"and": "smaller"}, True)

    def _comparison(self) -> Expression:
        """`a < b < c` is `a < b and b < c`."""
        start, left = self.next.offset, self._sum()
        whole = None
        while sign := self.take("<", "<=", ">", ">="):
            sides = [self._of_kind(left, False, start), left := self.checked(self._sum)]
            high, low = sides if sign.text[0] == ">" else sides[::-1]
            link = _joined(high, low, sign.text.replace("<", ">"), sign, True)
            whole = _joined(whole, link, "smaller", sign, True) if whole else link
        return whole or left

    def _sum(self) -> Expression:
        return self._series(self._product, {"+": "+", "-": "-"}, False)

    def _product(self) -> Expression:
        return self._series(self._power, {"*": "*", "/": "/"}, False)

    def _power(self) -> Expression:
        """`-a^b` is −(a^b), and `a^b^c` is a^(b^c). All nesting passes through here."""
        self.depth += 1
        if self.depth > MOST_DEPTH:
            raise BadExpression(f"this is nested more than {MOST_DEPTH} deep", self.next.offset)
        if sign := self.take("-", "+"):
            zero = Expression((Step("number", "0"),))
            result = _joined(zero, self.checked(self._power), sign.text, sign)
        else:
            start, result = self.next.offset, self._operand()
            if sign := self.take("^"):
                base = self._of_kind(result, False, start)
                result = _joined(base, self.checked(self._power), "^", sign)
        self.depth -= 1
        return result

    def _operand(self) -> Expression:
        if self.take("("):
            inner = self.either()
            self._close()
            return inner
        if self.next.kind not in ("number", "word", "quoted"):
            raise self.unexpected("a number, a name or '('")
        token = self.tokens.pop()
        if token.kind == "number":
            if math.isinf(float(token.text)):
                raise BadExpression(f"{token.text[:20]} is too large a number", token.offset)
            return Expression((Step("number", token.text),))
        if token.kind == "word" and self.take("("):
            return self._call(token)
        name = token.text[1:-1] if token.kind == "quoted" else token.text
        if name not in self.names:
            raise _unknown(name, self.kind, list(self.names), token)
        return Expression((Step("name", name),), index=self.names[name])

    def _call(self, function: _Token) -> Expression:
        name = function.text
        if name not in FUNCTIONS and name not in ALONG_A_CURVE:
            raise _unknown(name, "a function", [*FUNCTIONS, *ALONG_A_CURVE], function)
        argument = self.checked(self.either)
        pairwise = {"max": "larger", "min": "smaller"}.get(name)
        if pairwise and self.next.text == ",":
            while comma := self.take(","):
                argument = _joined(argument, self.checked(self.either), pairwise, comma)
            self._close()
            return argument
        self._close()
        if name in FUNCTIONS:
            return Expression((*argument.steps, Step(name)), index=argument.index)
        if not argument.index:
            problem = f"{name}() goes along a curve, and this is not one"
            raise BadExpression(problem, function.offset)
        return Expression((*argument.steps, Step(name, argument.index)))

    def _close(self) -> None:
        if not self.take(")"):
            raise self.unexpected("an operator or ')'")


def _joined(
    left: Expression, right: Expression, operation: str, sign: _Token, is_condition: bool = False
) -> Expression:
    if left.index and right.index and left.index != right.index:
        problem = f"a curve over {left.index} cannot be combined with one over {right.index}"
        raise BadExpression(problem, sign.offset)
    steps = (*left.steps, *right.steps, Step(operation))
    return Expression(steps, is_condition, left.index or right.index)


def _unknown(name: str, kind: str, known: list[str], token: _Token) -> BadExpression:
    by_lower_case = {each.lower(): each for each in known}
    close = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    hint = f"did you mean {by_lower_case[close[0]]!r}?" if close else f"use {', '.join(known)}"
    return BadExpression(f"{name!r} is not {kind}; {hint}", token.offset)
