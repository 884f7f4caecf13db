"""The calibrator protocol, and the three calibrators that are built in.

A user's own method is a fourth kind, in `workflow/own_method.py`. This module is quick to import:
the compiled algorithms are loaded only when there is something to compute.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.errors import BadInput
from mmu_cli.grouping import in_chunks
from mmu_cli.methods.prior_options import check_priors
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Observations, Runs, Sites
from mmu_cli.problem.results import Posterior, Prediction
from mmu_cli.problem.space import Space

if TYPE_CHECKING:
    from mmu_cli.methods.emulator import Emulator
    from mmu_cli.methods.options import Method
    from mmu_cli.methods.task import Task
    from mmu_cli.surface import Surface, Training

MOST_JOINT_RUNS = 3000  # in the largest factor of a design: each step of a chain factors them
MOST_WEIGHTS = 100_000_000  # that the filter holds: one for each sample and measurement
DRAWS_IN_A_CHUNK = 1_000_000  # of one quantity, that `marginals` holds at a time

Marginals = Iterator[tuple[slice, Prediction]]  # some rows of the sites in turn, and draws there
Objection = tuple[str, tuple[str, ...]]  # what is wrong, and the method's keys that lead to it


@dataclass(frozen=True)
class Given:
    """All that a calibrator may know. It pays for the runs or the emulator only if it asks."""

    space: Space
    observations: Observations
    test: Sites
    runs: Callable[[], Runs]
    emulator: Callable[[], Emulator]


class Calibrator(Protocol):
    """One method's way from measurements to a posterior, and to predictions given it."""

    name: ClassVar[str]
    uses_bounds: ClassVar[bool]
    """Whether the outputs' `min` and `max` bear on its results."""
    predicts_anywhere: ClassVar[bool]
    """If not, it predicts the test sites as it calibrates, and any others cost a calibration."""

    @property
    def has_emulator(self) -> bool:
        """Whether an emulator must be fitted for it."""

    @property
    def calls_simulator(self) -> bool:
        """Whether it runs the simulator itself, through `Runtime.simulate`."""

    @property
    def settings(self) -> dict[str, object]:
        """What its results depend on, by the label that `mmu status` shows."""

    @property
    def defaults(self) -> dict[str, object]:
        """Those settings as they are when the spec overrides none."""

    @property
    def posterior_type(self) -> type[Posterior]:
        """The record that `calibrate` returns and `predict` takes."""

    def calibrate(self, given: Given, rng: np.random.Generator, runtime: Runtime) -> Posterior:
        """Draws of the parameters, and of whatever else is unknown."""

    def checked(self, given: Given, posterior: Any, runtime: Runtime) -> Posterior:
        """The posterior with whatever checks of itself the calibrator can make cheaply.

        It warns of what they find. A study's calibration is checked, and a trial's is not.
        """

    def predict(
        self, given: Given, posterior: Any, sites: Sites, rng: np.random.Generator, runtime: Runtime
    ) -> Prediction:
        """Draws at the sites, given a posterior that `calibrate` returned."""

    def marginals(
        self, given: Given, posterior: Any, sites: Sites, rng: np.random.Generator, runtime: Runtime
    ) -> Marginals:
        """The same for summaries, a chunk at a time. These draws need not be joint across sites."""


class Algorithm(NamedTuple):
    """The two functions that do a built-in calibrator's work. `methods/steps.py` calls them."""

    calibrate: Callable[[Task, np.random.Generator, Runtime], Posterior]
    predict: Callable[[Task, Any, Sites, np.random.Generator, Runtime], Prediction]


