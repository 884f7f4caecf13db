"""What a model is given, and what it may return."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from terminal import MMU

from mmu_cli.spec.loading import load_spec
from mmu_cli.workflow.simulation import simulate

CURVE = {"outputs": {"y": {"index": "t"}}}


def test_what_a_model_prints_never_reaches_stdout(project):
    project.model("print('py'); os.write(1, b'raw\\n'); os.system('echo child'); return x")
    command = [*MMU, "run-simulator", project.spec(), "--only", "1"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == "run 1 (k=2, x=1) gave {'y': 1.0}\n"
    assert done.stderr.split()[:3] == ["py", "raw", "child"]


def test_a_function_runs_in_the_specs_folder_with_its_siblings_and_constants(project, simulated):
    (project.folder / "helper.py").write_text("SCALE = 10")
    (project.folder / "shift.txt").write_text("0.5")
    project.model("import helper\nreturn helper.SCALE * x + float(open(file).read())", "x, k, file")
    assert simulated(project.spec(xs=[1], constants={"file": "shift.txt"})) == [10.5]


def test_a_vectorised_function_is_called_once(project, simulated):
    (project.folder / "model.py").write_text("def model(x, k): return k * x + 100 * len(x)")
    assert simulated(project.spec(vectorised=True)) == [402, 404, 406, 408]


@pytest.mark.parametrize("fault", ["assert 3 not in x", "x[x == 3] = float('nan')"])
def test_a_vectorised_failure_costs_only_its_run(project, simulated, fault):
    (project.folder / "model.py").write_text(f"def model(x, k):\n {fault}\n return k * x")
    assert simulated(project.spec(vectorised=True, allow_failures=0.25)) == [2, 4, 8]


@pytest.mark.parametrize(
    ("answer", "keys"),
    [
        ("{'t': [2, 0, 1], 'y': [2 * x, 0, x]}", {}),
        ("[0, x, 2 * x]", {"constants": {"t": [0, 1, 2]}}),
        ("{'t': [0, 1, 2], 'y': x[:, None] * [0, 1, 2]}", {"vectorised": True}),
        ("{'t': [[0, 1, 2], [0, 2]], 'y': [[0, 1, 2], [0, 4]]}", {"vectorised": True}),
    ],
)
def test_curves(project, simulated, answer, keys):
    (project.folder / "model.py").write_text(f"def model(x, k, t=None): return {answer}")
    spec = project.spec(xs=[1, 2], sections=CURVE, **keys)
    assert (simulated(spec), simulated(spec, name="t")) == ([0, 1, 2, 0, 2, 4], [0, 1, 2] * 2)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("[1, 2]", "without its index 't'"),
        ("{'t': [1], 'y': [1, 2]}", "lists of one length"),
        ("{'t': [1, 1], 'y': [1, 2]}", "repeated a value of t"),
    ],
)
def test_a_bad_curve_is_explained(mmu, project, answer, words):
    project.model(f"return {answer}")
    result = mmu("run-simulator", project.spec(xs=[1], sections=CURVE))
    assert (result.code, words in result.err) == (4, True)


@pytest.mark.parametrize(
    ("levels", "expected"),
    [(["a", "b c"], ["a", "b c"]), ([2, 8], [2, 8]), (["02", "8"], ["02", "8"])],
)
def test_levels_arrive_as_they_are_written(project, simulated, levels, expected):
    project.model(f"return {expected}.index(k)")
    sections = {"parameters": {"k": {"levels": levels}}}
    assert simulated(project.spec(sections=sections, design={"x": [1], "k": levels})) == [0, 1]


def test_a_deck_is_filled_and_files_are_copied_and_linked(project, simulated):
    deck = b"\xb5 {x:8.3f}|{k:d}|{ x }|{name}|{list}|${x}|{other}|{{k}}|{cores}\r\n"
    (project.folder / "deck.in").write_bytes(deck)
    (project.folder / "data").mkdir()
    (project.folder / "data" / "table").write_text("1")
    (project.folder / "mesh").write_text("2")
    script = project.folder / "run.sh"
    script.write_text(
        "#!/bin/sh\necho $(cat data/table mesh)$OMP_NUM_THREADS >$1; echo >data/table"
    )
    script.chmod(0o755)
    spec = project.spec(
        command="run.sh {results}",
        kind=None,
        xs=[1.5],
        cores=3,
        constants={"name": "$(x) {k}", "list": [1, 2]},
        templates={"in/deck": "deck.in"},
        copy_files=["data"],
        link_files=["mesh"],
    )
    assert simulated(spec) == [float("12" + os.environ.get("OMP_NUM_THREADS", "3"))]
    (folder,) = Path("runs").rglob("run-1-*")
    filled = b"\xb5    1.500|2|1.5|$(x) {k}|1 2|${x}|{other}|{2.0}|3\r\n"
    assert (folder / "in" / "deck").read_bytes() == filled
    assert (folder / "mesh").is_symlink()
    assert (project.folder / "data" / "table").read_text() == "1"


def test_runs_with_several_cores_share_the_jobs(project, simulated):
    project.model("return os.getpid()")
    assert len(set(simulated(project.spec(cores=2), "--jobs", 5))) == 2


@pytest.mark.parametrize(
    ("keys", "code", "words"),
    [
        ({"python": "model.py:modle"}, 2, "did you mean 'model'"),
        ({"python": "absent.py:model"}, 2, "absent.py"),
        ({"python": "model.py"}, 2, "write file.py:function"),
        ({"python": "broken.py:model"}, 4, "raised ModuleNotFoundError"),
        ({"python": "model.py:model", "constants": {"c": 1}}, 4, "unexpected keyword argument 'c'"),
        ({"python": "model.py:model", "constants": {"k": 1}}, 2, "cannot be a constant"),
        ({"python": "model.py:model", "protocol": "dakota"}, 2, "applies only to a command"),
        ({"python": "model.py:model", "command": "true"}, 2, "not python and command"),
        ({"model": "slab-difusion"}, 2, "did you mean 'slab-diffusion'"),
        ({"model": "slab-diffusion"}, 2, "the model slab-diffusion, at run 1"),
        ({"command": "solver > out"}, 2, "without a shell"),
        ({"command": "solver 'open"}, 2, "No closing quotation"),
        ({"command": "no-such-program"}, 4, "cannot start no-such-program"),
        ({"command": "true"}, 4, "did not write its results file"),
        ({"command": "touch {results}"}, 4, "is not JSON"),
        ({"command": "true {x:s}"}, 2, "cannot write 1.0 as {x:s}"),
        ({"command": "true", "templates": {"../deck": "model.py"}}, 2, "inside a run's folder"),
        ({"command": "true", "templates": ["absent"]}, 2, "absent"),
    ],
)
def test_a_fault_is_named(mmu, project, keys, code, words):
    project.model()
    (project.folder / "broken.py").write_text("import absent")
    result = mmu("run-simulator", project.spec(None, xs=[1], **keys))
    assert (result.code, words in result.err) == (code, True), result.err


def test_separate_simulators_make_one_table(mmu, project):
    project.model("return {'y': k * x, 'z': 0}")
    (project.folder / "b.csv").write_text("x,c,z\n1,0.5,7\n2,0.5,8\n")
    first = {"python": "model.py:model", "takes": ["x", "k"], "gives": ["y"]}
    by_group = {
        "b": {"table": "b.csv", "takes": ["x", "c"], "gives": ["z"]},
        "a": first | {"design": {"x": [3], "k": [2]}},
    }
    sections = {
        "inputs": {"x": {"range": [0, 9]}, "rig": {"levels": ["a", "b"]}},
        "parameters": {"k": {"range": [0, 4]}, "c": {"range": [0, 1]}},
        "outputs": ["y", "z"],
        "groups": "rig",
        "simulator": {"by_group": by_group},
    }
    spec = project.spec(sections=sections)
    mmu("run-simulator", spec).ok()
    assert mmu("export", spec, "simulations").out.splitlines() == [
        "x,rig,k,c,y,z",
        "3.0,a,2.0,,6.0,",
        "1.0,b,,0.5,,7.0",
        "2.0,b,,0.5,,8.0",
    ]

    by_group["b"] = {"python": "b.py:model", "design": {"lhs": 5}}
    (project.folder / "b.py").write_text("def model(x, k, c): return {'y': -x, 'z': c}")
    x = np.array([[1, 1], [0, 2], [1, 3]], dtype=float)
    runs = simulate(load_spec(project.spec(sections=sections)), x, np.full((3, 2), 0.5))
    assert runs.responses[0].values.ravel().tolist() == [-1, 1, -3]

    del by_group["b"]
    assert "no simulator serves b" in mmu("run-simulator", project.spec(sections=sections)).err
