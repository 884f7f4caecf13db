"""Which files count as part of a model."""

import pytest

from mmu_cli.execution.tracking import tracked_files
from mmu_cli.spec.models import Model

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
    assert [name for name, _ in tracked_files(Model(**keys), tmp_path)] == expected


def test_an_edited_deck_is_a_change(project, simulated):
    command = "cp deck {results}"
    for text, expected in [("{x}", 1), ("{k}", 2)]:
        (project.folder / "deck").write_text(text)
        assert simulated(project.spec(None, [1], command=command, templates=["deck"])) == [expected]


def test_a_command_that_writes_a_file_that_it_names_is_told_of_it(mmu, project):
    project.model()
    command = ["python3", "-S", "model.py", "{params}", "{results}", "{spec_dir}/calls.txt"]
    assert "`untracked`" in mmu("run-simulator", project.spec(None, [1], command=command)).ok().err
