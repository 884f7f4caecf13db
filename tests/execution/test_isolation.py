"""Each model sees only its own modules and constants, even where one worker serves several."""

import sys

import pytest

from mmu_cli.execution.models import ModelSetup, collect, evaluate
from mmu_cli.execution.runs import numbered
from mmu_cli.execution.workers import isolated
from mmu_cli.spec.loading import load_spec

ROW = {"x": 1.0, "k": 1.0}


def in_turn(spec, *models):
    """Each model's value, from one worker, as in a trial."""

    def value(options):
        with ModelSetup(spec, options).started() as model:
            return evaluate(model, [ROW])[0]["y"]

    return isolated(lambda: list(map(value, models)), None)


def with_reality(project, reality, simulator):
    sections = {"reality": {"python": reality}, "experiments": {"train": {"x": [1]}}}
    return load_spec(project.spec(None, sections=sections, python=simulator))


@pytest.mark.parametrize(
    ("source", "helper"),
    [
        ("import physics\ndef f(x, k): return physics.LAW", "physics.py"),
        ("def f(x, k):\n import physics\n return physics.LAW", "physics.py"),
        ("from lib import physics\ndef f(x, k): return physics.LAW", "lib/physics.py"),
        ("import sys; sys.path.append('lib')\nfrom a import LAW\nf = lambda x, k: LAW", "lib/a.py"),
    ],
)
def test_helpers_of_one_name_are_kept_apart(project, source, helper):
    for law, name in enumerate(["truth", "sim"]):
        (project.folder / name / "lib").mkdir(parents=True)
        (project.folder / name / "model.py").write_text(source)
        (project.folder / name / helper).write_text(f"LAW = {law}")
    spec = with_reality(project, "truth/model.py:f", "sim/model.py:f")
    assert in_turn(spec, *[spec.reality, spec.simulator] * 2) == [0, 1, 0, 1]


def test_one_file_gives_each_model_its_own_globals(project):
    source = "G = [1]\ndef real(x, k): G[0] = 9; return G[0]\ndef sim(x, k): return G[0]"
    (project.folder / "both.py").write_text(source)
    spec = with_reality(project, "both.py:real", "both.py:sim")
    assert in_turn(spec, spec.reality, spec.simulator) == [9, 1]


def test_a_module_that_the_caller_imported_does_not_stand_in(project, simulated, monkeypatch):
    (project.folder / "physics.py").write_text("LAW = 1")
    project.model("import physics\nreturn physics.LAW")
    stale = type(sys)("physics")
    stale.LAW, stale.__file__ = 2, str(project.folder / "physics.py")
    monkeypatch.setitem(sys.modules, "physics", stale)
    assert simulated(project.spec(xs=[1])) == [1]


def test_each_call_has_its_own_copy_of_the_constants(project, simulated):
    project.model("layers[0][0] *= 2\nreturn x * layers[0][0]", "x, k, layers")
    assert simulated(project.spec(constants={"layers": [[1]]}), "--jobs", 1) == [2, 4, 6, 8]


def test_a_crash_in_a_block_of_unsaved_runs_costs_only_its_run(project):
    project.model("x == 2 and os._exit(1)\nreturn x")
    spec = load_spec(project.spec())
    with ModelSetup(spec, spec.simulator).started() as model:
        results, failures = collect(model, numbered(ROW | {"x": x} for x in (1, 2, 3)))
    assert (list(results.values()), failures[0][0].number) == ([{"y": 1}, {"y": 3}], 2)
