"""The lines along which bands are drawn go through settings that were measured."""

from itertools import product

import numpy as np

from mmu_cli.problem.space import Space, Variable
from mmu_cli.workflow.profiles import line_settings

RANGES = Variable("load", 0, 9), Variable("current", 0, 9)


def test_every_sweep_of_the_most_swept_input_gets_a_line():
    settings = np.array(list(product([1.0, 5.0], [2.0, 4.0, 6.0])))
    assert line_settings(1, Space(RANGES, (), ()), settings)[:, 0].tolist() == [1, 5]
    assert len(line_settings(0, Space(RANGES, (), ()), settings)) == 1


def test_scattered_settings_get_one_line_through_the_most_central():
    settings = np.array([[0, 1], [1, 8], [4, 5], [8, 0], [9, 9.0]])
    for column in range(2):
        assert line_settings(column, Space(RANGES, (), ()), settings).tolist() == [[4, 5]]


def test_each_group_gets_a_line_even_if_it_is_new():
    space = Space((*RANGES, Variable("batch", 0, 2, ("a", "b", "new"))), (), (), group=2)
    settings = np.array([[1, 2, 0], [3, 4, 0], [5, 6, 0], [9, 9, 1.0]])
    assert line_settings(0, space, settings)[:, 2].tolist() == [0, 1, 2]
