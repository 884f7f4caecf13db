"""A calibration's checks of itself. Each is cheap, and warns of what the user can act on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from mmu_cli.arrays import Flags, Floats
from mmu_cli.grouping import distinct
from mmu_cli.methods.bayes.assembly import OutputRows
from mmu_cli.methods.bayes.best_fit import continuous_parameters, from_prior_shares, misses
from mmu_cli.methods.bayes.calibration import set_up_again
from mmu_cli.methods.bayes.left_out import error_sizes, left_out
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.methods.bayes.terms import ERROR, OutputData, own_sd, own_variances
from mmu_cli.methods.emulator import group_of
from mmu_cli.methods.task import Task
from mmu_cli.problem.results import LeftOut
from mmu_cli.problem.space import Variable
from mmu_cli.problem.streams import stream
from mmu_cli.problem.warnings import warn

# Together these must seldom fire on sound data. `make false-alarms` counts how often they do.
DRAWS, TYPICAL = 400, 25  # of the posterior; and of those, for a typical error at every measurement
OVERRULED = 1.5  # the errors are over this many times their stated size,
SURE = 2 / 3  # with this probability
Z_90 = 1.645  # half the width of a 90% interval, in sds
LEFT_OUT_RISK = 0.005  # that intervals which do cover 90% are said not to, over all outputs
END = 0.05  # of a range. A posterior is piled there if that holds
PILED = 4.0  # this many times its share of the prior, and the density does not fall off outwards
SAME_SD, SAME_MEAN = 0.07, 0.2  # in prior sds: about three Monte Carlo errors at the default `ess`
SEARCHED = 256  # values of θ that look for the simulator's reach, half of them at corners
SEARCHED_SITES = 200
OUT_OF_REACH = 4.0  # in sds of the error and the emulator
SLIGHT = 0.02  # of the runs' sd: so far past a bound is no fault, though a relative sd is 0 there
ODD = 4.0  # an odd one out is missed by this many times as much as any of the rest
MOST_ODD, FEWEST_OTHERS = 3, 4
FAR = 0.25  # of the runs' sd. The discrepancy is there for less, unless most measurements need it


def checked(task: Task, posterior: BayesPosterior) -> BayesPosterior:
    """Warn of every doubt. Returns the posterior with its left-out predictions and error sizes."""
    calibration = set_up_again(task, posterior)
    predicted = left_out(calibration, posterior)
    values, _ = calibration.draws_of(posterior, DRAWS)
    for output in calibration.outputs:
        if (sound := ~predicted.blunders[output.measurements]).any():
            _check_stated_sd(output, values)
            _check_left_out(output, predicted)
            error_sd = np.median(own_sd(output.terms, values[:: DRAWS // TYPICAL], ERROR), axis=0)
            data, error_sd = output.data.with_only(sound), error_sd[sound]
            _check_bounds(data, error_sd, output.model.bounds)
            usual = ~_check_odd_ones_out(data, error_sd, posterior.best_fit)
            _check_reach(data.with_only(usual), error_sd[usual], posterior.best_fit)
    marginals = list(_marginals(task, posterior))
    for marginal in marginals:
        _check_ends(marginal)
    _check_learning(marginals)
    return replace(posterior, left_out=predicted, error_sizes=error_sizes(calibration, posterior))


def _check_stated_sd(output: OutputRows, values: Floats) -> None:
    """Against each reading's own error in these draws. Whole curves may differ by more."""
    data, known = output.data, output.data.observations.sd > 0
    if not (known.any() and output.model.heeds_stated_noise):
        return
    terms = [term for term in output.own_terms if term.is_error]
    variances = np.column_stack([term.variance(values) for term in terms])
    slope = data.slope(data.observations.value)
    squares = own_variances(terms) * (data.part.basis.scale * slope[:, None]) ** 2
    found = np.sqrt(variances @ squares[known].mean(axis=0))
    stated = _rms((slope * data.observations.sd)[known])
    if np.mean(found > OVERRULED * stated) > SURE:
        low, middle, high = np.quantile(found, [0.05, 0.5, 0.95])
        warn(
            "stated-sd",
            f"the measurements of {data.name} scatter with an sd of {_amount(data, middle)} (90% "
            f"interval {low:.3g} to {high:.3g}), which is {middle / stated:.1f} times the stated "
            f"{_amount(data, stated)}. The larger sd was used, and the excess counts as scatter "
            "between specimens. If it is the instrument's, correct the stated sd",
        )


