"""Search for a shape: tune many by their likelihood, and keep the one that predicts best."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from operator import attrgetter

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.gp.crossing import Crossing
from mmu_cli.gp.kernel import GAUSSIAN, MATERN_3_2, MATERN_5_2, Kernel
from mmu_cli.gp.link import link_for, slope_of, to_latent
from mmu_cli.gp.shape import Freedom, Shape, loss
from mmu_cli.gp.validation import Validated, validate
from mmu_cli.gp.warp import bend

BOLD, TIMID = 2.0, 0.5  # sds of the bends
COARSE = 1e-4  # a nugget under which the faint patterns of a crossed design no longer count
AMOUNTS = np.linspace(-16, 16, 65)


@dataclass(frozen=True)
class Search:
    crossing: Crossing
    values: Floats

    def best(self, kernel: Kernel, may_shear: bool) -> Validated:
        """The kernel's Matérn 5/2 features are those whose smoothness is to be chosen."""
        free = np.flatnonzero(kernel.family == MATERN_5_2).tolist()
        shapes = (
            each for freedom in self._freedoms() for each in self._fits(kernel, freedom, free)
        )
        best = min(map(self.judge, shapes), key=attrgetter("error"))
        if len(free) > 1 and may_shear:
            best = self._sheared(best, free)
        for f in free if len(free) > 1 else []:
            rival = self.judge(
                self.tune(_with_family(best.shape, [f], _next_family(best.shape, f)), 12)[1]
            )
            best = rival if rival.error < 0.95 * best.error else best
        return best

    def judge(self, shape: Shape) -> Validated:
        """A nugget that was held up for the sake of tuning is let down again, if that helps."""
        options = [shape]
        if shape.freedom.least_nugget:
            options.append(replace(shape, log_nugget=shape.log_nugget + np.log(COARSE)))
        judged = (validate(each, self.crossing, self.values) for each in options)
        return min(judged, key=attrgetter("error"))

    def tune(self, start: Shape, steps: int) -> tuple[float, Shape]:
        from scipy.optimize import minimize

        bounds = start.bounds(len(self.values))
        result = minimize(
            lambda flat: loss(start.with_flat(flat), self.crossing, self.values),
            start.flat().clip(*bounds.T),
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-6, "maxcor": 30, "maxls": 8},
        )
        return result.fun, start.with_flat(result.x)

    def _sheared(self, plain: Validated, free: list[int]) -> Validated:
        """The liveliest feature takes in the others, if that predicts clearly better."""
        lead = free[int(plain.shape.kernel.rate[free].argmax())]
        rivals = (
            each
            for start in _shear_starts(plain.shape, lead, free)
            for each in self._front_fits(start, lead, free)
        )
        rival = min(map(self.judge, rivals), key=attrgetter("error"))
        return rival if rival.error < 0.8 * plain.error else plain

    def _front_fits(self, start: Shape, lead: int, free: list[int]) -> Iterator[Shape]:
        """Along a front a response is often smooth, however rough it is across."""
        _, shape = self.tune(start, 50)
        yield shape
        smooth = replace(_with_family(shape, free, GAUSSIAN), log_nugget=max(shape.log_nugget, -14))
        for family in (MATERN_5_2, MATERN_3_2):
            yield self.tune(_with_family(smooth, [lead], family), 50)[1]

    def _freedoms(self) -> list[Freedom]:
        """Ties at an end of the outputs' range would reward a link that stretches it for ever."""
        values = self.values
        ties = max((values == values.min()).sum(), (values == values.max()).sum())
        linked = bool(len(values) >= 15 and ties <= max(2, len(values) // 50))
        if len(self.crossing.sizes) > 1:
            choices = list(product((linked, False), (BOLD, TIMID), (0.0, 1e-3 * COARSE, COARSE)))
        else:
            choices = [(linked, BOLD, 0.0), (linked, TIMID, 0.0), (False, BOLD, 0.0)]
        return [Freedom(*each) for each in dict.fromkeys(choices)]

    def _fits(self, kernel: Kernel, freedom: Freedom, free: list[int]) -> Iterator[Shape]:
        """Tuned from two starts: nothing bent, and all bent so as to look even."""
        amount = min(AMOUNTS, key=self._abnormality) if freedom.linked else 0.0
        evened = kernel._replace(bends=self._evening_bends(kernel), rate=2 * kernel.rate)
        starts = Shape(kernel, -10.0, 0.0, freedom), Shape(evened, -14.0, amount, freedom)
        _, shape = min((self.tune(start, 50) for start in starts), key=lambda fit: fit[0])
        yield shape
        for family in (GAUSSIAN, MATERN_3_2) if len(free) else ():
            yield self.tune(_with_family(shape, free, family), 40)[1]

    def _abnormality(self, amount: float) -> float:
        link = link_for(self.values, amount)
        latent = to_latent(link, self.values)
        return np.log(latent.std()) + np.log(slope_of(link, latent)).mean()

    def _evening_bends(self, kernel: Kernel) -> Floats:
        bends, mild = np.zeros_like(kernel.bends), AMOUNTS[np.abs(AMOUNTS) <= 8]
        for f in np.flatnonzero(kernel.family <= MATERN_3_2):
            run = np.unique(self.crossing.points[:, kernel.column[f]].clip(0, 1))
            even = np.linspace(0, 1, len(run))
            bends[f, 0] = mild[np.argmin([np.var(bend(run, a) - even) + 1e-5 * a**2 for a in mild])]
        return bends


def _shear_starts(plain: Shape, lead: int, free: list[int]) -> list[Shape]:
    """The plain shape's bends may only have mimicked a shear, so one start forgets them.

    In that one the lead is near its logarithm, which turns a product of columns into a sum.
    """
    bends = np.zeros_like(plain.kernel.bends)
    bends[lead, 0] = 2.5
    afresh = Shape(
        plain.kernel._replace(bends=bends), -12.0, 0.0, Freedom(False, BOLD, sheared=lead)
    )
    freed = replace(plain.freedom, sheared=lead)
    onward = replace(plain, freedom=freed, log_nugget=max(plain.log_nugget, -14))
    return [onward, _with_family(afresh, free, MATERN_5_2)]


def _with_family(shape: Shape, features: list[int], family: int) -> Shape:
    families, rate = shape.kernel.family.copy(), shape.kernel.rate.copy()
    rate[features] *= 2.0 ** (families[features] - family)  # rougher ones need longer ranges
    families[features] = family
    return replace(shape, kernel=shape.kernel._replace(family=families, rate=rate))


def _next_family(shape: Shape, feature: int) -> int:
    """A step from the feature's own. From the middle, only the liveliest feature gets rougher."""
    kernel = shape.kernel
    if kernel.family[feature] != MATERN_5_2:
        return MATERN_5_2
    return MATERN_3_2 if kernel.rate.argmax() == feature else GAUSSIAN
