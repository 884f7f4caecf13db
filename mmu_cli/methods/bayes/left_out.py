"""Predict each setting's measurements from all the others, without running the chains again.

Given a posterior draw, the rows are jointly normal, so leaving some out is a matter of algebra. But
the draw itself has seen them. θ is therefore integrated out, with the emulator linearised about the
draw and a normal prior; and the draws are weighted to undo the rows' effect on the hyperparameters
(truncated importance sampling). `mmu cross-validate` gives the same thing exactly, and slowly.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from mmu_cli.arrays import Floats, Ints
from mmu_cli.grouping import distinct, rows_by_label
from mmu_cli.methods.bayes.assembly import BlockRows, OutputRows
from mmu_cli.methods.bayes.calibration import Calibration
from mmu_cli.methods.bayes.error_models import outlier_probability
from mmu_cli.methods.bayes.prediction import in_error_sds
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.methods.bayes.terms import ERROR, own_variances
from mmu_cli.problem.results import ErrorSizes, LeftOut
from mmu_cli.sampling import priors

DRAWS = 200  # of the posterior, unless their covariances would hold more than
MOST_NUMBERS = 10_000_000
FEWEST_DRAWS = 10
BLUNDER_DRAWS = 2000  # from which a blunder's probability is counted
PAST_A_BOUND = 3.0  # in error sds, as far as the others' errors might carry a prediction
STEP = 1e-3  # of θ for its derivative, in prior sds


def left_out(calibration: Calibration, posterior: BayesPosterior) -> LeftOut:
    """Leave out each setting of each output in turn, with its replicates or its whole curves."""
    blocks = [block for block in calibration.blocks if len(block.values)]
    numbers = sum(len(block.values) ** 2 for block in blocks)
    count = int(np.clip(MOST_NUMBERS // max(numbers, 1), FEWEST_DRAWS, DRAWS))
    values, blunders = calibration.draws_of(posterior, count)
    nudged, offset = _nudges(calibration, values)
    linear = [_Linearised.of(block, values, blunders, nudged, offset) for block in blocks]
    # The precision of θ given all the rows, in prior sds: (draw, entry, entry).
    of_theta = np.eye(len(nudged)) + sum(each.jacobian.mT @ each.by_theta for each in linear)
    gain = np.linalg.inv(of_theta)
    fitted = gain @ sum(each.by_theta.mT @ each.residual for each in linear)

    mean, sd = np.empty((2, len(calibration.task.observations)))
    for block, each in zip(blocks, linear, strict=True):
        pull = each.precision @ each.residual - each.by_theta @ fitted
        precision = each.precision - each.by_theta @ gain @ each.by_theta.mT
        for rows in _rows_by_setting(block):
            weight, predicted, covariance = _without(rows, precision, pull, each.data)
            for output, own, at in _by_output(block, rows):
                found = _expand(output, own, values, weight, predicted[at], covariance[at][:, at])
                mean[found[0]], sd[found[0]] = found[1:]
    return _with_blunders(calibration, posterior, mean, sd)


def _with_blunders(
    calibration: Calibration, posterior: BayesPosterior, mean: Floats, sd: Floats
) -> LeftOut:
    """A blunder is left out already, so it is predicted from all the rest, its own curve too."""
    values, shifts = calibration.draws_of(posterior, BLUNDER_DRAWS)
    found = LeftOut(mean, sd, outlier_probability(in_error_sds(calibration, values, shifts)))
    own = np.ma.masked_equal(shifts[:, found.blunders].toarray(), 0)
    mean[found.blunders] = calibration.task.observations.value[found.blunders] - own.mean(axis=0)
    sd[found.blunders] = own.std(axis=0)
    return found


def error_sizes(calibration: Calibration, posterior: BayesPosterior) -> ErrorSizes:
    """How large the posterior takes each output's errors to be. NaN where none was measured."""
    values, _ = calibration.draws_of(posterior, BLUNDER_DRAWS)
    task = calibration.task
    outputs = len(task.space.outputs)
    squares = np.zeros((2, len(values), outputs))
    for output in calibration.outputs:
        part = output.model.part
        for t, term in enumerate(output.terms):
            if term.role == ERROR and term.scope in ("site", "experiment"):
                total = (term.loadings**2).sum() * part.basis.scale**2
                squares[min(t, 1), :, part.output] += term.variance(values) * total
    counts = np.bincount(task.observations.output, minlength=outputs)
    return ErrorSizes(*np.sqrt(squares / np.where(counts, counts, np.nan)))


