"""The measured region holds every measurement, and leaves out what a design plainly missed."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from problems import latin, sites_at, unit_space

from mmu_cli.designs.measured_region import MeasuredRegion
from mmu_cli.problem.space import Variable

METALS = replace(unit_space(0, 0), inputs=(Variable("x", 0, 1), Variable("m", 0, 2, tuple("abc"))))
ARMS = np.array([[0, 0], [0.5, 0], [1, 0], [0, 0.5], [0, 1]])


def nearest(space, measured, asked):
    return MeasuredRegion(space, sites_at(measured)).nearest(sites_at(asked)).x


@given(st.integers(0, 2**32), st.integers(1, 9))
def test_no_measurement_is_moved_and_no_site_stays_outside_the_box(seed, count):
    rng = np.random.default_rng(seed)
    space = replace(METALS, inputs=(*METALS.inputs, Variable("rate", 1e-6, 1)))

    def some(count):
        x = [rng.random(count), rng.integers(3, size=count), 10 ** rng.uniform(-6, 0, count)]
        return sites_at(np.transpose(x), index=rng.random(count))

    measured = some(count)
    region = MeasuredRegion(space, measured)
    same, moved = region.nearest(measured), region.nearest(some(30))
    assert (same.x == measured.x).all() and (same.index == measured.index).all()
    assert moved.x == pytest.approx(moved.x.clip(measured.x.min(axis=0), measured.x.max(axis=0)))
    assert np.isin(moved.x[:, 1], measured.x[:, 1]).all()


def test_one_factor_at_a_time_leaves_the_far_corner_out():
    found = nearest(unit_space(2, 0), ARMS, [[0.4, 0.4], [0.9, 0.7], [2, 2]])
    assert found == pytest.approx(np.array([[0.4, 0.4], [0.6, 0.4], [0.5, 0.5]]))


def test_about_a_central_baseline_it_leaves_every_corner_out():
    cross = [[0.5, 0.5], [0, 0.5], [1, 0.5], [0.5, 0], [0.5, 1]]
    found = nearest(unit_space(2, 0), cross, [[0, 0], [1, 0], [0.6, 0.7]])
    assert found == pytest.approx(np.array([[0.25, 0.25], [0.75, 0.25], [0.6, 0.7]]))


def test_an_input_in_decades_has_its_corner_in_the_logarithm():
    space = replace(METALS, inputs=(Variable("x", 0, 1), Variable("rate", 1, 1e4)))
    arms = [[1, 1], *([0, 10**k] for k in range(5))]
    assert nearest(space, arms, [[1, 1e4]])[0] == pytest.approx([0.5, 100])


def test_a_level_is_measured_only_over_its_own_range_unless_it_is_a_group():
    measured, asked = (
        [[0, 0], [0.5, 0], [1, 0], [0.1, 1], [0.2, 1], [0.25, 1]],
        [[0.9, 0], [0.9, 1], [0, 1], [0.9, 2]],
    )
    assert nearest(METALS, measured, asked) == pytest.approx(
        np.array([[0.9, 0], [0.25, 1], [0, 1], [0.9, 0]])
    )
    assert nearest(replace(METALS, group=1), measured, asked).tolist() == asked


def test_a_level_with_one_setting_is_measured_only_there():
    found = nearest(METALS, [[0, 0], [1, 0], [0.2, 1], [0.2, 1]], [[0.9, 1]])
    assert found[0] == pytest.approx([0.2, 1])


@pytest.mark.parametrize("count", [6, 12, 30])
def test_a_space_filling_design_seldom_has_gaps(count):
    rng, level = np.random.default_rng(0), np.arange(count) % 3
    space = replace(METALS, inputs=(*METALS.inputs, Variable("z", 0, 1), Variable("w", 0, 1)))
    designs = (sites_at(np.insert(latin(count, 3, rng), 1, level, axis=1)) for _ in range(200))
    assert sum(MeasuredRegion(space, each).has_gaps for each in designs) < 50
