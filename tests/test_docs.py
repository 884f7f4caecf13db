"""The manual is true: its commands run, its links lead somewhere, its reference is current."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from mmu_cli.cli.commands import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def script(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)
    return "".join(blocks)


@pytest.mark.manual
@pytest.mark.parametrize(
    "page", [page for page in PAGES if script(page)], ids=lambda page: page.name
)
def test_a_pages_commands_run(page, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-euxc", script(page)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert not re.search(r"^(mmu: |Traceback)", done.stderr, re.M), "a command in a pipe failed"


@pytest.mark.filterwarnings("ignore::mmu_cli.ResultWarning")
def test_the_python_tutorial_runs(mmu, capsys):
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    cells = {"__name__": "__main__"}
    exec("".join(re.findall(r"^```python\n(.*?)^```", page, re.S | re.M)), cells)
    assert cells["posterior"]["stiffness"].median() == pytest.approx(2, rel=0.15)
    assert "experiments.h5 is stale" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_to_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text("utf-8")):
        text = (page.parent / (file or page.name)).read_text("utf-8").lower()
        headings = re.findall(r"^#+ (.*)", text, re.M)
        assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_spec_reference_is_in_step_with_the_schema():
    reference = runpy.run_path(str(ROOT / "docs" / "spec_reference.py"))
    assert reference["PAGE"].read_text("utf-8") == reference["page"](), "run `make reference`"


@pytest.mark.parametrize("command", [each.__name__.replace("_", "-") for each in COMMANDS])
def test_a_command_has_an_example_and_its_options_are_in_the_manual(mmu, command):
    shown = mmu(command, "--help").ok().out
    manual = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    options = re.findall(r"^  (--[a-z-]+)", shown, re.M)
    assert f"Example: mmu {command}" in shown
    assert [word for word in [f"`{command}", *options] if word not in manual] == []
