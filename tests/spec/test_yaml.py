import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mmu_cli.errors import BadInput
from mmu_cli.spec.document import as_yaml, parse
from mmu_cli.spec.loading import with_setting


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-3", 0.001),
        ("1.5D-03", 0.0015),
        ("-.5E+2", -50.0),
        ("010", 10),
        ("20_000", 20000),
        ("12:00:00", "12:00:00"),
        ("no", "no"),
        ("2024-01-02", "2024-01-02"),
        ("True", True),
        ("'3'", "3"),
        ("~", None),
    ],
)
def test_scalars_mean_what_people_expect(text, value):
    found = parse(f"key: {text}", "s.yaml").data["key"]
    assert (found, type(found)) == (value, type(value))


def test_names_and_levels_stay_as_typed():
    text = "name: 1.10\ninputs: {007: {levels: [010, 1.50, no, true, null]}}"
    levels = ["010", "1.50", "no", "true", "null"]
    assert parse(text, "s.yaml").data == {"name": "1.10", "inputs": {"007": {"levels": levels}}}


def test_a_merge_gives_way_to_the_keys_beside_it():
    data = parse("a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}", "s.yaml").data
    assert data["b"] == {"x": 1, "y": 3}


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
CHAIN = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(500))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: 'a' is repeated from s.yaml, line 1"),
        ("a:\n\tb: 1", "line 2: YAML does not allow a tab"),
        ("a: [1, 2\nb: 3", "line 2: .* from line 1"),
        ("a: !!python/name:math.pi ''", "line 1: a spec takes no YAML tags"),
        ("a: &a [*a]", "names no finished &a"),
        ("a: 1\n---\nb: 2", "line 2: a second YAML document"),
        ("a: \x07", "unacceptable character"),
        (r'table: "data\01.csv"', "use single quotes"),
        ("command: {spec_dir}/run.sh", "in quotes"),
        ("[" * 5000, "limit of 40 levels"),
        (CHAIN, "limit of 40 levels"),
        (BOMB, "limit of 200,000 values"),
        ("#" * 1_000_001, "limit of 1,000,000 characters"),
    ],
    ids=lambda each: repr(each[:20]),
)
def test_bad_yaml_is_refused_by_line(text, message):
    with pytest.raises(BadInput, match=message):
        parse(text, "s.yaml")


TEXTS = (
    st.text(st.characters(codec="utf-8", min_codepoint=1))
    | st.text("0123456789.eED+-_")
    | st.sampled_from(["tRue", "nUll", ".iNf"])
)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXTS,
    lambda inner: st.lists(inner) | st.dictionaries(st.text("ab1. "), inner),
    max_leaves=6,
)


@given(DATA)
@example("a\N{NO-BREAK SPACE}b")
def test_what_is_written_reads_back(data):
    assert parse(as_yaml({"key": data}), "s.yaml").data == {"key": data}


@pytest.mark.parametrize(
    ("text", "setting", "expected"),
    [
        ("a: {b: 1}", "a.b=1e-3", "a: {b: 0.001}"),
        ("a: 1", "b.c=[1, x=y]", "{a: 1, b: {c: [1, x=y]}}"),
        ("{a: &a {x: 1}, b: *a}", "a.x=2", "{a: {x: 2}, b: {x: 1}}"),
        ("a: {p.q: {x: 1}}", "a.p.q.x=2", "a: {p.q: {x: 2}}"),
        ("a: [5, 6]", "a.1=7", "a: [5, 7]"),
        ("methods: [sepia, gp]", "methods.gp.ess=9", "methods: [sepia, {preset: gp, ess: 9}]"),
        ("outputs: [y, z]", "outputs.y.min=0", "outputs: {y: {min: 0}, z: }"),
        ("a: 1", "trials.sweep.b.c=[1]", "{a: 1, trials: {sweep: {b.c: [1]}}}"),
    ],
)
def test_a_setting_changes_just_its_key(text, setting, expected):
    assert with_setting(parse(text, "s.yaml"), setting).data == parse(expected, "").data
