"""The model protocol, and the kinds that a spec can name: built in, a function, and a program.

Reality and the simulator are both models, and nothing above this module asks which kind it has.
"""

import copy
import math
import secrets
import shlex
import shutil
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from mmu_cli.errors import BadInput, ModelFailed
from mmu_cli.execution.functions import Function, call_function, loaded, parameters_of
from mmu_cli.execution.programs import Killed, ProgramRun, scratch_folder
from mmu_cli.execution.results import BadResult, Curve, Result, checked, each_run, values_of
from mmu_cli.execution.runs import Failure, Row, Run, listing, numbered
from mmu_cli.execution.workers import Lost, Pool, can_work_here
from mmu_cli.problem.space import Output
from mmu_cli.spec.models import ModelOptions
from mmu_cli.spec.study import Spec
from mmu_cli.universes.registry import built_in

LARGEST_BLOCK = 1024  # runs that go to a worker, or to a vectorised function, at once
BLOCKS_A_WORKER = 4  # of unsaved runs, so that workers that run at different speeds end together

Ended = tuple[Run, Result | Failure]


class Model(Protocol):
    """Gives outputs at rows of values."""

    @property
    def title(self) -> str:
        """How a message names it."""

    @property
    def outputs(self) -> Sequence[Output]:
        """What each result holds."""

    def run(self, runs: Sequence[Run]) -> Generator[Ended]:
        """Each run with its result or its failure, in any order. A failure costs only its run."""


def evaluate(
    model: Model, rows: Sequence[Row], salt: object = None
) -> list[dict[str, float | Curve]]:
    """Each row's outputs: a number, or a curve's grid and values. Raises if any run fails.

    A row's values override the model's constants. Another `salt` gives a random model other seeds.
    """
    runs = numbered(rows, salt=salt)
    results, failures = collect(model, runs)
    if failures:
        raise ModelFailed(
            f"{len(failures):,} of {len(runs):,} runs of {model.title} failed:\n{listing(failures)}"
        )
    return [values_of(results[run.key], model.outputs) for run in runs]


def collect(
    model: Model, runs: Sequence[Run]
) -> tuple[dict[str, Result], list[tuple[Run, Failure]]]:
    """The results by their runs' keys, and the failures."""
    results, failures = {}, []
    for run, outcome in model.run(runs):
        if isinstance(outcome, Failure):
            failures.append((run, outcome))
        else:
            results[run.key] = outcome
    return results, failures


@dataclass(frozen=True)
class ModelSetup:
    """A spec's model before it is started: what it is given, and what it must give.

    `gives` names the outputs asked for, if not all.
    """

    spec: Spec
    options: ModelOptions
    gives: Sequence[str] | None = None

    @cached_property
    def outputs(self) -> tuple[Output, ...]:
        """In the order written, which a Dakota driver relies on."""
        return tuple(
            each.output(name)
            for name, each in self.spec.outputs.items()
            if self.gives is None or name in self.gives
        )

    @contextmanager
    def started(
        self, jobs: int = 1, folder: Path | None = None, keep_folders: bool = False
    ) -> Iterator[Model]:
        """The model, whose workers stay alive until the block ends.

        A caller that saves runs names its `folder`. It then gets each run as soon as that ends, and
        a program runs there. Otherwise runs go to the workers in blocks, which is quicker.
        """
        self.spec.version_of(self.options).discover_programs()
        with closing(self._kind(self, jobs, folder, keep_folders)) as model:
            yield model

    def preview(self, run: Run, folder: Path) -> list[str]:
        """What a dry run can show of how this run would be made."""
        return self._kind(self, 1, folder, True).preview(run)

    def row(self, values: Row) -> Row:
        """A run's values as the model gets them.

        Parameters come first, as Dakota drivers expect, and levels that are all numbers are
        numbers.
        """
        row = {name: values[name] for name in self._numeric_levels if name in values} | {**values}
        for name, levels in self._numeric_levels.items():
            if levels and name in row:
                row[name] = levels.get(row[name], row[name])
        return row

    def result(self, returned: object, run: Run) -> Result | Failure:
        """What the model returned for the run, checked against the outputs."""
        if isinstance(returned, Failure):
            return returned
        try:
            return checked(returned, self.outputs, {**self.options.constants, **run.values})
        except BadResult as fault:
            return Failure(f"it {fault}")

    @property
    def _kind(self) -> "type[_SpecModel]":
        return KINDS[self.options.kind]

    @cached_property
    def _numeric_levels(self) -> dict[str, dict[str, float]]:
        variables = self.spec.parameters | self.spec.inputs
        return {name: _as_numbers(each.levels or ()) for name, each in variables.items()}


