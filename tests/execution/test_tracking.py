"""Which files count as part of a model."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from mmu_cli import Study
from mmu_cli.execution.dependencies import declared_files
from mmu_cli.spec.loading import load_spec
from mmu_cli.spec.models import ModelOptions

FILES = {
    "model.py": "import numpy, helper\nfrom package.inner import f\n# see unused.py",
    "helper.py": "def f():\n    import model, late",
    "late.py": "this is not Python",
    "package/__init__.py": "",
    "package/inner.py": "from . import leaf",
    "package/leaf.py": "",
    "package/unused.py": "",
    "unused.py": "",
    "driver": '#!/bin/sh\npython3 "$(dirname "$0")/late.py" > notes.txt',
    "my deck.in": "",
    "notes.txt": "",
    "run.log": "",
}
IMPORTS = [
    "helper.py",
    "late.py",
    "model.py",
    "package/__init__.py",
    "package/inner.py",
    "package/leaf.py",
]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"python": "model.py:f"}, IMPORTS),
        ({"command": "python3 {spec_dir}/model.py {params}"}, IMPORTS),
        ({"command": "python3 model.py"}, IMPORTS),
        ({"command": "./driver"}, ["driver", "late.py"]),
        ({"command": ["solver", "--deck={spec_dir}/my deck.in"]}, ["my deck.in"]),
        ({"command": ["sh", "-c", "x {spec_dir}/late.py >{spec_dir}/notes.txt"]}, ["late.py"]),
        ({"command": "solver notes.txt {spec_dir} {spec_dir}/run.log"}, []),
        ({"command": "solver {spec_dir}/notes.txt", "untracked": ["notes.txt"]}, []),
        ({"command": "solver", "link_files": ["package"]}, ["package"]),
        ({"python": "unused.py:f", "depends_on": ["notes.txt"]}, ["notes.txt", "unused.py"]),
        ({"command": ["solver", "x" * 5000 + ".py"]}, []),
    ],
)
def test_the_files_that_count(tmp_path, keys, expected):
    (tmp_path / "package").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    assert [name for name, _ in declared_files(ModelOptions(**keys), tmp_path)] == expected


def test_an_edited_deck_is_a_change(project, simulated):
    command = "cp deck {results}"
    for text, expected in [("{x}", 1), ("{k}", 2)]:
        (project.folder / "deck").write_text(text)
        assert simulated(project.spec(None, [1], command=command, templates=["deck"])) == [expected]


def test_a_command_that_writes_a_file_that_it_names_is_told_of_it(mmu, project):
    project.model()
    command = ["python3", "-S", "model.py", "{params}", "{results}", "{spec_dir}/calls.txt"]
    assert "`untracked`" in mmu("run-simulator", project.spec(None, [1], command=command)).ok().err


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.mark.parametrize(
    ("body", "file", "text"),
    [
        (
            "sys.path.insert(0, 'src')\nreturn __import__('l' + 'aw').SCALE",
            "src/law.py",
            "SCALE = {}",
        ),
        (
            "sys.path.insert(0, '../lib')\nimport law\nreturn law.SCALE",
            "../lib/law.py",
            "SCALE = {}",
        ),
        ("import numpy\nreturn numpy.loadtxt('scale.txt')", "scale.txt", "{}"),
        ("return float(subprocess.check_output(['./b' + 'in/x']))", "bin/x", "#!/bin/sh\necho {}"),
    ],
)
def test_what_a_function_really_uses_is_part_of_it(mmu, project, simulated, body, file, text):
    project.model(body)
    spec = project.spec(xs=[1])
    for scale in (1, 2, 1):
        write(project.folder / file, text.format(scale))
        assert "done" not in mmu("status", spec).out
        assert simulated(spec) == [scale]
    assert len(project.calls()) == 2


def test_what_a_function_writes_is_no_part_of_it(mmu, project, simulated):
    (project.folder / "out.txt").write_text("0")
    project.model("os.system(f'echo {x} > out.txt')\nreturn float(open('out.txt').read())")
    spec = project.spec()
    assert simulated(spec, "--jobs", 1) == [1, 2, 3, 4]
    (project.folder / "out.txt").unlink()
    assert "up to date" in mmu("run-simulator", spec).ok().err


def test_realitys_data_are_part_of_it(mmu, project):
    project.model("return float(open('scale.txt').read())", "x, k=0")
    sections = {"reality": {"python": "model.py:model"}, "experiments": {"train": {"x": [1]}}}
    spec = project.spec(sections=sections)
    for scale in ("1.0", "2.0"):
        (project.folder / "scale.txt").write_text(scale)
        mmu("generate-experiments", spec).ok()
        assert mmu("export", spec, "experiments").rows[0]["y"] == scale


@pytest.mark.parametrize(
    ("line", "program"),
    [
        ('"$(dirname "$0")/solver.x"', "solver.x"),
        ('BIN="${0%/*}/../build"; "$BIN/solver"', "../build/solver"),
        ("solver", "../on_path/solver"),
    ],
)
def test_a_program_that_a_script_names_is_part_of_it(
    project, simulated, monkeypatch, line, program
):
    monkeypatch.setenv("PATH", f"{Path('on_path').absolute()}:/bin")
    write(project.folder / "wrap.sh", f'#!/bin/sh\n{line} > "$1"')
    for scale in (1, 2):
        write(project.folder / program, f"#!/bin/sh\necho {scale}")
        assert simulated(project.spec(None, [1], command="wrap.sh {results}")) == [scale]


EXTENSION = """#include <Python.h>
static struct PyModuleDef core = {PyModuleDef_HEAD_INIT, "core"};
PyMODINIT_FUNC PyInit_core(void) {
    PyObject *module = PyModule_Create(&core);
    PyModule_AddIntConstant(module, "scale", SCALE);
    return module;
}"""


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
@pytest.mark.parametrize(
    ("kind", "module"), [("python", "__import__('co' + 're')"), ("command", "core")]
)
def test_a_compiled_module_is_part_of_it(project, simulated, kind, module):
    project.model(f"{'import core' * (module == 'core')}\nreturn {module}.scale")
    lookup = ["-undefined", "dynamic_lookup"] * (sys.platform == "darwin")
    build = ["cc", "-shared", "-fPIC", *lookup, f"-I{sysconfig.get_path('include')}", "-xc", "-"]
    for scale in (1, 2):
        target = ["-o", project.folder / "core.so", f"-DSCALE={scale}"]
        subprocess.run([*build, *target], input=EXTENSION.encode(), check=True)
        assert simulated(project.spec(kind, [1])) == [scale]


@pytest.mark.parametrize("kind", ["python", "command"])
def test_an_edit_during_a_batch_mixes_no_versions(mmu, project, simulated, kind):
    """The second run makes the edit, by way of a program, so that it comes at a known moment."""
    project.model("""
        scale = float((HERE / "scale.txt").read_text())
        if x == 2 and not (HERE / "edited").exists():
            subprocess.run("touch edited; echo 100 > scale.txt", shell=True, cwd=HERE)
        return scale * x
    """)
    (project.folder / "scale.txt").write_text("1")
    spec = project.spec(kind, depends_on=["scale.txt"] * (kind == "command"))
    result = mmu("run-simulator", spec, "--jobs", 1)
    assert (result.code, "scale.txt changed while" in result.err) == (3, True)
    (project.folder / "scale.txt").write_text("1")
    assert simulated(spec) == [1, 2, 3, 4]
    assert project.calls().count(1) == 1


def test_a_run_during_which_an_edit_was_undone_is_made_again(project, simulated):
    project.model("""
        if not (HERE / "edited").exists():
            (HERE / "edited").touch()
            for scale in "91":
                (HERE / "scale.txt").write_text(scale)
            return 9
        return 1
    """)
    (project.folder / "scale.txt").write_text("1")
    assert simulated(project.spec("command", [1], depends_on=["scale.txt"])) == [1]


@pytest.mark.parametrize("name", ["function", "program", "built-in"])
def test_runs_that_release_1_saved_stay_valid(mmu, name):
    shutil.copytree(Path(__file__).with_name("saved_by_1.0"), ".", dirs_exist_ok=True)
    Path("wrap.sh").chmod(0o755)
    spec, folder = f"{name}.yaml", ["--run-dir", name]
    assert "up to date" in mmu("run-simulator", spec, *folder).ok().err
    grown = mmu("run-simulator", spec, *folder, "--set=simulator.design.sobol=5").ok()
    assert "4 of the 5 runs were saved earlier" in grown.err
    Path("scale.txt").write_text("3")
    Path("bin/solver.x").write_text(Path("bin/solver.x").read_text().replace("2", "3"))
    shown = mmu("run-simulator", spec, *folder, "--dry-run").ok().out
    assert shown.startswith("0 of" if name == "built-in" else "4 of the 4")


@pytest.mark.filterwarnings("ignore::mmu_cli.errors.ResultWarning")
def test_a_function_object_is_run_again_when_it_or_its_data_change(project):
    """As in a notebook, where a cell that is run again makes a new function."""
    spec = load_spec(project.spec(xs=[1])).document.data
    for factor, data, expected in [(1, 1, 1), (1, 1, 1), (2, 1, 2), (2, 3, 6)]:
        (project.folder / "scale.txt").write_text(str(data))
        cell = {}
        noted = "print(x, file=open('calls.txt', 'a'))"
        exec(f"def f(x, k): {noted}; return {factor} * int(open('scale.txt').read())", cell)
        study = Study(spec | {"simulator": spec["simulator"] | {"python": cell["f"]}})
        study.run_simulator()
        assert study.table("simulations")["y"].tolist() == [expected]
    assert len(project.calls()) == 3
