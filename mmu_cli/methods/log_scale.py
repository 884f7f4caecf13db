"""Calibrate a curve that spans decades in its logarithm.

A calibrator needs an emulator that is linear in its components. So it is given the logarithms of
such a curve's measurements, less their bias and with their errors to first order, and its results
are carried back. Measurements that are too near zero for that are calibrated with the curve's
linear emulator.
"""

from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.methods.basis import from_log, to_log
from mmu_cli.methods.emulator import Part, to_unit
from mmu_cli.methods.measurement_errors import sd_formula
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Observations, Sites
from mmu_cli.problem.results import ErrorSizes, LeftOut, Posterior, Prediction, Scatter
from mmu_cli.problem.space import Output

CLEAR_OF_ZERO = 3.0  # in stated sds, for nine measurements in ten; the rest need only the sign
AnyPosterior = TypeVar("AnyPosterior", bound=Posterior)


class LogScale:
    """A task, and the same with some curves in their logarithms."""

    def __init__(self, task: Task) -> None:
        self.original, self.signs = task, np.zeros(len(task.space.outputs))
        for part in task.emulator.parts:
            if part.basis.log_sign and self._is_clear_of_zero(part):
                self.signs[part.output] = part.basis.log_sign

    @cached_property
    def task(self) -> Task:
        """The one to calibrate. Every part of its emulator is linear."""
        task = self.original
        if not task.emulator.linear_parts:
            return task
        parts = tuple(
            _in_logs(part) if self.signs[part.output] else linear
            for part, linear in zip(task.emulator.parts, task.emulator.as_linear, strict=True)
        )
        measured, outputs = task.observations, tuple(map(_output, task.space.outputs, self.signs))
        sign, size = self.signs[measured.output], self._sizes(measured, measured.value)
        measured = replace(
            measured,
            value=np.where(sign, sign * (np.log(size) - _bias(measured, size)), measured.value),
            sd=measured.sd / size,
            bias_sd=measured.bias_sd / size,
        )
        emulator = replace(task.emulator, parts=parts, linear_parts=())
        signs = {output: sign for output, sign in enumerate(self.signs.tolist()) if sign}
        return Task(task.method, replace(task.space, outputs=outputs), emulator, measured, signs)

    def sites(self, sites: Sites, posterior: Posterior) -> tuple[Sites, Floats]:
        """The sites with their errors on the log scale, and the sizes that those were divided by.

        A site's size is the emulator's at the posterior's median.
        """
        space, values = self.original.space, np.ones(len(sites))
        if not self.signs.any():
            return sites, values
        theta, medians = np.zeros(len(space.parameters)), np.median(posterior.values, axis=(0, 1))
        for unknown, median in zip(posterior.unknowns, medians, strict=True):
            if (at := unknown.parameter) is not None:
                theta[at] = round(median) if space.parameters[at].levels else median
        unit = to_unit(space.variables, np.hstack([sites.x, np.tile(theta, (len(sites), 1))]))
        for part in self.original.emulator.parts:
            rows = part.serves(space, sites)
            if self.signs[part.output] and rows.any():
                values[rows] = part.summary(unit[rows], sites.index[rows], [])[0]
        size, logged = self._sizes(sites, values), self.signs[sites.output] != 0
        sd = np.where(logged & np.isnan(sites.sd), sites.relative_sd, sites.sd / size)
        return replace(sites, sd=sd, bias_sd=sites.bias_sd / size), size

    def prediction(self, found: Prediction, sites: Sites, size: Floats) -> Prediction:
        """In the user's units. `size` is what `sites` gave."""
        if not (sign := self.signs[sites.output]).any():
            return found
        emulator, _, reality, measurement = found.draws
        error = measurement - reality
        emulator, reality = (np.where(sign, from_log(sign, it), it) for it in (emulator, reality))
        slope = np.where(sign, np.abs(reality), 1.0)
        measurement = reality + error * np.where(np.isnan(sites.sd), slope, size)
        draws, scatter = (
            np.array([emulator, reality - emulator, reality, measurement]),
            found.scatter,
        )
        return replace(
            found,
            draws=draws,
            scatter=scatter
            and Scatter(scatter.loadings * size[:, None], scatter.root, scatter.own_sd * slope),
            emulator_error=None if found.emulator_error is None else found.emulator_error * slope,
        )

    def checks(self, posterior: AnyPosterior) -> AnyPosterior:
        """With its left-out predictions and its errors' sizes in the user's units."""
        left_out, sizes, measured = (
            posterior.left_out,
            posterior.error_sizes,
            self.original.observations,
        )
        if not (self.signs.any() and left_out and sizes):
            return posterior
        sign = self.signs[measured.output]
        mean = np.where(sign, from_log(sign, left_out.mean), left_out.mean)
        squares = np.bincount(measured.output, self._sizes(measured, mean) ** 2, len(self.signs))
        # An absolute error was divided by the measured value, which may be far from the predicted.
        stated = np.nan_to_num(measured.sd) * np.isnan(measured.relative_sd) * np.abs(sign)
        rest = left_out.sd**2 - (stated / self._sizes(measured, measured.value)) ** 2
        sd = np.sqrt(rest.clip(0) * self._sizes(measured, mean) ** 2 + stated**2)
        typical = np.sqrt(squares / np.bincount(measured.output, minlength=len(squares)).clip(1))
        return replace(
            posterior,
            left_out=LeftOut(mean, sd, left_out.outlier),
            error_sizes=ErrorSizes(sizes.instrument * typical, sizes.scatter * typical),
        )

    def _sizes(self, sites: Sites, values: Floats) -> Floats:
        """The derivative of each value by its logarithm, or 1 where that is not taken."""
        sizes = np.ones(len(sites))
        for part in self.original.emulator.parts:
            if self.signs[part.output]:
                rows = part.serves(self.original.space, sites)
                zero = np.abs(from_log(part.basis.log_sign, part.basis.mean)).min()
                sizes[rows] = np.where(values[rows] == 0, zero, np.abs(values[rows]))
        return sizes

    def _is_clear_of_zero(self, part: Part) -> bool:
        measured = self.original.observations
        own = measured.take(measured.output == part.output)
        size, sd = (
            part.basis.log_sign * own.value,
            np.nan_to_num(own.sd) + np.nan_to_num(own.bias_sd),
        )
        exactly_zero = (size == 0) & (own.sd == 0)
        return bool(
            ((size > 0) | exactly_zero).all() and np.sum(size < CLEAR_OF_ZERO * sd) <= len(own) / 10
        )


