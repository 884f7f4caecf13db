"""A study that could give no result is refused before its simulator is run."""

from pathlib import Path

import pytest
from specs import write_spec

MODEL = """
def real(x): return x
def sim(x, k, **others):
    open("{folder}/was_run", "w").close()
    return k * x
"""
LEVELS = {"k": {"range": [0, 1]}, "law": {"levels": ["a", "b", "c"]}}


@pytest.fixture
def spec_with(mmu):
    Path("model.py").write_text(MODEL.format(folder=Path.cwd()))

    def spec_with(design, **sections):
        return write_spec(
            {
                "inputs": {"x": {"range": [0, 1]}},
                "parameters": {"k": {"range": [0, 1]}},
                "outputs": ["y"],
                "reality": {"python": "model.py:real"},
                "experiments": {"train": {"grid": 4}, "noise": {"sd": 0.1}},
                "simulator": {"python": "model.py:sim", "design": design},
            }
            | sections
        )

    return spec_with


@pytest.mark.parametrize("command", [["run"], ["trials"], ["submit", "--dry-run"]])
@pytest.mark.parametrize(
    ("design", "sections", "message"),
    [
        ({"sobol": 3001}, {"methods": ["sepia"]}, "takes 3,000 scattered runs"),
        ({"sobol": 20001}, {}, "a GP takes 20,000"),
        ({"lhs": 2}, {}, "too small"),
        ({"x": [0, 0.5, 1], "k": [0.5]}, {}, "k is 0.5 in all"),
        ({"x": [0, 1], "k": [0, 1], "law": ["a", "c"]}, {"parameters": LEVELS}, "has law = b"),
        (
            {"lhs": 128},
            {"parameters": LEVELS | {"law": {"levels": list(range(64))}}, "methods": ["bmars"]},
            "at most 63 levels",
        ),
    ],
)
def test_a_design_is_refused_first(mmu, spec_with, command, design, sections, message):
    result = mmu(*command, spec_with(design, **sections))
    assert result.code == 2 and message in result.err
    assert not Path("was_run").exists()


def test_too_many_measurements_are_refused_first(mmu, spec_with):
    method = {"preset": "bmars-filter", "filter": {"samples": 1_000_000}}
    experiments = {"train": {"grid": 101}, "noise": {"sd": 0.1}}
    result = mmu("run", spec_with({"lhs": 9}, methods=[method], experiments=experiments))
    assert result.code == 2 and "lower filter.samples" in result.err
    assert not Path("was_run").exists()


def test_a_few_runs_can_be_made_for_their_own_sake_and_not_calibrated_to(mmu, spec_with):
    spec = spec_with({"x": [0, 0.5, 1], "k": [0.5]})
    mmu("run-simulator", spec).ok()
    result = mmu("fit-gp", spec)
    assert result.code == 2 and "k is 0.5 in all of the 3 runs" in result.err
    assert mmu("run-simulator", spec_with({"sobol": 3001}, methods=["sepia"])).code == 2