@dataclass(frozen=True)
class BuiltIn(ABC):
    """What our calibrators share: each works over an emulator, and is set by a `Method`."""

    method: Method

    name: ClassVar[str]
    uses_bounds: ClassVar[bool] = False
    predicts_anywhere: ClassVar[bool] = True
    emulator_kind: ClassVar[str | None] = None  # the only one that it works over
    as_published: ClassVar[bool] = False  # if so, its emulator has no log scales and no noise model
    counts_repeats: ClassVar[bool] = False  # whether an exact repeat of a run is one more run
    discrepancy_kind: ClassVar[str] = "gp"
    ignored_keys: ClassVar[tuple[str, ...]] = ("name", "filter")
    emulator_keys: ClassVar[tuple[str, ...]] = ("emulator", "calibrator")  # that the fit reads

    @property
    @abstractmethod
    def algorithm(self) -> Algorithm: ...

    @property
    @abstractmethod
    def posterior_type(self) -> type[Posterior]: ...

    @property
    def has_emulator(self) -> bool:
        return True

    @property
    def calls_simulator(self) -> bool:
        return False

    @property
    def settings(self) -> dict[str, object]:
        return {key: value for key, value in self.method if key not in self.ignored_keys}

    @property
    def defaults(self) -> dict[str, object]:
        return dict(self.method.bare_preset())

    def check_settings(self) -> None:
        """Raise a ValueError if the method's parts do not work together."""
        if self.emulator_kind not in (None, self.method.emulator.kind):
            raise ValueError(
                f"the {self.name} calibrator needs a {self.emulator_kind} emulator; "
                "use calibrator: modular"
            )
        check_priors(self.method.priors, self.name)
        if self.method.discrepancy.kind not in ("none", self.discrepancy_kind):
            raise ValueError(
                f"the {self.name} calibrator takes discrepancy: {self.discrepancy_kind} or none"
            )

    def objection(self, space: Space, can_simulate: bool) -> Objection | None:
        """Why the method cannot work on this problem, if it cannot."""
        return None

    def check_design(self, points: Floats, levels: Ints) -> None:
        """Refuse points (run, column) that its emulator could not be fitted to."""
        self.method.emulator.check_design(points, levels)

    def check_measurements(self, space: Space, observations: Observations) -> None:  # noqa: B027
        """Refuse more measurements than it takes, as far as that can be told without the runs."""

    def fit_surface(
        self, training: Training, rng: np.random.Generator, runtime: Runtime
    ) -> Surface:
        """One surface of the emulator that it works over."""
        return self.method.emulator.fit(training, rng, runtime)

    def stand_in(self, given: Given, posterior: Any, sites: Sites, runtime: Runtime) -> Emulator:
        """What stands for the simulator in a reality that is drawn, mainly at these sites."""
        return given.emulator()

    def task(self, given: Given) -> Task:
        from mmu_cli.methods.task import Task

        return Task(self.method, given.space, given.emulator(), given.observations)

    def calibrate(self, given: Given, rng: np.random.Generator, runtime: Runtime) -> Posterior:
        from mmu_cli.methods import steps

        return steps.calibrate(self.task(given), rng, runtime)

    def checked(self, given: Given, posterior: Any, runtime: Runtime) -> Posterior:
        return posterior

    def predict(
        self, given: Given, posterior: Any, sites: Sites, rng: np.random.Generator, runtime: Runtime
    ) -> Prediction:
        from mmu_cli.methods import steps

        return steps.predict(self.task(given), posterior, sites, rng, runtime)

    def marginals(
        self, given: Given, posterior: Any, sites: Sites, rng: np.random.Generator, runtime: Runtime
    ) -> Marginals:
        for rows in in_chunks(len(sites), self.method.draws, DRAWS_IN_A_CHUNK):
            yield rows, self.predict(given, posterior, sites.take(rows), rng, runtime)


class Bayesian(BuiltIn):
    """Markov chain Monte Carlo on the likelihood of `methods/bayes/`."""

    most_settings: ClassVar[int] = 2000  # at which one output is measured, in one group

    def check_measurements(self, space: Space, observations: Observations) -> None:
        measured = np.unique(np.column_stack([observations.output, observations.x]), axis=0)
        kinds = measured[:, [0] if space.group is None else [0, 1 + space.group]]
        kinds, counts = np.unique(kinds, axis=0, return_counts=True)
        if counts.max(initial=0) > self.most_settings:
            raise BadInput(
                f"{space.outputs[int(kinds[counts.argmax(), 0])].name} is measured at "
                f"{counts.max():,} settings, and {self.method.name} takes {self.most_settings:,}. "
                "Average or thin those that are nearly the same."
            )

    @property
    def algorithm(self) -> Algorithm:
        from mmu_cli.methods.bayes.calibration import calibrate
        from mmu_cli.methods.bayes.prediction import predict

        return Algorithm(calibrate, predict)

    def checked(self, given: Given, posterior: Any, runtime: Runtime) -> Posterior:
        from mmu_cli.methods.bayes.checks import checked
        from mmu_cli.methods.log_scale import LogScale

        runtime.progress("checking the calibration", 0.0)
        scale = LogScale(self.task(given))
        return scale.checks(checked(scale.task, posterior))

    def marginals(
        self, given: Given, posterior: Any, sites: Sites, rng: np.random.Generator, runtime: Runtime
    ) -> Marginals:
        from mmu_cli.methods import steps

        return steps.marginals(self.task(given), posterior, sites, rng, runtime)

    @property
    def posterior_type(self) -> type[Posterior]:
        from mmu_cli.methods.bayes.record import BayesPosterior

        return BayesPosterior


class Modular(Bayesian):
    """The emulator is fitted to the runs alone, and held fixed while the rest is sampled."""

    name = "modular"
    uses_bounds = True
    most_settings = 20_000  # since it pools them


