"""Evidence that assumes no family: real measurements left out where the user extrapolates."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Flags
from mmu_cli.execution.workers import Lost, in_parallel
from mmu_cli.methods.calibrators import Given
from mmu_cli.problem.data import Observations, Sites
from mmu_cli.problem.space import Space, Variable
from mmu_cli.scoring.families import EdgeScore, EdgeTest
from mmu_cli.scoring.metrics import COVERAGE, CRPS, SCORED
from mmu_cli.scoring.scorecard import score
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.calibrators import FAILURES, calibrate_and_predict
from mmu_cli.workflow.realities.plausible import wanted_sites

LEAST_REACH = 0.05  # of the measured span: a shorter step past the edge is no extrapolation
MOST_LEFT_OUT = 0.4  # of the distinct values measured, so that enough are left to calibrate to


def edge_test(spec: Spec, methods: Sequence[tuple[AnyMethod, Given]], jobs: int) -> EdgeTest | None:
    """Each method's predictions of the outermost measurements, from the others alone.

    None if nothing that is predicted lies past the measurements, or too few could be left.
    """
    seen, wanted = methods[0][1].observations, wanted_sites(spec, methods[0][1])
    if (edge := outermost(spec.space, seen, wanted)) is None:
        return None
    axis, upwards, start, outer = edge

    def predicted(position: int) -> EdgeScore | Lost:
        method, given = methods[position]
        rest = replace(given, observations=seen.take(~outer), test=seen.sites.take(outer))
        try:
            prediction = calibrate_and_predict(spec, method, rest, ("edge", 0))[1]
        except FAILURES as error:
            return Lost(str(error))
        values = seen.value[None, outer]
        card = score(spec.space, rest.test, prediction, (values * np.nan, values))
        at = SCORED.index("measurement")
        held = np.nansum(card.predictions[at, :, COVERAGE] * card.count[at])
        crps = tuple(card.predictions[at, :, CRPS].tolist())
        return EdgeScore(method.name, round(held), int(card.count[at].sum()), crps)

    found = dict(in_parallel(predicted, range(len(methods)), jobs))
    scores = (each for _, each in sorted(found.items()) if not isinstance(each, Lost))
    return EdgeTest(axis, upwards, start, tuple(each for each in scores if each.count))


def outermost(
    space: Space, seen: Observations, wanted: Sites
) -> tuple[Variable, bool, float, Flags] | None:
    """The edge that the wanted sites go furthest past, and the measurements to leave out there.

    It gives the axis, whether the edge is its top, the first value left out, and the rows. They
    cover as long a stretch as is predicted past the edge, if they can.
    """
    axes = [
        (each, seen.x[:, at], wanted.x[:, at])
        for at, each in enumerate(space.inputs)
        if not each.levels
    ]
    for axis in {each.axis: None for each in space.outputs if each.index}:
        own = [at for at, each in enumerate(space.outputs) if each.index == axis.name]
        measured, asked = (
            np.where(np.isin(it.output, own), it.index, np.nan) for it in (seen, wanted)
        )
        axes.append((axis, measured, asked))
    best, longest = None, LEAST_REACH
    for axis, measured, asked in axes:
        for sign in 1, -1:
            values = np.unique(sign * measured[~np.isnan(measured)])
            if not (most := math.floor(MOST_LEFT_OUT * len(values))):
                continue
            past = np.nanmax(sign * asked, initial=-np.inf) - values[-1]
            start = values[-int(np.clip((values > values[-1] - past).sum(), 1, most))]
            outer = sign * measured >= start
            if past / np.ptp(values) > longest and set(seen.output[~outer]) == set(seen.output):
                best, longest = (axis, sign > 0, float(sign * start), outer), past / np.ptp(values)
    return best
