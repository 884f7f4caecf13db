"""The language of constraints and questions: what it computes, and what it refuses."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmu_cli.errors import BadInput
from mmu_cli.problem.expressions import BadExpression, parse
from mmu_cli.problem.space import Output, Space, Variable
from mmu_cli.sampling.constraints import allowed, program_of, satisfies
from mmu_cli.spec.loading import load_spec

NAMES = {"a": "", "b": "", "lambda": "", "flow rate": "", "T": "t", "t": "t", "u": "depth"}
GRID = np.array([0.0, 1, 3])[:, None]
VALUES = {"a": np.array([[2.0]]), "b": np.array([[3.0]]), "t": GRID, "T": 2 * GRID + 1}
VALUES |= {"lambda": VALUES["a"], "flow rate": VALUES["b"]}

numbers = st.recursive(
    st.sampled_from(["a", "b", "2.0", "0.5", "1e-1"]),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(["+", "-", "*", "/", "**"]), inner),
        st.builds("{}({})".format, st.sampled_from(["", "-", "log", "exp", "sqrt", "abs"]), inner),
        st.builds("{}({}, {})".format, st.sampled_from(["max", "min"]), inner, inner),
        st.builds("-{}".format, inner),
    ),
    max_leaves=6,
)
comparisons = st.builds(
    "{} {} {}".format, numbers, st.sampled_from(["<", "<=", ">", ">="]), numbers
)
conditions = comparisons | st.builds(
    "{} {} {}".format, comparisons, st.sampled_from(["and", "or"]), comparisons
)


def evaluated(text, is_condition=False):
    return parse(text, NAMES, "a name", is_condition).evaluate(VALUES).item()


@settings(derandomize=True, max_examples=100, deadline=None)
@given(numbers)
def test_arithmetic_is_pythons(text):
    names = {name: getattr(np, name) for name in ("log", "exp", "sqrt", "abs")}
    names |= {"max": np.maximum, "min": np.minimum, "a": np.float64(2), "b": np.float64(3)}
    names |= {"two": np.float64(2), "half": np.float64(0.5), "tenth": np.float64(0.1)}
    with np.errstate(all="ignore"):
        python = text.replace("2.0", "two").replace("0.5", "half").replace("1e-1", "tenth")
        expected = eval(python, names)
    if np.isfinite(expected):
        assert evaluated(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2^3^2", 512),
        ("-a^2", -4),
        ("lambda * 'flow rate'", 6),
        ("max(T) - min(T)", 6),
        ("integral(T)", 12),
        ("mean(T)", 4),
        ("max(abs(T - mean(T))) / a", 1.5),
        ("max(t * a)", 6),
    ],
)
def test_values(text, expected):
    assert evaluated(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("a < 2", False),
        ("a <= 2", True),
        ("1 < a < b", True),
        ("1 < b < a", False),
        ("a > 1 or a > 5 and b > 5", True),
        ("(a > 1 or a > 5) and b > 5", False),
        ("sqrt(-a) < 1", False),
    ],
)
def test_a_condition_holds_where_its_margin_is_positive(text, holds):
    assert (evaluated(text, True) > 0) == holds


@numba.njit(error_model="numpy")
def compiled_check(program, theta):
    return satisfies(program, theta)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(conditions, min_size=1, max_size=2))
def test_the_sampler_tests_constraints_as_the_designs_do(texts):
    parameters = Variable("a", -2, 2), Variable("b", -2, 2)
    space = Space((), parameters, (Output("y"),), constraints=tuple(texts))
    theta = np.array([[0.5, 2], [2, 2], [-1.3, 0.7], [1.1, -0.4]])
    found = [compiled_check(program_of(space), row) for row in theta]
    assert found == allowed(space, theta).tolist()


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("abTtu01.e+-*/^()<>=,'_ [max]é\n", max_size=12), st.booleans())
def test_any_text_is_read_or_refused_at_a_place_in_it(text, is_condition):
    try:
        assert parse(text, NAMES, "a name", is_condition).is_condition == is_condition
    except BadExpression as error:
        assert 0 <= error.offset <= len(text)


SPEC = """\
inputs: {x: {range: [0, 1]}, kind: {levels: [old, new]}}
parameters: {p: {range: [0, 2]}}
outputs: {y: {}, T: {index: t}, u: {index: depth}}
experiments: {train: {table: m.csv}}
simulator: {table: runs.csv}
"""
OVER = "value: y, at: {kind: [old]}, over: {x: {distribution: "
AT = "at: {x: [1], kind: [old]}"


def refusal(tmp_path, lines, *settings):
    (tmp_path / "s.yaml").write_text(SPEC + lines, encoding="utf-8")
    with pytest.raises(BadInput) as caught:
        load_spec(tmp_path / "s.yaml", settings)
    return str(caught.value)


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("value: 2 * §Y", "did you mean 'y'?"),
        ("value: y * §p", "'p' is not an output"),
        ("value: §maximum(T)", "is not a function"),
        ("value: 1 + §max(y)", "goes along a curve"),
        ("value: max(T §+ u)", "over t cannot be combined with one over depth"),
        ("value: §T / 2", "or give t in `at`"),
        ("value: §y > 2", "this is a condition"),
        ("value: §3", "names no output"),
        ("value: max(T§", "expected an operator or ')'"),
        ("value: 'y +§'", "found the end"),
        ("chance: max(T)§", "one of <, <=, > and >="),
        ("chance: y §== 2", "one of <, <=, > and >="),
        ('chance: "y > 1 §2"', "found '2'"),
        ("value: §__import__('os').system('touch ran')", "is not a function"),
        ("value: y§.__class__", "found '.'"),
        ("value: '§[y for y in (1,)]'", "found '['"),
        ("value: " + "(" * 40 + "§(" * 1 + "(" * 5000 + "y", "nested"),
    ],
    ids=lambda each: each[:30],
)
def test_a_bad_expression_is_refused_by_line_and_column(tmp_path, entry, words):
    line = f"    {entry}"
    message = refusal(tmp_path, f"questions:\n  q:\n{line.replace('§', '')}\n    {AT}\n")
    assert f"line 8, column {line.index('§') + 1}: questions.q." in message and words in message


def test_so_is_a_bad_constraint_and_one_that_is_set(tmp_path):
    assert "line 6, column 26: constraints.1" in refusal(tmp_path, "constraints: [p > 0, p < q]")
    assert "column 5 of the expression" in refusal(tmp_path, "", "constraints=[p < q]")


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        (AT, "give either `value"),
        ("value: y, at: {x: [1]}", "give kind in `at`"),
        (f"chance: y > 1, limit: 5, {AT}", "1% is 0.01"),
        (f"value: y, over: {{x: {{range: [0, 1]}}}}, {AT}", "either set or varies"),
        (f"value: y, over: {{p: {{range: [0, 1]}}}}, {AT}", "'p' is not an input"),
        ("value: y, at: {x: [1]}, over: {kind: {range: [0, 1]}}", "has levels"),
        ("value: y, at: {x: [1]}, over: {kind: {levels: [odd]}}", "did you mean 'old'?"),
        (f"{OVER}log-normal, mean: 1, sd: 0.1}}}}", "For a median of 1, write 0"),
        (f"{OVER}normal, mean: 0, sd: 0.001, range: [0.5, 1]}}}}", "almost none of this"),
    ],
)
def test_a_question_must_fit_the_study(tmp_path, entry, words):
    assert words in refusal(tmp_path, f"questions:\n  q: {{{entry}}}\n")