class Direct(Modular):
    """`emulator: none`: the same model, with the simulator itself in the emulator's place."""

    most_settings = Bayesian.most_settings
    marginals = BuiltIn.marginals  # each chunk calls the simulator

    @property
    def has_emulator(self) -> bool:
        return False

    @property
    def calls_simulator(self) -> bool:
        return True

    def objection(self, space: Space, can_simulate: bool) -> Objection | None:
        problem = "a table of runs cannot be called, so it needs an emulator"
        return super().objection(space, can_simulate) if can_simulate else (problem, ("emulator",))

    def calibrate(self, given: Given, rng: np.random.Generator, runtime: Runtime) -> Posterior:
        from mmu_cli.methods.direct.calibration import calibrate

        return calibrate(self.method, given, rng, runtime)

    def stand_in(self, given: Given, posterior: Any, sites: Sites, runtime: Runtime) -> Emulator:
        from mmu_cli.methods.direct.prediction import lasting_emulator

        return lasting_emulator(given, posterior, sites, runtime)

    def checked(self, given: Given, posterior: Any, runtime: Runtime) -> Posterior:
        from mmu_cli.methods.direct.prediction import as_emulator

        with as_emulator(given, posterior, given.observations, runtime) as (exact, simulator):
            found = super().checked(exact, posterior, runtime)
        note = f"its checks called the simulator {simulator.calls:,} times more"
        return replace(found, notes=(*found.notes, note))

    def predict(
        self, given: Given, posterior: Any, sites: Sites, rng: np.random.Generator, runtime: Runtime
    ) -> Prediction:
        from mmu_cli.methods.direct.prediction import affordable, as_emulator, simulate_draws

        thinned = affordable(posterior, self.method.draws, sites)
        with as_emulator(given, posterior, sites, runtime) as (exact, simulator):
            simulate_draws(simulator, self.task(exact), thinned, sites)
            return super().predict(exact, thinned, sites, rng, runtime)


class Joint(Bayesian):
    """The emulator's hyperparameters are sampled with the rest, as in GPM/SA."""

    name = "joint"
    emulator_kind = "gp"
    emulator_keys = ("emulator", "calibrator", "preset", "variant", "priors")
    as_published = True
    counts_repeats = True

    def check_design(self, points: Floats, levels: Ints) -> None:
        from mmu_cli.gp.crossing import find_crossing

        if len(points) > MOST_JOINT_RUNS < (scattered := find_crossing(points).sizes.max()):
            raise BadInput(
                f"method {self.method.name}: the joint calibrator takes {MOST_JOINT_RUNS:,} "
                f"scattered runs, and there are {scattered:,}. Use the preset gp, or a crossed "
                "design."
            )

    def fit_surface(
        self, training: Training, rng: np.random.Generator, runtime: Runtime
    ) -> Surface:
        from mmu_cli.methods.bayes.joint_fit import fit_stationary

        return fit_stationary(training, self.method)


class Filter(BuiltIn):
    """Stripling's weighting of draws from the prior."""

    name = "filter"
    uses_bounds = True
    emulator_kind = "bmars"
    as_published = True
    discrepancy_kind = "bmars"
    ignored_keys = ("name",)

    @property
    def algorithm(self) -> Algorithm:
        from mmu_cli.methods.filter.calibration import calibrate
        from mmu_cli.methods.filter.prediction import predict

        return Algorithm(calibrate, predict)

    @property
    def posterior_type(self) -> type[Posterior]:
        from mmu_cli.methods.filter.record import FilterPosterior

        return FilterPosterior

    @property
    def calls_simulator(self) -> bool:
        return self.method.filter.through == "simulator"

    def check_measurements(self, space: Space, observations: Observations) -> None:
        if (samples := self.method.filter.samples) * len(observations) > MOST_WEIGHTS:
            raise BadInput(
                f"{self.method.name}: {samples:,} samples for {len(observations):,} measurements "
                f"are past the limit of {MOST_WEIGHTS:,} weights; lower filter.samples"
            )

    def objection(self, space: Space, can_simulate: bool) -> Objection | None:
        if linked := [each.name for each in space.parameters if each.link != "identical"]:
            return f"the filter cannot link {linked[0]!r} between groups; use preset: bmars", ()
        if self.method.discrepancy.basis:
            problem = "a BMARS discrepancy takes a curve's index as an input, and no basis"
            return problem, ("discrepancy", "basis")
        if self.calls_simulator and not can_simulate:
            problem = "a table of runs cannot be run again; use `through: emulator`"
            return problem, ("filter", "through")
        return None


CALIBRATORS: dict[str, type[BuiltIn]] = {
    "modular": Modular,
    "joint": Joint,
    "filter": Filter,
}


def built_in(method: Method) -> BuiltIn:
    """The calibrator that a method names."""
    kind = CALIBRATORS[method.calibrator]
    return Direct(method) if kind is Modular and not method.emulator.is_fitted else kind(method)
