import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from mmu_cli.problem.results import Posterior, Unknown
from mmu_cli.problem.space import Output, Space, Variable
from mmu_cli.scoring.metrics import METRICS, score_sites
from mmu_cli.scoring.scorecard import PARAMETER_METRICS, named_parameters, parameter_scores
from mmu_cli.scoring.scores.standard import LEVELS

NORMAL = stats.norm.ppf((np.arange(4000) + 0.5) / 4000)[:, None]
EVEN = np.full_like(NORMAL, 1 / len(NORMAL))


def scores(draws, weight, targets):
    return dict(zip(METRICS, score_sites(draws, weight, np.array(targets)).metrics(), strict=True))


@pytest.mark.parametrize("target", [0.0, -1.0, 3.0])
def test_scores_of_a_normal_match_their_closed_forms(target):
    found = scores(NORMAL, EVEN, [[target]])
    crps = target * (2 * stats.norm.cdf(target) - 1) + 2 * stats.norm.pdf(target) - np.pi**-0.5
    assert found["crps"] == pytest.approx(crps, abs=1e-4)
    assert found["rmse"] == pytest.approx(abs(target), abs=1e-9)
    for level in LEVELS:
        half = stats.norm.ppf(0.5 + level / 200)
        penalty = 2 / (1 - level / 100) * max(abs(target) - half, 0)
        assert found[f"coverage{level}"] == (abs(target) < half)
        assert found[f"width{level}"] == pytest.approx(2 * half, abs=1e-4)
        assert found[f"interval_score{level}"] == pytest.approx(2 * half + penalty, abs=1e-3)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 30), st.sampled_from([1e-12, 1.0, 1e9]))
def test_crps_is_the_energy_score_in_any_units(seed, count, scale):
    rng = np.random.default_rng(seed)
    draws, weight = scale * rng.normal(size=count).round(1), rng.dirichlet(np.ones(count))
    target = scale * rng.normal()
    energy = weight @ abs(draws - target) - weight @ abs(draws - draws[:, None]) @ weight / 2
    found = scores(draws[:, None], weight[:, None], [[target]])
    assert found["crps"] == pytest.approx(energy, rel=1e-9, abs=0)


def test_every_replicate_counts_once_and_a_missing_one_not_at_all():
    targets = np.array([[0, -3, np.nan], [3, np.nan, np.nan], [0, np.nan, np.nan]])
    counted = score_sites(np.tile(NORMAL, 3), np.tile(EVEN, 3), targets)
    assert counted.metrics()[METRICS.index("coverage90")] == 0.5
    assert counted.metrics()[METRICS.index("rmse")] == pytest.approx(np.sqrt(18 / 4))
    assert (counted.below.tolist(), counted.above.tolist()) == ([0, 1, 0], [1, 0, 0])
    assert np.isnan(counted.metrics(np.array([False, False, True]))).all()


def test_parameters_are_scored_by_group_and_levels_by_their_probability():
    parameters = (Variable("a", -9, 9), Variable("b", -9, 9), Variable("kind", 0, 1, ("x", "y")))
    space = Space((Variable("lab", 0, 1, ("p", "q")),), parameters, (Output("y"),), group=0)
    unknowns = (Unknown("a", 0), Unknown("b[p]", 1, 0), Unknown("b[q]", 1, 1), Unknown("kind", 2))
    values = np.hstack([NORMAL, NORMAL, NORMAL + 3, stats.norm.ppf(0.25) < NORMAL])
    posterior = Posterior(unknowns, values[None], EVEN.T)
    named = named_parameters(space, parameter_scores(space, posterior, np.array([[1.0, 0, 1]] * 2)))
    found = {name: dict(zip(PARAMETER_METRICS, row, strict=True)) for name, row in named.items()}
    assert list(found) == ["a", "b[p]", "b[q]", "kind"]
    assert found["a"]["rank"] == pytest.approx(stats.norm.cdf(1), abs=1e-3)
    assert (found["b[p]"]["coverage90"], found["b[q]"]["coverage90"]) == (1, 0)
    assert found["kind"]["probability"] == pytest.approx(0.75)
    assert np.isnan(found["kind"]["coverage90"])
