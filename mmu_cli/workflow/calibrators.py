"""Any method of a spec as a `Calibrator`: one of ours, or the user's own code."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mmu_cli.designs.coverage import require_coverage
from mmu_cli.errors import ModelFailed
from mmu_cli.methods.calibrators import Calibrator, Given, Marginals, built_in
from mmu_cli.methods.options import Method
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import Posterior, Prediction
from mmu_cli.problem.streams import stream
from mmu_cli.spec.method_entries import AnyMethod, presets_among
from mmu_cli.spec.models import OwnMethod
from mmu_cli.spec.study import Spec

FAILURES = (ModelFailed, np.linalg.LinAlgError, ArithmeticError)  # that some data bring on


@dataclass(frozen=True)
class OwnPosterior(Posterior):
    """With the prediction at the test sites that the same call of the user's method gave."""

    prediction: Prediction | None = None


@dataclass(frozen=True)
class OwnCalibrator:
    """A user's function or program, which is given the tables and returns all its draws at once."""

    spec: Spec
    method: OwnMethod

    name: ClassVar[str] = "own"
    uses_bounds: ClassVar[bool] = True
    predicts_anywhere: ClassVar[bool] = False
    has_emulator = False
    calls_simulator = False
    posterior_type = OwnPosterior

    @property
    def settings(self) -> dict[str, object]:
        """What its results depend on: the version of the user's code, with its options."""
        return {"method": self.spec.version_of(self.method).sources}

    @property
    def defaults(self) -> dict[str, object]:
        """None, since a user's method has no preset."""
        return {}

    def calibrate(self, given: Given, rng: np.random.Generator, runtime: Runtime) -> OwnPosterior:
        """Call the method, and keep its prediction at the test sites with its posterior."""
        posterior, prediction = self._call(given, given.test, rng, runtime)
        return OwnPosterior(**vars(posterior), prediction=prediction)

    def checked(self, given: Given, posterior: OwnPosterior, runtime: Runtime) -> OwnPosterior:
        """The posterior as it is: a user's method cannot be asked to check itself."""
        return posterior

    def predict(
        self,
        given: Given,
        posterior: OwnPosterior,
        sites: Sites,
        rng: np.random.Generator,
        runtime: Runtime,
    ) -> Prediction:
        """Its draws at the sites. Any but the test sites cost another call of the method."""
        if sites is given.test and posterior.prediction:
            return posterior.prediction
        return self._call(given, sites, stream(self.spec.seed, "calibrate"), runtime)[1]

    def marginals(
        self,
        given: Given,
        posterior: OwnPosterior,
        sites: Sites,
        rng: np.random.Generator,
        runtime: Runtime,
    ) -> Marginals:
        """The draws of `predict`, as one chunk."""
        yield slice(len(sites)), self.predict(given, posterior, sites, rng, runtime)

    def _call(
        self, given: Given, sites: Sites, rng: np.random.Generator, runtime: Runtime
    ) -> tuple[Posterior, Prediction]:
        from mmu_cli.workflow.own_method import run_own_method

        require_coverage(given.space, given.runs())
        runtime.progress("running", 0.0)
        return run_own_method(self.spec, self.method, given.runs(), given.observations, sites, rng)


@dataclass(frozen=True)
class Case:
    """One method under one combination of a sweep, as trials try it.

    Each key is a hash of all that the work depends on, but for the trial's number. So cases with
    one key share that work, and work done for an earlier spec is found again. With no `reality`,
    `source` is the case whose measurements and emulator realities are drawn from.
    """

    spec: Spec
    method: AnyMethod
    experiments_key: str
    runs_key: str
    emulator_key: str
    key: str
    source: Case | None = None


def calibrator_of(spec: Spec, method: AnyMethod) -> Calibrator:
    """The calibrator of one of the spec's methods."""
    return built_in(method) if isinstance(method, Method) else OwnCalibrator(spec, method)


def with_emulators(methods: Iterable[AnyMethod]) -> list[Method]:
    """The methods for which an emulator is fitted."""
    return [method for method in presets_among(methods) if built_in(method).has_emulator]


def emulated_method(method: AnyMethod) -> Method | None:
    """The method if an emulator is fitted for it, and else None."""
    return next(iter(with_emulators([method])), None)


def calibrate_and_predict(
    spec: Spec, method: AnyMethod, given: Given, purpose: tuple[str, int]
) -> tuple[Posterior, Prediction]:
    """A trial's or a fold's work: the posterior, and its prediction at `given.test`.

    `purpose` names its random stream. Some data make it raise one of `FAILURES`.
    """
    from mmu_cli.workflow.simulation import runtime_with_simulator

    calibrator, rng = calibrator_of(spec, method), stream(spec.seed, "calibrate", *purpose)
    runtime = runtime_with_simulator(spec)
    posterior = calibrator.calibrate(given, rng, runtime)
    return posterior, calibrator.predict(given, posterior, given.test, rng, runtime)