def _nudges(calibration: Calibration, values: Floats) -> tuple[list[Floats], Floats]:
    """For each continuous entry of θ, the draws with it nudged towards its prior's mean.

    Also returns (draw, entry, 1) how many prior sds each is above that mean. A linked parameter's
    prior is the normal of its groups.
    """
    layout, parameters = calibration.layout, calibration.parameters
    nudged, offsets = [], [np.zeros((len(values), 0))]
    for entry in np.unique(parameters.entries):
        prior = layout.priors[entry]
        if prior.kind == priors.LEVEL:
            continue
        x = np.array([priors.encode(prior, value) for value in values[:, entry]])
        spaced = priors.quantiles(prior, np.linspace(0.005, 0.995, 100))
        centre, sd = spaced.mean(), spaced.std()
        for _, mean, precision in parameters.members[parameters.members[:, 0] == entry]:
            centre = np.array([priors.encode(prior, value) for value in values[:, mean]])
            sd = np.minimum(sd, (prior.upper - prior.lower) / np.sqrt(values[:, precision]))
        moved = x - STEP * sd * np.where(x > centre, 1, -1)
        nudged.append(values.copy())
        nudged[-1][:, entry] = priors.values_of(priors.table_of([prior]), moved[:, None])[:, 0]
        offsets.append(((x - centre) / sd)[:, None])
    return nudged, np.hstack(offsets)[..., None]


@dataclass(frozen=True)
class _Linearised:
    """A block's rows in each draw: normal about a mean that is linear in θ."""

    data: Floats  # (draw, row), less blunders
    residual: Floats  # (draw, row, 1): from the mean where θ is at its prior's mean
    precision: Floats  # (draw, row, row): K⁻¹
    jacobian: Floats  # (draw, row, entry)
    by_theta: Floats  # K⁻¹ · jacobian

    @classmethod
    def of(
        cls,
        block: BlockRows,
        values: Floats,
        blunders: sparse.csr_array,
        nudged: list[Floats],
        offset: Floats,
    ) -> "_Linearised":
        components = block.new_components()
        means = np.array([block.means(components, at) for at in [values, *nudged]])
        steps = STEP * np.where(offset > 0, -1, 1).mT
        jacobian = np.moveaxis(means[1:] - means[0], 0, 2) / steps
        precision = np.asarray(np.linalg.inv(block.covariances(components, values)))
        data = block.values - block.in_rows(blunders).toarray()
        residual = (data - means[0])[..., None] + jacobian @ offset
        return cls(data, residual, precision, jacobian, precision @ jacobian)


def _rows_by_setting(block: BlockRows) -> list[Ints]:
    x = np.vstack([output.sites.x for output in block.outputs])
    return rows_by_label(distinct(x)[1])


def _without(
    rows: Ints, precision: Floats, pull: Floats, data: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each draw's weight with these rows left out, and the rows' mean and covariance over all."""
    own = precision[:, rows[:, None], rows]
    covariance = np.linalg.inv(own)
    miss = covariance @ pull[:, rows]
    surprise = ((miss * pull[:, rows]).sum(axis=(1, 2)) - np.linalg.slogdet(own)[1]) / 2
    weight = np.exp(surprise - surprise.max())
    weight = np.minimum(weight, weight.mean() * np.sqrt(len(weight)))
    weight /= weight.sum()
    predicted = data[:, rows] - miss[..., 0]
    spread = predicted - weight @ predicted
    return (
        weight,
        weight @ predicted,
        np.tensordot(weight, covariance, 1) + spread.T * weight @ spread,
    )


def _by_output(block: BlockRows, rows: Ints) -> Iterator[tuple[OutputRows, Ints, Ints]]:
    """Each output that has some of the block's rows: their numbers in it, and places in `rows`."""
    output_of = np.searchsorted(block.starts, rows, side="right") - 1
    for o in np.unique(output_of):
        at = np.flatnonzero(output_of == o)
        yield block.outputs[o], rows[at] - block.starts[o], at


def _expand(
    output: OutputRows, rows: Ints, values: Floats, weight: Floats, mean: Floats, covariance: Floats
) -> tuple[Ints, Floats, Floats]:
    """From some rows back to their measurements: the positions, and each one's mean and sd."""
    reduction = output.reduction
    at = np.flatnonzero(np.isin(reduction.first_row, rows))
    to_rows, whiten = reduction.matrix[rows][:, at], reduction.whiten[at][:, at]
    back = spsolve(sparse.csc_array(whiten.T @ whiten), to_rows.T.toarray()).reshape(len(at), -1)
    variances = np.array([weight @ term.variance(values) for term in output.own_terms])
    shared = covariance - np.diag(reduction.noise[rows] @ variances)
    own = own_variances(output.own_terms)[at] @ variances
    # It is less than `own` where the others' errors tell of these ones'.
    variance = (back @ shared * back).sum(axis=1) + own
    sd = np.sqrt(np.where(variance > 0, variance, own))
    basis = output.model.part.basis.at(output.data.observations.index[at])
    predicted = basis.mean + basis.scale * (back @ mean + output.offset[at])
    (low, high), error = output.model.bounds, PAST_A_BOUND * basis.scale * np.sqrt(own)
    return output.measurements[at], predicted.clip(low - error, high + error), basis.scale * sd
