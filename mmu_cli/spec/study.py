"""The whole spec."""

from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import Field, PrivateAttr, model_validator

from mmu_cli.execution.tracking import Tracker, Version
from mmu_cli.problem.options import Options
from mmu_cli.problem.space import Space
from mmu_cli.spec import consistency, questions
from mmu_cli.spec.cluster import Cluster
from mmu_cli.spec.document import Document
from mmu_cli.spec.experiments import Experiments
from mmu_cli.spec.method_entries import Methods
from mmu_cli.spec.models import Code, ModelOptions
from mmu_cli.spec.questions import MOST_QUESTIONS, Question
from mmu_cli.spec.simulator import Simulator
from mmu_cli.spec.trials import Trials
from mmu_cli.spec.variables import MOST_VARIABLES, InputOptions, Name, Outputs, ParameterOptions


class Spec(Options):
    """A study: a problem, its reality or measurements, its simulator, and the methods to try."""

    name: Name
    """Names the run directory. By default, the file's name. It changes no result."""
    source: Path
    """The spec that paths are relative to. Only a run directory's copy of a spec sets it."""
    seed: int = 0
    """Fixes every random number, so that a study repeats exactly."""
    inputs: dict[Name, InputOptions] = Field({}, max_length=MOST_VARIABLES)
    """What an experiment sets (x), by name."""
    parameters: dict[Name, ParameterOptions] = Field(min_length=1, max_length=MOST_VARIABLES)
    """What is calibrated (θ), by name."""
    outputs: Outputs
    """What is measured: a list of names, or a mapping from each name to its keys."""
    groups: str | None = None
    """The input whose levels name the groups of a linked calibration."""
    constraints: tuple[str, ...] = ()
    """Inequalities between parameters, such as `a + b < 1`."""
    reality: ModelOptions | None = None
    """The model that stands for the truth in a universe. Leave it out for real measurements."""
    experiments: Experiments
    """The measurements, their errors, and where to predict."""
    simulator: Simulator
    """The imperfect model that is calibrated, and where it is run."""
    methods: Methods = Field(["gp"], validate_default=True)
    """The methods to try: each a preset's name, or a mapping."""
    questions: dict[Name, Question] = Field({}, max_length=MOST_QUESTIONS)
    """What the study is to answer, by name. Changing them calibrates nothing again."""
    trials: Trials = Field(default_factory=Trials)
    """How `mmu trials` repeats the study."""
    cluster: Cluster = Field(default_factory=Cluster)
    """What `mmu submit` asks of Slurm."""

    _document: Document = PrivateAttr()
    _tracker: Tracker = PrivateAttr(default_factory=Tracker)

    @property
    def document(self) -> Document:
        """The spec as it was written, with any overrides."""
        return self._document

    @property
    def folder(self) -> Path:
        return self.source.parent

    def tracked_in(self, run_dir: Path) -> Self:
        """A copy for one command, which takes users' code as it is now, with the files that the
        run directory knows it to use."""
        copy = self.model_copy()
        copy._tracker = Tracker(run_dir)
        return copy

    def version_of(self, code: Code) -> Version:
        """The version of one of the spec's models or methods."""
        return self._tracker.version(code, self.folder)

    @property
    def round_sizes(self) -> list[int]:
        """The points in each round of an adaptive design; none if the design is not adaptive."""
        design, replicates = self.simulator.adaptive, self.simulator.replicates
        return design.round_sizes(self.space, replicates) if design else []

    @cached_property
    def space(self) -> Space:
        """Sorted by name, so that the order in which keys are written changes no result."""
        inputs = sorted(self.inputs)
        return Space(
            tuple(self.inputs[name].variable(name) for name in inputs),
            tuple(self.parameters[name].variable(name) for name in sorted(self.parameters)),
            tuple(self.outputs[name].output(name) for name in sorted(self.outputs)),
            None if self.groups is None else inputs.index(self.groups),
            tuple(sorted(self.constraints)),
        )

    @model_validator(mode="after")
    def _sections_fit(self) -> Self:
        consistency.check(self)
        questions.check(self)
        return self
