"""What each site is, given one posterior draw and the measurements: a normal distribution.

With c the covariance of a field at a site with the measured rows, K theirs and r their residual,
the field there has the mean m + cᵀK⁻¹r and the variance v - cᵀK⁻¹c. No two sites are ever
compared, so the time is in proportion to their number.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.special import ndtri

from mmu_cli.arrays import Floats, Ints
from mmu_cli.designs.neighbourhoods import neighbourhoods
from mmu_cli.grouping import evenly_spaced
from mmu_cli.methods.bayes.assembly import BlockRows, OutputRows
from mmu_cli.methods.bayes.calibration import Calibration
from mmu_cli.methods.bayes.fields import Moments, pivoted_factor
from mmu_cli.methods.bayes.new_sites import Measured, NewSites, alike
from mmu_cli.methods.bayes.prediction import in_error_sds
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.methods.bayes.terms import DISCREPANCY, EMULATOR, ERROR, Term, own_sd
from mmu_cli.methods.bayes.unknowns import with_new_groups
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import QUANTITIES, Prediction

DRAWS_IN_A_BATCH = 25  # that are alike, and share the emulator's covariance
NUMBERS_IN_A_BATCH = 8_000_000  # of the rows' covariances; a batch is smaller if it would hold more
NUMBERS_IN_A_PIECE = 500_000  # of its sites' draws, and of their covariances with the rows
ROUNDING = 1e-14  # of a row's variance. If K is indefinite, rows with less of their own are dropped
CANDIDATES = 20  # posterior draws, and errors, for each that is kept
PROBED_SITES = 100  # at which the size of each candidate's discrepancy is judged
WORTH = 2  # random draws that each is taken to stand for. It is about as precise as that many
STEPS = np.array([5**0.5 / 2, 2**0.5, 3**0.5])  # whose multiples, less whole numbers, never line up


@dataclass(frozen=True)
class Conditionals:
    """Posterior draws, each with the three numbers that make a draw of any site from its normals.

    Two are standard normal, and the third is a measurement's error of unit sd. Each has evenly
    spaced quantiles, which are dealt evenly among draws that are alike. So the draws at a site
    follow its distribution more closely than random ones would, and change smoothly between sites.
    """

    values: Floats  # (draw, entry)
    blunders: sparse.csr_array  # (draw, measurement)
    theta: Ints  # (group, parameter): its entries
    units: Floats  # (3, draw)

    @classmethod
    def of(
        cls,
        calibration: Calibration,
        posterior: BayesPosterior,
        sites: Sites,
        rng: np.random.Generator,
    ) -> "Conditionals":
        """Draws that are spread evenly over their traits, with alike ones next to each other."""
        task, count = calibration.task, -(-calibration.task.method.draws // WORTH)
        values, blunders = calibration.draws_of(posterior, count * CANDIDATES)
        chosen = _representatives(_traits(calibration, values, sites), count, rng)
        values, blunders = values[chosen], blunders[chosen]
        sd, shifts = np.ones((count * CANDIDATES, 1)), in_error_sds(calibration, values, blunders)
        errors = calibration.errors.draw(sites.take(slice(1)), sd, 0 * sd, shifts, rng)[:, 0]
        ranks = (np.outer(STEPS, np.arange(count)) % 1).argsort(axis=1).argsort(axis=1)
        shares = (ranks + 0.5) / count
        units = np.vstack([ndtri(shares[:2]), np.quantile(np.append(errors, -errors), shares[2])])
        values, theta = with_new_groups(
            calibration.layout, calibration.parameters, task.space, sites, values, rng
        )
        return cls(values, blunders, theta, units)

    def spread(self, count: int) -> "Conditionals":
        """So many of the draws, from all over the posterior."""
        kept = evenly_spaced(len(self.values), count)
        return replace(
            self, values=self.values[kept], blunders=self.blunders[kept], units=self.units[:, kept]
        )

    def draws(self, block: BlockRows, sites: Sites) -> Iterator[tuple[Ints, OutputRows, Floats]]:
        """Piece by piece: some sites' positions, their output, and its draws (3, site, draw)."""
        for piece in self.pieces(block, sites):
            for normals in self.at(block, sites.take(piece)):
                yield piece[normals.sites.positions], normals.sites.rows, normals.draws()[0].mT

    def pieces(self, block: BlockRows, sites: Sites) -> list[Ints]:
        """The positions of a block's sites, as many at a time as `at` should be given."""
        space, rows = block.outputs[0].data.task.space, len(block.values)
        own = np.flatnonzero(sum(each.model.part.serves(space, sites) for each in block.outputs))
        count = len(self.values)
        size = NUMBERS_IN_A_PIECE // (count + rows * min(count, DRAWS_IN_A_BATCH))
        return np.array_split(own, 1 + len(own) // max(size, rows)) if len(own) else []

    def at(
        self, block: BlockRows, sites: Sites, terms: list[Term] | None = None
    ) -> list["SiteNormals"]:
        """The normals of each of a block's outputs that has some of the sites. See `NewSites`."""
        outputs = [NewSites(each, sites, self.theta, self.values, terms) for each in block.outputs]
        found = [np.empty((3, 3, len(self.values), len(each.positions))) for each in outputs]
        measured = Measured(block, outputs, self.values, self.blunders)
        size = np.clip(NUMBERS_IN_A_BATCH // max(len(block.values), 1) ** 2, 1, DRAWS_IN_A_BATCH)
        for batch in alike(block, self.values, -(-len(self.values) // size)):
            priors = [[it.field.moments(batch) for it in each.contributions] for each in outputs]
            every = list(chain(*priors))
            whiten = _whiteners(measured.covariances(batch, every))
            white = whiten @ measured.residual(batch, [each.mean for each in every])[..., None]
            for o, each in enumerate(outputs):
                own = whiten[..., slice(*block.starts[o : o + 2])]
                found[o][:, :, batch] = _conditioned(each, batch, priors[o], own, white)
        return [
            SiteNormals(each, normals, self.units)
            for each, normals in zip(outputs, found, strict=True)
            if len(each.positions)
        ]


@dataclass(frozen=True)
class SiteNormals:
    """Reality, the emulator, and the error that measurements share, at one output's sites.

    Each is a + b·z₁ + c·z₂, standardised, where the z are a draw's first two `units`. That gives
    the other two their covariance with reality, which is all that any quantity needs.
    """

    sites: NewSites
    coefficients: Floats  # (the three, a b or c, draw, site)
    units: Floats

    def draws(self) -> tuple[Floats, Floats]:
        """The three (3, draw, site), with a new measurement's own error added to the last.

        Also returns that error's sd (draw, site). Reality is not yet held within its bounds.
        """
        basis, (a, b, c) = self.sites.basis, self.coefficients.swapaxes(0, 1)
        draws = a + b * self.units[0, :, None] + c * self.units[1, :, None]
        reality = np.clip(basis.mean + basis.scale * draws[0], *self.sites.rows.model.bounds)
        sd = np.hypot(*self.sites.error_sds(reality)) / basis.scale
        draws[2] += sd * self.units[2, :, None]
        return draws, sd


def quantities(three: Floats, output: OutputRows, index: Floats) -> Floats:
    """From `SiteNormals.draws` to the quantities in the user's units: (quantity, site, draw)."""
    basis = output.model.part.basis.at(index)
    draws = np.empty((len(QUANTITIES), *three.shape[1:]))
    emulator, discrepancy, reality, measurement = draws
    for own, out in zip(three, (reality, emulator, measurement), strict=True):
        np.multiply(own, basis.scale, out=out)
    emulator += basis.mean[:, None]
    reality += basis.mean[:, None]
    reality.clip(*output.model.bounds, out=reality)
    measurement += reality
    np.subtract(reality, emulator, out=discrepancy)
    return draws


def as_prediction(draws: Floats) -> Prediction:
    """From draws (quantity, site, draw)."""
    weight = np.broadcast_to(1 / draws.shape[2], draws.shape[:0:-1])
    return Prediction(QUANTITIES, draws.mT, weight)


def _traits(calibration: Calibration, values: Floats, sites: Sites) -> Floats:
    """What mainly sets a draw's predictions, standardised: (draw, trait).

    They are θ, and the discrepancy's prior sd at some of the sites, which may have a long tail.
    """
    sizes = np.zeros(len(values))
    for output in calibration.outputs:
        own = np.flatnonzero(output.model.part.serves(calibration.task.space, sites))
        if len(own):
            terms = output.model.terms_at(sites.take(own[:: 1 + len(own) // PROBED_SITES]), False)
            shared = [term for term in terms if term.role == DISCREPANCY]
            variance = sum(term.variance(values) * (term.loadings**2).sum() for term in shared)
            sizes += variance / (np.mean(variance) or 1)
    theta = values[:, np.unique(calibration.parameters.entries)]
    traits = np.column_stack([theta, np.sqrt(sizes)])
    return (traits - traits.mean(axis=0)) / traits.std(axis=0).clip(1e-12)


def _representatives(traits: Floats, count: int, rng: np.random.Generator) -> list[int]:
    """One draw from each of `count` groups of alike ones.

    It is taken at random, but for a group far out in a tail. There the choice would sway every sd,
    so it is the draw whose squared distance from the centre is nearest the group's mean.
    """
    distance = (traits**2).sum(axis=1)
    return [
        near[np.abs(distance[near] - distance[near].mean()).argmin()]
        if distance[near].std() > distance.mean()
        else rng.choice(near)
        for near in neighbourhoods(traits, count)
    ]


def _whiteners(covariances: Floats) -> Floats:
    """For each K in a stack, a W with WᵀW = K⁻¹."""
    out = np.zeros(covariances.shape)
    for whiten, covariance in zip(out, covariances if out.size else (), strict=False):
        factor, failed = lapack.dpotrf(covariance, lower=True)
        if not failed:
            whiten[:] = lapack.dtrtri(factor, lower=True)[0]
        else:
            kept, factor = pivoted_factor(covariance, ROUNDING)
            whiten[: len(kept), kept] = lapack.dtrtri(factor, lower=True)[0]
    return out


def _conditioned(
    output: NewSites, batch: Ints, priors: list[Moments], whiten: Floats, white: Floats
) -> Floats:
    """The `coefficients` of some draws. `whiten` has the columns of the output's own rows."""
    shape = (3, len(batch), len(output.positions))
    mean, variance, cross = np.zeros(shape), np.zeros(shape), np.zeros((*shape, whiten.shape[2]))
    variance[EMULATOR] = own_sd(output.terms, output.values[batch], EMULATOR) ** 2
    for adding, prior in zip(output.contributions, priors, strict=True):
        sites, rows = adding.sites, adding.rows
        between = prior.covariance.take(sites.node, axis=1).take(rows.node, axis=2)
        cross[adding.role] += between * (sites.vectors @ (prior.variance * rows.vectors).mT)
        own = prior.variance[:, 0] @ (sites.vectors**2).T
        variance[adding.role] += own if prior.diagonal is None else own * prior.diagonal[sites.node]
        if prior.mean is not None:
            mean[adding.role] += sites.spread(prior.mean)
    explained = cross @ whiten.mT
    mean += (explained @ white)[..., 0]
    for each in (mean, variance, explained):
        each[DISCREPANCY] += each[EMULATOR]  # which makes it reality
    with_reality = -np.vecdot(explained, explained[DISCREPANCY])
    with_reality[[EMULATOR, DISCREPANCY]] += variance[[EMULATOR, DISCREPANCY]]
    variance = (variance - np.vecdot(explained, explained)).clip(0)
    sd = np.sqrt(variance)
    along = (with_reality / sd[DISCREPANCY].clip(1e-150)).clip(-sd, sd)
    apart = np.sqrt((variance - along**2).clip(0))
    apart[DISCREPANCY] = 0
    return np.stack([mean, along, apart], axis=1)[[DISCREPANCY, EMULATOR, ERROR]]
