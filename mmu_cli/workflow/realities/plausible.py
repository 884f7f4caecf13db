"""The families of model error that the real measurements allow, and a reality for each trial."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtrc, ndtr, stdtr

from mmu_cli.methods.calibrators import Given, built_in
from mmu_cli.methods.measurement_errors import absolute_sd
from mmu_cli.methods.options import Method
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Observations, Sites, concatenated
from mmu_cli.problem.experiments import Evidence
from mmu_cli.problem.streams import stream
from mmu_cli.problem.warnings import collected
from mmu_cli.scoring.families import FamilyFit, Overlay, Resemblance
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.questions.queries import queries_of
from mmu_cli.workflow.realities.conditioning import Conditioned, condition
from mmu_cli.workflow.realities.drawn import Blunders, DrawnReality, DrawnUniverse
from mmu_cli.workflow.realities.families import FAMILIES
from mmu_cli.workflow.realities.measurements import MeasuredOutput
from mmu_cli.workflow.realities.simulator import EmulatedSimulator, Parameters

LEAST_EVIDENCE = -5.0  # log Bayes factor against the best family: 150 to 1, Kass and Raftery's bar
LEAST_P_VALUE = 0.001  # of the real residuals, in the median of the realities checked
CHECKED = 5  # realities of each family
USUAL_SERVICE = 0.95  # the share of a question's settings that counts as wanted, without its tails
MOST_OVERLAYS = 6  # outputs


@dataclass(frozen=True)
class PlausibleRealities:
    """The families that are not ruled out, each conditioned on the measurements."""

    outputs: Sequence[MeasuredOutput]
    families: Sequence[Conditioned]
    blunders: Blunders
    resemblance: Resemblance

    def universe(self, evidence: Evidence, seed: int, trial: int) -> DrawnUniverse:
        """One trial's reality, to be measured as `evidence` was. The families take turns."""
        conditioned = self.families[trial % len(self.families)]
        reality = DrawnReality.of(self.outputs, conditioned, stream(seed, "drawn reality", trial))
        blunders, family = self.blunders, conditioned.family
        if family.has_more_blunders:
            blunders = replace(blunders, share=2 * blunders.share)
        factors = np.array([_scatter_factor(each, evidence.observations) for each in self.outputs])
        return DrawnUniverse(
            reality, FAMILIES.index(family), evidence, factors, blunders, seed, trial
        )


def plausible_realities(
    spec: Spec, method: Method, given: Given, runtime: Runtime
) -> PlausibleRealities:
    """Condition every family on the real measurements, and keep those that explain them.

    `method` is a Bayesian one. Its emulator stands in for the simulator, and its calibration says
    only where to start, which levels are likely, and which measurements are blunders.
    """
    seed, wanted = spec.seed, wanted_sites(spec, given)
    outputs, blunders = _measured_outputs(method, given, wanted, seed, runtime)
    has_coordinate = any(each.axes for each in outputs)
    tried = [
        family
        for family in FAMILIES
        if (has_coordinate or not family.needs_coordinate)
        and (blunders.share or not family.has_more_blunders)
    ]
    found, realities = [], []
    for position, family in enumerate(tried):
        runtime.progress("drawing realities like the measurements", position / len(tried))
        rng = stream(seed, "family", family.name)
        found.append(condition(outputs, family, rng))
        realities.append([DrawnReality.of(outputs, found[-1], rng) for _ in range(CHECKED)])
    p_values = np.array([np.median([*map(residual_p_value, each)]) for each in realities])
    evidence = np.array([each.evidence for each in found])
    resembles = p_values >= LEAST_P_VALUE
    evidence -= evidence[resembles].max() if resembles.any() else evidence.max()
    kept = resembles & (evidence >= LEAST_EVIDENCE)
    columns = (each.tolist() for each in (evidence, p_values, resembles, kept))
    fits = tuple(
        FamilyFit(FAMILIES.index(family), family.name, family.words, *figures)
        for family, *figures in zip(tried, *columns, strict=True)
    )
    overlays = tuple(_overlay(each, realities) for each in outputs[:MOST_OVERLAYS])
    families = [each for each, is_kept in zip(found, kept, strict=True) if is_kept]
    return PlausibleRealities(
        outputs, families, blunders, Resemblance(fits, overlays, len(blunders.size))
    )


