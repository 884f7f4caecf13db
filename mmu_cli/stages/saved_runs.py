"""Where the run directory keeps each simulator's finished runs."""

from pathlib import Path

from mmu_cli.execution.journal import saved
from mmu_cli.spec.simulator import Simulator
from mmu_cli.stages.sources import of_model
from mmu_cli.stages.study import Study
from mmu_cli.store.fingerprint import fingerprint


def journal_folder(study: Study, simulator: Simulator) -> Path:
    """Each version of a model has its own, so an edit loses no run, and undoing it finds them."""
    return study.folder / "simulator" / fingerprint(of_model(study.spec, simulator))[:12]


def progress_note(study: Study) -> str:
    """How far the runs have got, for `status`."""
    folders = {journal_folder(study, each) for each in study.spec.simulator.parts.values()}
    found = [saved(folder) for folder in folders]
    finished = sum(len(answers) for answers, _ in found)
    failed = sum(len(failures - answers.keys()) for answers, failures in found)
    return f"{finished:,} runs are saved and {failed:,} failed" if finished or failed else ""