def _bias(measured: Observations, size: Floats) -> Floats:
    """How far the logarithm of each reading of this `size` would pull a fit up, to second order.

    With s its sd as a share of its size, that logarithm is low by s²/2 on average. But a reading
    that fell high has a smaller s and so more weight, which adds 2s²(1 - p) if the sd was worked
    out as its p-th power.
    """
    power = np.zeros(len(measured))
    for output in np.unique(measured.output):
        own = measured.output == output
        if formula := sd_formula(measured.take(own)):
            power[own] = formula.deriv()(np.log(size[own]))
    share = np.minimum(np.nan_to_num(measured.sd) / size, 1 / CLEAR_OF_ZERO)
    return share**2 * (2 * (1 - power) - 0.5)


def _in_logs(part: Part) -> Part:
    sign, check = part.basis.log_sign, part.check
    actual, mean = to_log(sign, check.actual), to_log(sign, check.mean)
    check = replace(check, actual=actual, mean=mean, sd=check.sd / np.abs(from_log(sign, mean)))
    return replace(part, basis=replace(part.basis, log_sign=0.0), check=check)


def _output(output: Output, sign: float) -> Output:
    if not sign:
        return output
    low, high = (sign * np.log(max(sign * end, 1e-300)) for end in (output.low, output.high))
    return replace(output, low=low, high=high)
