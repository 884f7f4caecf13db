"""The file format has its own names, which the code's can leave behind."""

import ast
import inspect
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Annotated, get_args, get_type_hints

import h5py
import numpy as np
import pytest

import mmu_cli
from mmu_cli.arrays import Floats
from mmu_cli.methods.calibrators import CALIBRATORS
from mmu_cli.methods.emulator import Emulator
from mmu_cli.problem.data import Round, Runs
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.problem.options import Options
from mmu_cli.problem.results import Posterior, Sensitivity
from mmu_cli.sampling.checkpoint import Checkpoint
from mmu_cli.scoring.answers import Answers
from mmu_cli.scoring.assessment import Assessment, CrossValidation
from mmu_cli.scoring.trials import TrialResults
from mmu_cli.store import hdf5
from mmu_cli.store.fingerprint import fingerprint
from mmu_cli.store.format import RECORDS, SECTIONS, Layout
from mmu_cli.workflow.calibrators import OwnPosterior
from mmu_cli.workflow.predictions import Predictions


@dataclass(frozen=True)
class Label:
    text: str


@dataclass(frozen=True)
class Before:
    values: Annotated[Floats, "row"]
    labels: tuple[Label, ...]


@dataclass(frozen=True)
class Caption:
    words: str


@dataclass(frozen=True)
class After:
    heights: Annotated[Floats, "row"]
    captions: tuple[Caption, ...]
    scale: float = 1.0


@pytest.fixture(autouse=True)
def layouts(monkeypatch):
    monkeypatch.setitem(RECORDS, "Label", Layout("label", "text"))
    monkeypatch.setitem(RECORDS, "Before", Layout("thing", "values labels"))
    monkeypatch.setitem(RECORDS, "Caption", Layout("label", "words=text"))
    monkeypatch.setitem(RECORDS, "After", Layout("thing", "heights=values captions=labels"))


BEFORE, AFTER = Before(np.arange(2.0), (Label("a"),)), After(np.arange(2.0), (Caption("a"),))


def test_renamed_classes_and_fields_keep_their_stored_names_and_hashes(tmp_path):
    hdf5.write(tmp_path / "after.h5", AFTER, {})
    with h5py.File(tmp_path / "after.h5") as file:
        assert (file.attrs["record_type"], file.attrs["labels"]) == ("thing", '[{"text": "a"}]')
        assert "values" in file
    assert fingerprint(AFTER) == fingerprint(BEFORE)


def test_an_old_file_is_read_with_an_added_field_at_its_default(tmp_path):
    hdf5.write(tmp_path / "before.h5", BEFORE, {})
    read = hdf5.read(tmp_path / "before.h5", Caption | After)
    assert (read.heights.tolist(), read.captions, read.scale) == ([0, 1], AFTER.captions, 1.0)


def test_a_record_of_an_unknown_kind_is_not_read_as_another(tmp_path):
    hdf5.write(tmp_path / "label.h5", Label("a"), {})
    with pytest.raises(hdf5.Damaged):
        hdf5.read(tmp_path / "label.h5", Before | After)


def test_an_added_spec_key_counts_only_off_its_default(monkeypatch):
    class Section(Options):
        old: int = 1
        new: float = 0

    monkeypatch.setitem(SECTIONS, "Section", "old")
    assert fingerprint(Section()) == fingerprint(Section(new=0)) == fingerprint({"old": 1})
    assert fingerprint(Section(new=2)) == fingerprint({"old": 1, "new": 2.0})


def stored_records():
    """Every class of the package that an artifact can hold."""
    posteriors = [each(None).posterior_type for each in CALIBRATORS.values()]
    waiting = [Evidence, Truth, Runs, Round, Emulator, Checkpoint, Predictions, Answers, Posterior]
    waiting += [OwnPosterior, Assessment, CrossValidation, Sensitivity, TrialResults, *posteriors]
    found = set()
    while waiting:
        kind = waiting.pop()
        waiting += get_args(kind)
        if inspect.isabstract(kind):
            # The simulator itself is a surface too, but is never stored.
            waiting += [each for each in kind.__subclasses__() if not each.is_exact]
        elif is_dataclass(kind) and kind.__module__.startswith("mmu_cli") and kind not in found:
            found.add(kind)
            waiting += [get_type_hints(kind)[each.name] for each in fields(kind)]
    return found


def test_everything_that_is_stored_is_named_in_the_format():
    unnamed = []
    for kind in stored_records():
        layout = RECORDS.get(kind.__name__, Layout(""))
        named = {word.partition("=")[0] for word in f"{layout.original} {layout.added}".split()}
        unnamed += [f"{kind.__name__}.{it.name}" for it in fields(kind) if it.name not in named]
    assert sorted(unnamed) == [], "add these to RECORDS in store/format.py"


def declared_fields():
    """For each class of the package, by name, the fields that it or its bases declare."""
    own, bases = {}, {}
    for path in Path(mmu_cli.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                names = {each.target.id for each in node.body if isinstance(each, ast.AnnAssign)}
                own.setdefault(node.name, set()).update(names)
                bases.setdefault(node.name, set()).update(map(ast.unparse, node.bases))

    def inherited(name):
        return own.get(name, set()).union(*map(inherited, bases.get(name, set()) - {name}))

    return {name: inherited(name) for name in own}


def test_a_class_or_field_cannot_be_renamed_without_its_row(monkeypatch):
    monkeypatch.undo()
    declared = declared_fields()
    rows = SECTIONS | {name: f"{each.original} {each.added}" for name, each in RECORDS.items()}
    lost = [
        f"{name}.{word}"
        for name, words in rows.items()
        for word in words.split()
        if word.partition("=")[0] not in declared.get(name, ())
    ]
    assert lost == []