def _check_left_out(output: OutputRows, predicted: LeftOut) -> None:
    """The measurements of one setting hit or miss together, so each setting counts once."""
    data, at = output.data, output.measurements
    missed = np.abs(data.observations.value - predicted.mean[at]) > Z_90 * predicted.sd[at]
    share, settings = missed[~predicted.blunders[at]].mean(), len(output.settings[0])
    chance = bdtrc(np.floor(share * settings) - 1, settings, 0.1)
    if chance < LEFT_OUT_RISK / len(data.task.emulator.parts):
        warn(
            "left-out",
            f"when each setting is left out, the 90% intervals for {data.name} hold only "
            f"{1 - share:.0%} of its measurements, so predictions are likely too narrow. Look for "
            "a pattern in the table `residuals`, or try the preset gp with its discrepancy",
        )


def _check_bounds(data: OutputData, error_sd: Floats, bounds: tuple[float, float]) -> None:
    """An instrument may read past a bound, but not by many times its error."""
    seen = data.observations
    past = seen.value - seen.value.clip(*bounds)
    error_sd = np.hypot(data.part.basis.scale * error_sd, np.nan_to_num(seen.bias_sd))
    allowed = np.maximum(OUT_OF_REACH * error_sd, SLIGHT * data.part.basis.scale)
    if count := np.count_nonzero(np.abs(past) > allowed):
        worst = np.abs(past).argmax()
        warn(
            "past-bound",
            f"{data.name} is measured far past its `{'max' if past[worst] > 0 else 'min'}`, as far "
            f"as {_amount(data, data.as_read(seen.value[worst]))} ({count:,} of {len(seen):,} "
            "measurements). Reality is held within it, so the predictions there cannot be right. "
            "Check the units and the bound",
        )