def wanted_sites(spec: Spec, given: Given) -> Sites:
    """The test sites, and those of the questions at all but their rarest settings."""
    parts = [given.test]
    for query in queries_of(spec, given.observations, given.runs()):
        order = np.argsort(-query.weight, kind="stable")
        usual = order[: 1 + np.searchsorted(np.cumsum(query.weight[order]), USUAL_SERVICE)]
        parts.append(query.sites.take(np.isin(query.sites.experiment, usual)))
    return concatenated(parts)


def residual_p_value(reality: DrawnReality) -> float:
    """The p-value of the real measurements' residuals from a reality, by size and by pattern.

    If the reality's family is right, the residuals whitened by its noise are independent standard
    normals (Johnson, 2007). They are tested for their size, for a mean other than 0, and for
    autocorrelation along each coordinate. The least p-value is multiplied by their number.
    """
    p_values = []
    for each in reality.outputs:
        output, rows = each.measured, each.measured.rows
        root = np.linalg.cholesky(output.noise_covariance(each.candidate)[0])
        residuals = solve_triangular(root, rows.value - reality.at(rows), lower=True)
        p_values.append(chdtrc(len(rows), residuals @ residuals))
        if len(rows) > 1:
            t_statistic = (
                abs(residuals.mean()) / (residuals.std(ddof=1) or 1.0) * np.sqrt(len(rows))
            )
            p_values.append(2 * stdtr(len(rows) - 1, -t_statistic))
        for along in [np.arange(len(rows)), *output.coordinates(rows).T]:
            ordered = residuals[np.argsort(along, kind="stable")]
            autocorrelation = ordered[1:] @ ordered[:-1] / (ordered @ ordered or 1.0)
            p_values.append(ndtr(-autocorrelation * np.sqrt(len(rows))))
    return min(len(p_values) * min(p_values), 1.0)


def _measured_outputs(
    method: Method, given: Given, wanted: Sites, seed: int, runtime: Runtime
) -> tuple[list[MeasuredOutput], Blunders]:
    """Each output's measurements without the blunders, and the blunders."""
    calibrator, seen = built_in(method), given.observations
    with collected():  # its doubts are the study's to report
        posterior = calibrator.calibrate(given, stream(seed, "calibrate"), runtime)
        checked = calibrator.checked(given, posterior, runtime).left_out
    assert checked, "a Bayesian calibrator checks itself"
    wrong = checked.blunders
    wrong &= np.isin(seen.output, seen.output[~wrong])
    share = wrong.sum() / max(np.isin(seen.output, seen.output[wrong]).sum(), 1)
    blunders = Blunders(seen.output[wrong], np.abs(seen.value - checked.mean)[wrong], share)
    emulator = calibrator.stand_in(given, posterior, wanted, runtime)
    simulator = EmulatedSimulator(given.space, emulator)
    parameters = Parameters.of(given.space, posterior)
    outputs = [
        MeasuredOutput(
            simulator,
            parameters,
            at,
            seen.take(~wrong & (seen.output == at)),
            wanted.take(wanted.output == at),
        )
        for at in range(len(given.space.outputs))
    ]
    return outputs, blunders


def _scatter_factor(output: MeasuredOutput, swept: Observations) -> float:
    """Scatter changes as a sweep changes the stated sd. An sd where there was none replaces it."""
    before, after = (
        np.median(absolute_sd(each, each)[each.output == output.output])
        for each in (output.observations, swept)
    )
    if not after:
        return 1.0
    return float(after / before) if before else 0.0


def _overlay(output: MeasuredOutput, realities: Sequence[Sequence[DrawnReality]]) -> Overlay:
    """Along a curve's index or the only input; with several, the sites are put in rising order."""
    rows, domain, space = output.rows, output.domain, output.simulator.space
    values = np.array([[each.at(domain) for each in family] for family in realities])
    values -= output.best_fit(domain)
    axis, at = None, 1 + np.median(values, axis=(0, 1)).argsort().argsort().astype(np.float64)
    if output.axes and (space.outputs[output.output].index or len(space.inputs) == 1):
        axis, at = output.axes[-1], output.coordinates(domain)[:, -1]
    residuals = rows.value - output.best_fit(rows)
    return Overlay(output.output, axis, at[output.row_sites], residuals, at, values)
