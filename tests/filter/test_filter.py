"""The filter on problems whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from problems import latin, measured, method, runs_of, sites_at, solve, task_of, unit_space

from mmu_cli.errors import BadInput
from mmu_cli.methods import steps
from mmu_cli.methods.filter.calibration import in_hull
from mmu_cli.methods.filter.prediction import draw_errors
from mmu_cli.methods.filter.record import FilterPosterior
from mmu_cli.methods.filter.responses import simulated
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.space import Output, Prior, Variable
from mmu_cli.problem.warnings import collected
from mmu_cli.scoring.summaries import moments
from mmu_cli.store import hdf5

BRIEF = {"chains": 10, "iterations": 3000, "draws": 100}
X = np.array([0.1, 0.4, 0.6, 0.9])


def simulator(x, theta):
    return np.sin(2 * x) + np.sinh(theta)


def chosen(samples=2000, discrepancy="none", draws=1000, **options):
    options = {"samples": samples, "discrepancy": BRIEF} | options
    return method(
        "bmars-filter", emulator=BRIEF, filter=options, discrepancy=discrepancy, draws=draws
    )


@pytest.fixture(scope="module")
def task():
    space, points = unit_space(1, 1), latin(60, 2, np.random.default_rng(0))
    runs = runs_of(space, points, simulator(*points.T))
    return task_of(chosen(), space, runs, measured(X, simulator(X, 0.3)))


def varied(task, values=None, **options):
    observations = task.observations if values is None else measured(X, values)
    return replace(task, method=chosen(**options), observations=observations)


def estimate(posterior):
    return np.array(moments(posterior.values[0], posterior.weight.T))


def predicted(task, x, quantity="reality", **given):
    prediction = solve(task, sites_at(x, **given))[1]
    return moments(prediction.of(quantity), prediction.weight)


def test_the_weights_find_the_parameter_and_a_product_is_sharper_than_a_sum(task):
    summed, multiplied, unweighted = (
        estimate(solve(varied(task, combine=each), sites_at([0.5]))[0])[:, 0]
        for each in ("sum", "product", "unweighted")
    )
    assert [summed[0], multiplied[0], unweighted[0]] == pytest.approx([0.3, 0.3, 0.5], abs=0.015)
    assert multiplied[1] < 0.7 * summed[1] < 0.05 * unweighted[1]


@pytest.mark.parametrize(("combine", "tolerance"), [("sum", 1e-9), ("unweighted", 0.02)])
def test_a_prediction_is_the_weighted_average_of_the_mean_emulator(task, combine, tolerance):
    posterior, prediction = solve(varied(task, combine=combine), sites_at([0.25]))
    theta = posterior.values[0]
    through, _ = task.emulator.parts[0].predict(np.column_stack([0.25 + 0 * theta, theta]))
    expected = moments(through, posterior.weight.T)
    found = moments(prediction.of("reality"), prediction.weight)
    assert np.array(found) == pytest.approx(np.array(expected), abs=tolerance)
    assert prediction.draws.shape[1] == 1000 and not prediction.of("discrepancy").any()


def test_a_measurement_adds_the_stated_error(task):
    reality, measurement = (
        predicted(task, [0.5], q, sd=0.1)[1] for q in ("reality", "measurement")
    )
    assert measurement == pytest.approx(np.hypot(reality, 0.1), rel=0.1)


def doubts(task):
    with collected() as warnings:
        solve(task, sites_at([0.5]))
    return {each.kind for each in warnings}


def test_an_error_that_is_not_stated_is_that_of_the_replicates(task):
    x = np.repeat(X, 2)
    replicated = replace(task, observations=measured(x, simulator(x, 0.3) + [0, 0.4] * 4))
    _, prediction = solve(replicated, sites_at([0.5]))
    errors = prediction.of("measurement") - prediction.of("reality")
    assert errors.std() == pytest.approx(0.4 / np.sqrt(2), rel=0.1)
    assert "no-error" not in doubts(replicated)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("sd", [np.nan, 0])
def test_an_error_that_nothing_shows_gets_a_warning(task, copies, sd):
    x = np.repeat(X, copies)
    alike = replace(task, observations=measured(x, simulator(x, 0.3), sd=sd))
    assert ("no-error" in doubts(alike)) == np.isnan(sd)


def test_intervals_with_no_width_get_a_warning(task):
    points = latin(10, 2, np.random.default_rng(0))
    runs = runs_of(task.space, points, np.full(10, 0.1))
    constant = task_of(chosen(), task.space, runs, task.observations)
    for each, flat in ((constant, True), (task, False)):
        assert ("no-spread" in doubts(each)) == flat


def test_errors_are_correlated_along_a_curve_and_not_between_outputs():
    given = {"output": [0, 0, 1, 2], "index": [0, 1, 0, np.nan], "experiment": 0, "sd": 1.0}
    seen = measured([0.5] * 4, [0] * 4, correlation_length=[2.0, 2, 2, 0], **given)
    errors = draw_errors(seen, seen, np.zeros((10_000, 4)), np.random.default_rng(0))
    expected = np.eye(4)
    expected[0, 1] = expected[1, 0] = np.exp(-1 / 2)
    assert np.cov(errors.T) == pytest.approx(expected, abs=0.05)


def test_with_no_weight_anywhere_the_samples_count_equally_and_a_warning_says_so(task):
    posterior, _ = solve(varied(task, X + 9), sites_at([0.5]))
    assert posterior.weight == pytest.approx(1 / 2000)
    assert "no-weight" in doubts(varied(task, X + 9))


def test_unphysical_samples_get_no_weight_unless_all_are(task):
    def bounded(low, **options):
        space = replace(task.space, outputs=(Output("y", low=low),))
        changed = varied(task, combine="unweighted", **options)
        return solve(replace(changed, space=space), sites_at([0.5]))[0]

    posterior = bounded(simulator(X[0], 0.6))
    assert posterior.values[0, posterior.weight[0] > 0].min() == pytest.approx(0.6, abs=0.02)
    assert bounded(simulator(X[0], 0.6), physical=False).weight.all()
    with collected() as warnings:
        bounded(99)
    assert "unphysical output was not applied" in warnings[0].message


def test_local_weights_follow_a_parameter_that_drifts(task):
    truth = simulator(X, np.array([0.2, 0.2, 0.8, 0.8]))
    for combine in ("sum", "product"):
        mean, sd = predicted(varied(task, truth, local=0.05, combine=combine), X)
        assert mean == pytest.approx(truth, abs=0.02) and sd.max() < 0.03
    assert np.abs(predicted(varied(task, truth), X)[0] - truth).min() > 0.15


def test_a_second_bmars_takes_up_the_discrepancy_and_spreads_add_in_quadrature(task, tmp_path):
    x = np.linspace(0, 1, 12)
    biased = measured(x, simulator(x, 0.3) + 2 + x + 0.1 * (-1) ** np.arange(12))
    task = replace(task, method=chosen(discrepancy="bmars", draws=4000), observations=biased)
    posterior, prediction = solve(task, sites_at([0.5]))
    emulator, discrepancy, reality = (
        moments(each, prediction.weight) for each in prediction.draws[:3]
    )
    assert reality[0] == pytest.approx(simulator(0.5, 0.3) + 2.5, abs=0.06)
    assert reality[1] == pytest.approx(np.hypot(emulator[1], discrepancy[1]), rel=0.02)
    hdf5.write(tmp_path / "posterior.h5", posterior, {})
    read = hdf5.read(tmp_path / "posterior.h5", FilterPosterior)
    again = [
        steps.predict(task, each, sites_at([0.2]), np.random.default_rng(0), Runtime()).draws
        for each in (posterior, read)
    ]
    assert np.array_equal(*again)


def test_predictions_can_go_through_the_simulator(task):
    def simulate(x, theta):
        return runs_of(task.space, np.hstack([x, theta]), simulator(x, theta) + 10)

    task, rng = varied(task, through="simulator"), np.random.default_rng(0)
    posterior = steps.calibrate(task, rng, Runtime())
    prediction = steps.predict(task, posterior, sites_at(X[::-1]), rng, Runtime(simulate=simulate))
    mean, _ = moments(prediction.of("reality"), prediction.weight)
    assert mean == pytest.approx(simulator(X[::-1], 0.3) + 10, abs=0.02)


def test_a_simulated_curve_is_interpolated_to_each_site(task):
    def simulate(x, theta):
        grid = np.array([0.0, 1.0, 3.0])
        return runs_of(task.space, np.hstack([x, theta]), x + theta * grid, grid=grid)

    sites, theta = sites_at([0.7, 0.2, 0.7], index=np.array([3, 0.25, 2])), np.array([[0.5], [1]])
    values = simulated(task, sites, theta, Runtime(simulate=simulate))
    assert values == pytest.approx(sites.x[:, 0] + theta * sites.index)


def test_too_many_weights_are_refused(task):
    many = measured(np.zeros(101), np.zeros(101))
    with pytest.raises(BadInput, match=r"lower filter\.samples"):
        solve(replace(task, method=chosen(samples=10**6), observations=many), sites_at([0.5]))


def test_samples_follow_the_prior_the_constraints_and_the_hull():
    space = unit_space(1, 2)
    narrow = Variable("t1", 0, 1, prior=Prior("normal", 0.5, 0.05))
    space = replace(space, parameters=(space.parameters[0], narrow), constraints=("t0 < 0.6",))
    points = 0.2 + 0.6 * latin(20, 3, np.random.default_rng(0))
    runs, unweighted = runs_of(space, points, points.sum(axis=1)), {"combine": "unweighted"}
    task = task_of(chosen(**unweighted), space, runs, measured([0.5], [1.5]))
    theta = solve(task, sites_at([0.5]))[0].values[0]
    assert theta.mean(axis=0) == pytest.approx([0.3, 0.5], abs=0.015)
    assert theta[:, 1].std() == pytest.approx(0.05, rel=0.06) and theta[:, 0].max() < 0.6
    within = solve(varied(task, samples=200, hull=True), sites_at([0.5]))[0].values[0]
    assert in_hull(points[:, 1:], within).all() and not in_hull(points[:, 1:], theta[:200]).all()
    with pytest.raises(BadInput, match="under 1 in 100 draws"):
        solve(replace(task, space=replace(space, constraints=("t0 > 2",))), sites_at([0.5]))


def test_curves_levels_and_outputs_in_other_units_are_weighed_together():
    grid, points = np.linspace(0, 1, 9), latin(90, 2, np.random.default_rng(0))
    points[:, 0] = np.floor(3 * points[:, 0])
    space = replace(
        unit_space(0, 2),
        parameters=(Variable("form", 0, 2, ("a", "b", "c")), Variable("rate", 0, 1)),
        outputs=(Output("curve", index="time"), Output("scalar")),
    )

    def curve(form, rate, time):
        return np.exp(-rate * time) + (form == 1) * time**2

    def weights(unit):
        runs = runs_of(space, points, curve(*points.T[:, :, None], grid), grid=grid)
        scalar = runs_of(space, points, unit * (np.exp(points[:, 1]) + (points[:, 0] == 1)))
        runs = replace(runs, responses=runs.responses + scalar.responses)
        values = [*curve(1, 0.4, np.array([0.5, 1.0])), unit * (np.exp(0.4) + 1)]
        sites = {"output": np.array([0, 0, 1]), "index": np.array([0.5, 1, np.nan])}
        data = measured(np.zeros((3, 0)), values, experiment=0, **sites)
        posterior, prediction = solve(
            task_of(chosen(discrepancy="bmars", combine="product"), space, runs, data), data
        )
        assert moments(prediction.of("reality"), prediction.weight)[0] == pytest.approx(
            values, 0.02
        )
        return posterior

    posterior = weights(1.0)
    assert estimate(posterior)[0] == pytest.approx([1, 0.4], abs=0.03)
    assert weights(2.0**30).weight == pytest.approx(posterior.weight)


def test_threads_change_nothing(task):
    one, three = (
        steps.calibrate(task, np.random.default_rng(0), Runtime(jobs=jobs)) for jobs in (1, 3)
    )
    assert np.array_equal(one.weight, three.weight)
