"""The reversible-jump sampler against known distributions, and its ratios against direct solves."""

from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from bmars.spline_oracle import design_of, explained, friedman, log_marginal
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from mmu_cli.bmars import proposals, span
from mmu_cli.bmars.chain import Chain
from mmu_cli.bmars.factors import COLUMN, DEGREE, INDICATOR, PLACE, UNUSED
from mmu_cli.bmars.model import Priors, model_of
from mmu_cli.bmars.moves import log_evidence


def mixed_model(rng, runs=60, levels=(0, 0, 0, 0, 0, 4), **priors):
    points = rng.random((runs, len(levels)))
    points = np.where(levels, np.floor(points * levels), points)
    values = friedman(points) + 3 * (points[:, -1] == 1) + rng.normal(size=runs)
    return model_of(points, np.array(levels), stats.zscore(values), Priors(**priors))


def present(chain):
    return chain.work.span.functions[chain.work.span.slots[: chain.state.size]]


def visit(model, count, thin=20):
    chain = Chain(model, np.random.default_rng(0))
    for _ in range(count):
        chain.advance(thin)
        yield chain


def fits(seen, expected):
    """Whether counts follow a distribution. The level allows for some autocorrelation."""
    counts = np.array([seen[key] for key in expected])
    assert counts.sum() == seen.total()
    chances = np.array(list(expected.values()))
    return stats.chisquare(counts, counts.sum() * chances / chances.sum()).pvalue > 1e-4


@pytest.mark.parametrize("most", [1000, 2])
def test_without_data_the_number_of_functions_is_negative_binomial(most):
    model = mixed_model(np.random.default_rng(0), most_functions=most)._replace(prior_only=True)
    seen = Counter(min(chain.state.size - 1, 4) for chain in visit(model, 12_000, thin=60))
    prior = stats.nbinom(10, 10 / 11)
    assert prior.pmf(range(4)) == pytest.approx([0.3855, 0.3505, 0.1752, 0.0637], abs=1e-4)
    expected = dict(enumerate([*prior.pmf(range(4)), prior.sf(3)][: most + 1]))
    assert fits(seen, expected)
    assert not fits(seen, expected | {0: expected[0] * 1.2})


def test_without_data_orders_columns_degrees_and_subsets_follow_their_priors():
    """With many functions present, proposals strongly favour the orders and columns in use."""
    levels, rng = (0, 0, 0, 0, 3, 4), np.random.default_rng(1)
    model = mixed_model(rng, levels=levels, function_rate=(120.0, 10.0), degrees=(0, 2))
    chains = visit(model._replace(prior_only=True), 5000, thin=200)
    drawn = np.array([rng.choice(present(chain)[1:]) for chain in chains if chain.state.size > 1])
    columns = Counter(tuple(sorted(set(each[:, COLUMN]) - {UNUSED})) for each in drawn)
    expected = {}
    for hinges, indicators in list(product(range(4), range(3)))[1:]:
        sets = list(product(combinations(range(4), hinges), combinations((4, 5), indicators)))
        expected |= {first + second: 1 / len(sets) for first, second in sets}
    assert fits(columns, expected)
    subsets = Counter(drawn[drawn[:, :, COLUMN] == 5][:, PLACE])
    assert fits(subsets, {bits: 1 / {1: 4, 2: 6, 3: 4}[bits.bit_count()] for bits in range(1, 15)})
    assert fits(Counter(drawn[drawn[:, 0, DEGREE] != INDICATOR, 0, DEGREE]), {0: 0.5, 2: 0.5})


def test_the_posterior_of_a_tiny_problem_matches_enumeration():
    """Every set of up to two hinges, with τ integrated numerically."""
    x, values = np.linspace(0, 1, 6)[:, None], stats.zscore([0.0, 0.5, 0.2, 1.0, 2.4, 3.0])
    model = model_of(x, np.zeros(1), values, Priors(most_functions=2, function_rate=(10.0, 2.0)))
    hinges = [(0, 1, 1, run) for run in range(5)] + [(0, 1, -1, run) for run in range(1, 6)]
    shape, rate = model.coefficient_precision
    precisions = stats.gamma(shape, scale=1 / rate).ppf((np.arange(400) + 0.5) / 400)
    expected = {}
    for chosen in (each for count in range(3) for each in combinations(hinges, count)):
        design = design_of(np.array([(UNUSED,) * 4, *chosen])[:, None], model)
        if np.linalg.matrix_rank(design) > len(chosen):
            evidence = np.mean([np.exp(log_marginal(design, model, each)) for each in precisions])
            prior = (
                stats.nbinom(10, 2 / 3).pmf(len(chosen)) * max(1, len(chosen)) / 12 ** len(chosen)
            )
            expected[frozenset(chosen)] = prior * evidence
    chains = visit(model, 15_000, thin=60)
    seen = Counter(frozenset(map(tuple, present(chain)[1:, 0].tolist())) for chain in chains)
    assert fits(seen, expected)
    assert not fits(seen, {key: each * 1.3 ** len(key) for key, each in expected.items()})


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([(1,), (0, 1), (2, 3)]))
def test_the_cheap_ratios_match_direct_solves(seed, degrees):
    rng = np.random.default_rng(seed)
    model = mixed_model(rng, degrees=degrees)
    chain = Chain(model, rng)
    chain.advance(1500)
    (now, usage, new), (size, precision, _) = chain.work, chain.state
    design, position = design_of(present(chain), model), rng.integers(1, size)
    gain = np.nan
    while np.isnan(gain):
        proposals.draw_function(usage, model, new.function, rng)
        gain = span.gain(now, model, new, size, False)
    loss = span.loss(now, position, size)
    larger = np.column_stack([design, design_of([new.function], model)])
    for change, after in [
        (gain, larger),
        (-loss, np.delete(design, position, axis=1)),
        (span.gain(now, model, new, size, True) - loss, np.delete(larger, position, axis=1)),
    ]:
        direct = log_marginal(after, model, precision) - log_marginal(design, model, precision)
        cheap = log_evidence(now, model, size, precision, change, after.shape[1] - size)
        assert cheap == pytest.approx(direct, abs=1e-5)


def test_rounding_does_not_build_up_in_a_long_chain():
    model = mixed_model(np.random.default_rng(2), runs=200)
    chain = Chain(model, np.random.default_rng(3))
    chain.advance(300_000)
    size, design = chain.state.size, design_of(present(chain), model)
    lower, fit = np.tril(chain.work.span.lower[:size, :size]), chain.work.span.fit[:size]
    assert lower @ lower.T == pytest.approx(design.T @ design, abs=1e-9)
    assert fit @ fit == pytest.approx(explained(design, model.values), rel=1e-10)
    assert (design > 0).sum(axis=0).min() >= 20


def test_coefficients_are_drawn_from_their_conditional_normal():
    model = mixed_model(np.random.default_rng(4))
    chain = Chain(model, np.random.default_rng(5))
    chain.advance(2000)
    chain.state = chain.state._replace(precision=0.5)
    design = design_of(present(chain), model)
    mean = np.linalg.lstsq(design, model.values)[0] / 1.5
    draws = np.array([chain.draw().coefficients for _ in range(2000)])
    lengths = np.sum(((draws - mean) @ design.T) ** 2, axis=1) * 1.5 / chain.state.variance
    assert stats.kstest(lengths, stats.chi2(len(mean)).cdf).pvalue > 1e-3