def _check_odd_ones_out(data: OutputData, error_sd: Floats, best: Floats) -> Flags:
    """Name the few curves, or settings of a scalar, that are far from the fit. Returns their rows.

    The discrepancy follows them, so nothing else would show that they may be wrongly recorded.
    """
    seen, basis, space = data.observations, data.part.basis, data.task.space
    label = distinct(np.column_stack([seen.x, seen.experiment * data.is_curve]))[1]
    miss = misses(data, seen, best[None])[0]
    in_sds = np.abs(miss) / np.hypot(error_sd, _rms(data.part.check.sd.ravel()) / basis.scale)
    sizes = np.sqrt(np.bincount(label, in_sds**2) / np.bincount(label))
    fitted = 0 if data.is_curve else len(continuous_parameters(data))
    most = min(len(sizes) - FEWEST_OTHERS - fitted, MOST_ODD, 1 + len(sizes) // 8)
    if most < 1 or any(each.link != "identical" for each in space.parameters):  # one θ suits few
        return np.zeros(len(seen), dtype=bool)
    order = np.argsort(-sizes)[: most + 1]
    stand_apart = np.flatnonzero(sizes[order[:-1]] > ODD * sizes[order[1:]].clip(1))
    odd = order[: stand_apart.max(initial=-1) + 1]
    for worst in (np.argmax(in_sds * (label == each)) for each in odd):
        reading, fit = data.as_read(seen.value[worst] + np.array([0, basis.scale * miss[worst]]))
        setting = "".join(
            f" {it.name} = {it.levels[int(x)] if it.levels else f'{x:g}'},"
            for it, x in zip(space.inputs, seen.x[worst], strict=True)
        )
        warn(
            "odd-one-out",
            f"one {'curve' if data.is_curve else 'setting'} of {data.name}{', at' * bool(setting)}"
            f"{setting} is far from a fit that suits the rest: it has {_amount(data, reading)} "
            f"where they imply {_amount(data, fit)}. It was believed. Check its settings and "
            "units; if they are right, measure nearby, since the simulator lacks something there",
        )
    return np.isin(label, odd)


def _check_reach(data: OutputData, error_sd: Floats, best: Floats) -> None:
    """Compare each measurement with the least and the most that any θ gives there."""
    space, basis = data.task.space, data.part.basis
    every = slice(None, None, 1 + len(error_sd) // SEARCHED_SITES)
    shares = stream(0, "reach").random((SEARCHED, len(space.parameters)))
    shares[::2] = shares[::2].round()
    theta = np.vstack([best, from_prior_shares(space, shares)])
    miss = misses(data, data.observations.take(every), theta)
    above, gap = miss.max(axis=0) < 0, np.maximum(-miss.max(axis=0), miss.min(axis=0))
    doubt = np.hypot(error_sd[every], _rms(data.part.check.sd.ravel()) / basis.scale)
    beyond = gap > OUT_OF_REACH * doubt
    if beyond.mean() > 0.5 or (gap[beyond] > FAR).any():
        worst = np.argmax(gap * beyond)
        reading = data.observations.value[every][worst]
        reached = reading + basis.scale * gap[worst] * (-1 if above[worst] else 1)
        value, off = data.as_read(reading), abs(data.as_read(reading) - data.as_read(reached))
        warn(
            "out-of-reach",
            f"no values of the parameters bring the simulator to {beyond.mean():.0%} of the "
            f"measurements of {data.name}. The furthest, {_amount(data, value)}, is "
            f"{_amount(data, off)} {'above' if above[worst] else 'below'} all that it gives at "
            "that setting. Check the units and the parameters' ranges; if they are right, the "
            "simulator lacks some physics",
        )


class Marginal(NamedTuple):
    """Draws of one parameter, from 0 to 1 over its range: in its logarithm, if its prior is."""

    name: str
    variable: Variable
    posterior: Floats
    prior: Floats


def _marginals(task: Task, posterior: BayesPosterior) -> Iterator[Marginal]:
    """Of each parameter, but for a group that has no measurement to learn from."""
    space, x = task.space, task.observations.x
    measured = {None, *group_of(space, x).tolist()} if len(x) else set()
    for at, unknown in enumerate(posterior.unknowns):
        if unknown.parameter is None or unknown.group not in measured:
            continue
        variable = space.parameters[unknown.parameter]
        draws = posterior.values[..., at].ravel(), posterior.prior_draws[:, at]
        yield Marginal(unknown.name, variable, *(_along_range(variable, each) for each in draws))


def _along_range(variable: Variable, values: Floats) -> Floats:
    low, high = variable.low, variable.high
    if variable.prior.kind.startswith("log") and low > 0:
        return np.log(values / low) / np.log(high / low)
    return (values - low) / ((high - low) or 1)


def _check_ends(marginal: Marginal) -> None:
    variable = marginal.variable
    ends = ("lower", variable.low, 0), ("upper", variable.high, 1)
    for side, value, end in () if variable.levels else ends:
        distance = np.abs(marginal.posterior - end)
        share, expected = np.mean(distance < END), np.mean(np.abs(marginal.prior - end) < END)
        if share > PILED * max(float(expected), END) and _touches(distance):
            warn(
                "at-range-end",
                f"the posterior of {marginal.name} is piled up at the {side} end of its range, "
                f"{value:g}. If it can go further, widen the range, and the runs with it. If not, "
                "it may be making up for a fault in the simulator or the measurements",
            )


def _touches(distance: Floats) -> bool:
    """Whether the density holds up to the end: it does not if the draws merely lie near it."""
    tenth, half = np.quantile(distance, [0.1, 0.5])
    return bool(tenth < 0.25 * half)  # a flat density has 0.2


def _check_learning(marginals: Sequence[Marginal]) -> None:
    names = [
        each.name
        for each in marginals
        if abs(each.posterior.std() - each.prior.std()) < SAME_SD * each.prior.std()
        and abs(each.posterior.mean() - each.prior.mean()) < SAME_MEAN * each.prior.std()
    ]
    if names:
        warn(
            "at-prior",
            f"the measurements leave {', '.join(names)} at the prior, so do not quote "
            f"{'it' if len(names) == 1 else 'them'} as calibrated. Predictions allow for this. "
            "To learn more, measure other settings or outputs",
        )


def _rms(values: Floats) -> Floats:
    return np.asarray(np.sqrt(np.mean(values**2, axis=-1)))


def _amount(data: OutputData, value: float | Floats) -> str:
    return f"{value:.3g} {data.task.space.outputs[data.part.output].unit}".rstrip()
