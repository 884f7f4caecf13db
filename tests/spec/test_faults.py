"""A bad spec is refused when it is read, by line and key, and never with a traceback."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmu_cli.errors import BadInput
from mmu_cli.spec.loading import changed, load_spec

SPEC = """\
name: s
inputs:
  x: {range: [0, 1]}
  site: {levels: [a, b]}
parameters:
  p: {range: [0, 2]}
outputs: [y]
reality: {model: slab-transport}
experiments:
  train: {grid: 3}
  noise: {sd: 0.1}
simulator:
  model: slab-diffusion
  design: {lhs: 10}
methods:
  - gp
"""

FAULTS = [
    (
        "model: slab-diffusion\n  design: {lhs: 10}",
        "table: r.csv\n  columns: {x: 0, p: 1, y: 2}",
        "simulator.columns.x: columns are numbered from 1",
    ),
    ("{sd: 0.1}", "0.1", "noise: expected a mapping, not 0.1. Its keys include sd, relative"),
    ("{range: [0, 1]}", "[0, 1]", "inputs.x: expected a mapping. Its keys include range, levels"),
    ("sd: 0.1", "relative: 2%", "not '2%'; write it as a share, 0.02"),
    ("inputs:", "imputs:", "line 2: imputs: unknown key; did you mean 'inputs'?"),
    (
        "{range: [0, 2]}",
        "{Range: [0, 2]}",
        "line 6: parameters.p.Range: unknown key; did you mean 'range'?",
    ),
    ("sd: 0.1", "sdd: 0.1", "line 11: experiments.noise.sdd: unknown key; did you mean 'sd'?"),
    ("sd: 0.1", "sd: 0,1", "write decimals with a point"),
    ("sd: 0.1", "sd:0.1", "put a space after the colon"),
    ("sd: 0.1", "sd: -1", "experiments.noise.sd: expected greater than or equal to 0, not -1"),
    ("[0, 2]", "[2, 0]", "line 6: parameters.p.range: a range must rise"),
    ("[0, 2]", "[0, .inf]", "finite"),
    ("[0, 2]", "[0,1, 0,2]", "two numbers"),
    ("[0, 2]", "[0, two]", "expected a number, not 'two'"),
    ("[0, 2]", "[0, 2], prior: normal", "mean: M, sd: S"),
    ("[0, 2]", "[0, 2], prior: unifrom", "did you mean 'uniform'?"),
    ("[0, 2]", "[0, 2], prior: log-uniform", "needs a range above 0"),
    ("[0, 2]", "[0, 2], prior: {distribution: normal, mean: 99, sd: 1}", "almost none"),
    ("[0, 2]", "[0, 2], link: hierarchical", "there are no groups"),
    ("[0, 2]", "[0, 2], truth: {a: 1}", "'a' is not a group"),
    ("range: [0, 2]", "levels: [u, v], truth: w", "'w' is not a level"),
    ("[a, b]", "[a, a]", "line 4: inputs.site.levels: a level is listed twice"),
    ("[y]", "[x]", "'x' is already one of the inputs"),
    ("[y]", "{y: {index: x}}", "cannot be an index"),
    ("[y]", "[y, y_sd]", "the sd of 'y'"),
    ("  p: {range: [0, 2]}", "  {}", "line 5: parameters: give at least one"),
    ("outputs: [y]", "", "outputs: this is required"),
    ("name: s", "groups: x", "line 1: groups: 'x' is not an input with `levels`"),
    ("name: s", "constraints: [p < q]", "'q' is not a parameter"),
    ("- gp", "- gpmas", "line 16: methods.0: 'gpmas' is not a preset; did you mean 'gpmsa'?"),
    ("- gp", "- gp\n  - {name: GP, preset: sepia}", "line 17: methods.1: two methods are named"),
    ("- gp", "- {name: a, prest: gp}", "did you mean 'preset'?"),
    ("- gp", "- {name: figures, preset: gp}", "the run directory uses the name"),
    ("- gp", "- {preset: gp, discrepency: none}", "did you mean 'discrepancy'?"),
    ("- gp", "- {preset: bmars, emulator: {chain: 2}}", "did you mean 'chains'?"),
    ("- gp", "- {preset: gpmsa, emulator: bmars}", "the joint calibrator needs a gp emulator"),
    ("- gp", "- {preset: gp, emulator: bmar}", "did you mean 'bmars'?"),
    ("- gp", "- {preset: gp, filter: {top: 0.5}}", "only the filter"),
    ("- gp", "- {preset: gp, python: m.py:f}", "give one of `preset`"),
    (
        "- gp",
        "- {preset: gp, emulator: {basis: {y: {table: b.csv}}}}",
        "not an output with an `index`",
    ),
]


@pytest.mark.parametrize(("old", "new", "message"), FAULTS, ids=[each[1] for each in FAULTS])
def test_a_fault_is_named(mmu, old, new, message):
    Path("s.yaml").write_text(SPEC.replace(old, new, 1))
    result = mmu("status", "s.yaml")
    assert result.code == 2
    assert result.err.startswith("mmu: s.yaml")
    assert message in result.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            ["--set", "experiments.nois.sd=1"],
            "--set experiments.nois.sd=1: experiments.nois: unknown",
        ),
        (["--set", "seed"], "write dotted.key=value"),
        (["--set", "methods.sepia.ess=99"], "no item 'sepia'"),
        (["--method", "GP"], "did you mean 'gp'?"),
        (["--jobs", "0"], "--jobs"),
    ],
)
def test_a_bad_option_is_named(mmu, options, message):
    Path("s.yaml").write_text(SPEC)
    result = mmu("status", "s.yaml", *options)
    assert (result.code, message in result.err) == (2, True), result.err


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "holds no keys"), (b"a,b\n1,2\n", "holds no keys"), (SPEC.encode("utf-16"), "UTF-8")],
    ids=["empty", "table", "utf-16"],
)
def test_a_file_that_is_no_spec_is_refused(mmu, content, message):
    Path("s.yaml").write_bytes(content)
    result = mmu("status", "s.yaml")
    assert (result.code, message in result.err) == (2, True)


def test_a_spec_saved_on_windows_or_pasted_from_a_page_reads_the_same(tmp_path):
    path = tmp_path / "s.yaml"
    path.write_text(SPEC)
    clean = dict(load_spec(path))
    path.write_bytes(f"---\n{SPEC}".replace("\n", " \r\n").encode("utf-8-sig"))
    assert dict(load_spec(path)) == clean
    path.write_text(SPEC.replace(" ", "\N{NO-BREAK SPACE}"), encoding="utf-8")
    assert dict(load_spec(path)) == clean


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    path = tmp_path_factory.mktemp("spec") / "s.yaml"
    path.write_text(SPEC)
    return load_spec(path)


KEYS = st.sampled_from(
    [
        "name",
        "source",
        "seed",
        "inputs",
        "inputs.x",
        "inputs.x.range",
        "inputs.site.levels",
        "parameters.p.prior",
        "parameters.p.truth",
        "outputs",
        "outputs.y",
        "groups",
        "constraints",
        "reality",
        "experiments.train",
        "experiments.noise",
        "experiments.hidden",
        "simulator",
        "simulator.design",
        "methods",
        "methods.0",
        "methods.0.name",
        "methods.0.preset",
        "methods.0.emulator",
        "methods.0.emulator.basis",
        "methods.0.discrepancy",
        "trials.sweep",
        "cluster",
    ]
)
WORDS = st.sampled_from(["", "y", "gp", "table", "kind", "name", "range", "cross", "\0"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=150)
@given(KEYS, VALUES)
def test_any_value_anywhere_is_taken_or_refused_by_name(spec, key, value):
    try:
        assert changed(spec, {key: value}).space.outputs
    except BadInput as error:
        assert "s.yaml" in str(error)