class _Block(NamedTuple):
    """Runs that go to a worker together. `token` tells this try of them from any other."""

    runs: Sequence[Run]
    token: str


class _SpecModel(ABC):
    """What a spec's models share: the workers, and the tries. A kind says how a block is run."""

    def __init__(
        self, setup: ModelSetup, jobs: int, folder: Path | None, keep_folders: bool
    ) -> None:
        self.setup, self.options, self.home = setup, setup.options, setup.spec.folder.absolute()
        self.title, self.outputs = setup.options.title, setup.outputs
        self.folder, self.keep_folders = folder, keep_folders
        self.jobs = max(1, jobs // self.options.cores)
        self.cleanup = ExitStack()
        self._pool = Pool(self.call, self.jobs, self.options.timeout)
        self.cleanup.callback(self._pool.close)

    @abstractmethod
    def call(self, block: _Block) -> list[Result | Failure]:
        """The outcome of each of the block's runs. It is called in a worker."""

    def block_size(self, runs: int) -> int:
        """How many of so many runs go to a worker at once."""
        return 1

    def preview(self, run: Run) -> list[str]:
        """Lines that show how a run would be made, if there is anything to show."""
        return []

    def close(self) -> None:
        self.cleanup.close()

    def run(self, runs: Sequence[Run]) -> Generator[Ended]:
        """Runs that fail together with their block are then tried alone, at the cost of no try."""
        tries: Counter[int] = Counter()
        size = self.block_size(len(runs))
        while runs:
            token = secrets.token_hex(3)
            blocks = [_Block(runs[at : at + size], token) for at in range(0, len(runs), size)]
            runs, size = [], 1
            with closing(self.outcomes(blocks)) as ended:
                for run, outcome, is_its_own in ended:
                    tries[run.number] += is_its_own
                    if isinstance(outcome, Failure) and tries[run.number] <= self.options.retries:
                        runs.append(run)
                    else:
                        yield run, outcome

    def outcomes(self, blocks: list[_Block]) -> Generator[tuple[Run, Result | Failure, bool]]:
        """Each run, its outcome, and whether that was the run's own doing and not its block's."""
        here = can_work_here(self.jobs, self.options.timeout)
        ended = ((block, self.call(block)) for block in blocks) if here else self._pool.map(blocks)
        with closing(ended):
            for block, outcomes in ended:
                together = self.options.vectorised or isinstance(outcomes, Lost)
                if isinstance(outcomes, Lost):
                    outcomes = [self.lost(block, outcomes)] * len(block.runs)
                for run, outcome in zip(block.runs, outcomes, strict=True):
                    yield run, outcome, len(block.runs) == 1 or not together

    def lost(self, block: _Block, lost: Lost) -> Failure:
        """The failure of a block's runs when its worker crashed or was killed."""
        return Failure(lost.reason, interrupted=lost.interrupted)


class FunctionModel(_SpecModel):
    """A user's Python function, which gets a run's values and the constants by keyword."""

    _optional: tuple[bool, bool] | None = None

    def block_size(self, runs: int) -> int:
        """One, if each run is saved or timed. Larger blocks are quicker."""
        if self.options.vectorised:
            return LARGEST_BLOCK
        if self.folder or self.options.timeout:
            return 1
        blocks = 1 if self.jobs == 1 else self.jobs * BLOCKS_A_WORKER
        return min(LARGEST_BLOCK, math.ceil(runs / blocks) or 1)

    def call(self, block: _Block) -> list[Result | Failure]:
        """Call the function for each of the block's runs or, if vectorised, once for all."""
        with loaded(self.setup.spec, self.options) as function:
            if self.options.vectorised:
                return self._call_on_arrays(function, block.runs)
            return [self._call_once(function, run) for run in block.runs]

    def arguments(self, function: Function, values: Row, seed: object) -> Mapping[str, Any]:
        """The keyword arguments of one call. Lists and mappings are copies, which it may change."""
        takes_group, takes_seed = self._optional_arguments(function)
        arguments = {"seed": seed} if takes_seed else {}
        for name, value in {**self.options.constants, **values}.items():
            if takes_group or name != self.setup.spec.groups:
                arguments[name] = copy.deepcopy(value) if isinstance(value, list | dict) else value
        return arguments

    def _optional_arguments(self, function: Function) -> tuple[bool, bool]:
        """Whether it takes the group, and a seed. A seed that it fixes by a default is left so."""
        if self._optional is None:
            named, takes_any = parameters_of(function)
            seed = named.get("seed")
            is_free = seed and (self.options.is_random or seed.default in (seed.empty, None))
            self._optional = takes_any or self.setup.spec.groups in named, bool(is_free)
        return self._optional

    def _call_once(self, function: Function, run: Run) -> Result | Failure:
        seed = run.seed
        arguments = self.arguments(function, self.setup.row(run.values), seed)
        return self.setup.result(call_function(function, arguments, self.home, seed), run)

    def _call_on_arrays(self, function: Function, runs: Sequence[Run]) -> list[Result | Failure]:
        rows, seeds = [self.setup.row(run.values) for run in runs], [run.seed for run in runs]
        values = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        arguments = self.arguments(function, values, np.array(seeds))
        returned = call_function(function, arguments, self.home, seeds[0])
        if isinstance(returned, Failure):
            return [returned] * len(runs)
        try:
            return list(map(self.setup.result, each_run(returned, self.outputs, len(runs)), runs))
        except BadResult as fault:
            return [Failure(f"it {fault}")] * len(runs)


class BuiltInModel(FunctionModel):
    """A model that comes with `mmu`. It needs no worker, and fails only on a bad spec."""

    def run(self, runs: Sequence[Run]) -> Generator[Ended]:
        """Each run with its result, made in this process. Raises `BadInput` if one fails."""
        function = built_in(str(self.options.model))
        for run in runs:
            try:
                returned = function(**self.arguments(function, self.setup.row(run.values), None))
                result = checked(returned, self.outputs, {**self.options.constants, **run.values})
            except (ValueError, TypeError, ArithmeticError) as error:
                place = f"{self.setup.spec.source}: the model {self.options.model}, at {run}"
                raise BadInput(f"{place}: {error}") from None
            yield run, result


class ProgramModel(_SpecModel):
    """A user's program. Each try has a new folder, which stays if it fails or is to be kept."""

    def run(self, runs: Sequence[Run]) -> Generator[Ended]:
        """Each run with its outcome. With no folder of the caller's, a scratch one is used."""
        self.folder = self.folder or self.cleanup.enter_context(scratch_folder())
        return super().run(runs)

    def call(self, block: _Block) -> list[Result | Failure]:
        """Run the program for the block's one run.

        The run is made again if one of its files was edited, and put back, while it ran.
        """
        version, folder = self.setup.spec.version_of(self.options), self._folder_of(block)
        version.check()
        outcome = self._execute(block.runs[0], folder)
        if rewritten := version.check():
            shutil.rmtree(folder)
            outcome = self._execute(block.runs[0], folder)
            version.expect_rewrites(rewritten & version.check())
        if isinstance(outcome, Failure):
            return [replace(outcome, folder=folder)]
        if not self.keep_folders:
            shutil.rmtree(folder, ignore_errors=True)
        return [outcome]

    def lost(self, block: _Block, lost: Lost) -> Failure:
        """The failure, with the folder in which the program was at work."""
        return replace(super().lost(block, lost), folder=self._folder_of(block))

    def preview(self, run: Run) -> list[str]:
        """The run's command line, and the text of each file that is written for it."""
        program = self._program(run, Path(self.folder or "").absolute() / "RUN")
        files = (f"\n--- {name}\n{text.rstrip()}" for name, text in program.files.items())
        return [f"\nIn a new folder RUN: {shlex.join(program.words)}", *files]

    def _folder_of(self, block: _Block) -> Path:
        return Path(self.folder or "").absolute() / f"run-{block.runs[0].number}-{block.token}"

    def _program(self, run: Run, folder: Path) -> ProgramRun:
        ordered = run._replace(values=self.setup.row(run.values))
        return ProgramRun(self.options, self.home, self.outputs, ordered, folder)

    def _execute(self, run: Run, folder: Path) -> Result | Failure:
        try:
            return self.setup.result(self._program(run, folder).execute(), run)
        except BadResult as fault:
            return Failure(f"it {fault}", interrupted=isinstance(fault, Killed))


KINDS: dict[str, type[_SpecModel]] = {
    "model": BuiltInModel,
    "python": FunctionModel,
    "command": ProgramModel,
}


def _as_numbers(levels: Sequence[str]) -> dict[str, float]:
    """Each level's number, if all are written just as numbers are: 7 and 0.5, but not 007."""
    try:
        numbers = {each: float(each) if "." in each else int(each) for each in levels}
    except ValueError:
        return {}
    return numbers if all(str(number) == level for level, number in numbers.items()) else {}
