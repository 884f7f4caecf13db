"""One harness for every kind of move: known distributions, within Monte Carlo error."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from arviz_stats.base import array_stats
from problems import break_the_sampler
from scipy import integrate, stats

from mmu_cli.compiled.generics import Implementer, implements
from mmu_cli.compiled.records import by_address
from mmu_cli.sampling import chain, collapse, priors
from mmu_cli.sampling.modes import Start, _climb, box_of
from mmu_cli.sampling.plan import Plan, plan_for
from mmu_cli.sampling.proposals import SINGLE_SITE
from mmu_cli.sampling.sampler import WARM_UP, Chains, Goal, sample
from mmu_cli.sampling.target import Target

PRIOR, RIDGE, BANANA, MODES, FUNNEL, COLLAPSED_FUNNEL = range(6)


@by_address
class Toy(NamedTuple):
    shape: int
    softness: float
    table: np.ndarray
    values: np.ndarray


@implements(chain.log_density, Toy)
def toy_density(toy, x, current):
    total, a, b = priors.decode(toy.table, x, toy.values), x[0], x[1]
    if toy.shape == RIDGE:
        total -= ((a - b) / 1e-4) ** 2 / 2
    elif toy.shape == BANANA:
        total -= ((b - a * a) / (0.03 * toy.softness)) ** 2 / 2
    elif toy.shape == MODES:
        narrow = 0.8 * math.exp(-((a - 0.2) ** 2 + (b - 0.2) ** 2) / 2e-4) / 1e-4
        wide = 0.2 * math.exp(-((a - 0.7) ** 2 + (b - 0.7) ** 2) / 5e-3) / 2.5e-3
        total += math.log(narrow + wide)
    elif toy.shape == FUNNEL:
        total -= (((a - b) ** 2 + (x[2] - a) ** 2) * math.exp(-2 * b)) / 2 + 2 * b
    elif toy.shape == COLLAPSED_FUNNEL:
        total += 0.2 * b  # it should add nothing, and the exact density must make up for that
    return total


@implements(chain.resample_latents, Toy)
def no_latents(toy, x, wanted, rng):
    return 0.0


@implements(collapse.conditional, Toy)
def roughly_the_funnel(toy, roots, log_weights):
    size = toy.values[1]
    for k in range(len(roots)):
        root, log_weights[k] = roots[k], -math.log(len(roots))
        root[0, 0] = root[1, 1] = 1.1 * math.exp(-0.9 * size)
        root[1, 0], root[2, 0], root[2, 1] = -root[0, 0], 0.2, 0.9 * size * root[0, 0]
        root[2, 1] += k


def target(shape, *each, **keys):
    def new_model(softness=1.0, shape=shape):
        return Implementer(Toy(shape, softness, priors.table_of(each), np.zeros(len(each))))

    if keys.pop("screened", False):
        keys["new_screen"] = lambda typical: lambda: new_model(1.5)
    if "integrated" in keys:
        keys["new_collapsed"] = lambda typical, modes: lambda: new_model(shape=COLLAPSED_FUNNEL)
    return Target(each, new_model, **{"parameters": np.arange(len(each))} | keys)


def worst_error(chosen, expectations, seed=1):
    """In Monte Carlo standard errors."""
    values, convergence = sample(chosen, Goal(ess=2000, max_iterations=20_000), seed)
    found = [
        (statistic(*values.transpose(2, 0, 1)) * 1.0, true) for statistic, true in expectations
    ]
    errors = [abs(draws.mean() - true) / array_stats.mcse(draws) for draws, true in found]
    return max(errors) if convergence.converged else np.inf


UNIT, WIDE = priors.uniform(), priors.uniform(-1, 2)
BANANA_MOMENTS = [
    (lambda a, b: a, 0),
    (lambda a, b: a**2, 1 / 3),
    (lambda a, b: (b - a * a) ** 2, 0.03**2),
    (lambda a, b: a > 0.9, 0.05),
]
FLAT, OUTER = priors.uniform(-70, 70), np.array([0, 2])
FUNNEL_KEYS = {"parameters": OUTER, "nuisances": (np.array([1]),), "integrated": OUTER}
FUNNEL_MOMENTS = [
    (lambda a, b, c: b, 0),
    (lambda a, b, c: b < -1, stats.norm.cdf(-1)),
    (lambda a, b, c: (a - b) / np.exp(b), 0),
    (lambda a, b, c: (a - b) ** 2 / np.exp(2 * b), 1),
    (lambda a, b, c: (c - a) ** 2 / np.exp(2 * b), 1),
]
CASES = {
    "ridge": (
        target(RIDGE, UNIT, UNIT),
        [(lambda a, b: a < 0.1, 0.1), (lambda a, b: (a - b) ** 2, 1e-8)],
    ),
    "banana": (target(BANANA, priors.uniform(-1, 1), WIDE), BANANA_MOMENTS),
    "screened": (target(BANANA, priors.uniform(-1, 1), WIDE, screened=True), BANANA_MOMENTS),
    "collapsed": (target(FUNNEL, FLAT, priors.normal(0, 1), FLAT, **FUNNEL_KEYS), FUNNEL_MOMENTS),
    "modes": (target(MODES, UNIT, UNIT), [(lambda a, b: a < 0.4, 0.8)]),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("seed", range(3))
def test_known_distributions(name, seed):
    assert worst_error(*CASES[name], seed) < 4


def test_the_harness_fails_a_broken_sampler(monkeypatch):
    break_the_sampler(monkeypatch)
    assert worst_error(*CASES["banana"]) > 4


def test_each_kind_of_prior_in_each_kind_of_block():
    def capped(rho):
        return (1 - min(rho, 0.999)) ** -0.9

    cut = stats.gamma(3, scale=1 / 0.003)
    chosen = target(
        PRIOR,
        priors.level(3),
        priors.log_normal(2, 0.5),
        priors.gamma(3, 0.003, 600, 2000),
        priors.correlation(1, 0.2),
        priors.correlation(1, 0.1, flat_above=0.999),
        parameters=np.array([0, 1]),
        nuisances=(np.array([2, 3]),),
        costly=(np.array([4]),),
        guess=np.array([np.nan] * 4 + [1.0]),
    )
    whole = integrate.quad(capped, 0, 1, points=[0.999])[0]
    expectations = [
        (lambda *v: v[0] == 2, 1 / 3),
        (lambda *v: v[1], 2 * math.exp(0.125)),
        (lambda *v: v[2], cut.expect(lb=600, ub=2000, conditional=True)),
        (lambda *v: np.exp(-v[3] / 4), 1 / 1.2),
        (lambda *v: np.exp(-v[4] / 4) > 0.999, 0.001 * capped(1) / whole),
    ]
    assert worst_error(chosen, expectations) < 4


def test_a_size_and_its_parts_keep_their_priors():
    size, part = priors.log_normal(0.1, 1.5), priors.log_normal(1, 2.5)
    each = UNIT, size._replace(parts=2), part, part
    chosen = target(PRIOR, *each, parameters=np.array([0]), nuisances=(np.arange(1, 4),))
    expectations = [
        (lambda *v: np.log(v[1]), math.log(0.1)),
        (lambda *v: np.log(v[1] / 0.1) ** 2, 1.5**2),
        (lambda *v: np.log(v[2]) ** 2, 2.5**2),
        (lambda *v: np.log(v[1] / 0.1) * np.log(v[3]), 0),
    ]
    assert worst_error(chosen, expectations) < 4


def test_a_collapsed_model_with_normals_that_overlap(monkeypatch):
    monkeypatch.setattr(Start, "modes", lambda start, *_: start.points[[0, 0, 0]])
    assert worst_error(*CASES["collapsed"]) < 4


def test_a_collapsed_model_crosses_a_funnel_in_fewer_iterations():
    chosen = CASES["collapsed"][0]
    plain = replace(chosen, new_collapsed=None)
    quick, slow = (  # one run's length varies by a factor of two
        stats.gmean([sample(each, Goal(ess=2000), seed)[1].iterations for seed in range(16)])
        for each in (chosen, plain)
    )
    assert quick < 0.75 * slow


def test_chains_that_warmed_up_on_a_collapsed_model_go_on_without_one():
    chosen = CASES["collapsed"][0]
    chains = Chains(chosen, seed=0, jobs=1)
    state = chains.start()
    for count in WARM_UP:
        state = chains.advance(state, count, keep=0)
    assert state.collapsed > 0.5
    plain = Chains(replace(chosen, new_collapsed=None), seed=0, jobs=1)
    handed_over = plain.advance(state, 200, keep=0)
    assert np.diff(handed_over.draws[..., 0]).astype(bool).mean() > 0.5


def test_a_parameter_that_is_not_integrated_out_moves_in_every_sweep():
    def ordinary_share(integrated, exploring):
        plan = plan_for(replace(CASES["collapsed"][0], integrated=integrated))
        return plan.schedule(np.ones(4), False, 0.9, exploring).shares[chain.EXACT]

    assert ordinary_share(OUTER, exploring=False) < 1
    assert ordinary_share(OUTER[:1], exploring=False) == ordinary_share(OUTER, exploring=True) == 1


@pytest.mark.parametrize("name", ["screened", "collapsed"])
def test_threads_and_resuming_change_nothing(name):
    chosen, states = CASES[name][0], []
    whole, _ = sample(chosen, Goal(ess=1500), 3, on_round=lambda state, _: states.append(state))
    assert len(states) > 4
    assert np.array_equal(whole, sample(chosen, Goal(ess=1500), 3, jobs=2)[0])
    for state in (states[0], states[-1]):
        assert np.array_equal(whole, sample(chosen, Goal(ess=1500), 3, resume=state)[0])


def test_the_cap_ends_a_run_that_has_not_converged():
    goal = replace(Goal(max_iterations=700), ess=50_000)
    _, convergence = sample(CASES["banana"][0], goal, 1)
    assert not convergence.converged
    assert 700 <= convergence.iterations <= 725


def test_chains_that_never_meet_are_given_up_early(monkeypatch):
    whole = Plan.schedule

    def only_local(*arguments):
        schedule = whole(*arguments)
        return schedule._replace(chance=schedule.chance * (schedule.kind == SINGLE_SITE))

    monkeypatch.setattr(Plan, "schedule", only_local)
    _, convergence = sample(CASES["ridge"][0], Goal(), 1)
    assert not convergence.converged
    assert convergence.iterations < Goal().max_iterations / 8


def test_a_search_stays_on_its_own_hill():
    """From the steep foot of a narrow peak, the gradient points far past it, to a plateau."""

    def density(x):
        return np.logaddexp(-(((x[:, 0] - 0.3) / 0.002) ** 2) / 2, 40 * (x[:, 0] - 1) - 5)

    flat = target(PRIOR, UNIT)
    top = _climb(flat, density, np.array([0.29]), np.array([0]), box_of(flat.priors))
    assert top == pytest.approx(0.3, abs=0.002)
