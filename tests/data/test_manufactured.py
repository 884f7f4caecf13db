import numpy as np
import pytest
from scipy import stats
from scipy.stats import truncnorm

from mmu_cli.errors import BadInput
from mmu_cli.problem.quantiles import quantile
from mmu_cli.problem.space import Output, Prior, Space, Variable
from mmu_cli.spec.experiments import Experiments
from mmu_cli.stages.generate_experiments import make_experiments
from mmu_cli.store.fingerprint import fingerprint
from mmu_cli.workflow.manufacture.reality import Reality
from mmu_cli.workflow.manufacture.universe import manufacture
from mmu_cli.workflow.tables.columns import experiments_rows

GROUPED = {"inputs": {"x": {"range": [0, 4]}, "lab": {"levels": ["p", "q"]}}, "groups": "lab"}
CURVE = {"reality": "curve", "outputs": {"y": {"index": "t"}}}


def errors(spec, trial=None):
    evidence, truth = make_experiments(spec, trial)
    return evidence.observations.value - truth.train


def table(truth):
    return {
        column.name: [column.levels[int(at)] for at in column.values]
        if column.levels
        else column.values.tolist()
        for column in truth.table
    }


def test_listed_hidden_values_are_each_measured_and_averaged_over(spec_of):
    experiments = {"test": {"x": [3]}, "hidden": {"h": [0, 2]}, "replicates": 2}
    evidence, truth = make_experiments(spec_of(experiments, "square"))
    assert evidence.observations.value.tolist() == [1, 5, 1, 5, 2, 6, 2, 6]
    assert evidence.observations.experiment.tolist() == list(range(8))
    assert evidence.observations.sd.tolist() == [0] * 8
    assert truth.train.tolist() == [3] * 4 + [4] * 4
    assert (truth.test.tolist(), truth.measured.ravel().tolist()) == ([5], [3, 7, 3, 7])
    assert table(truth) == {
        "set": ["train"] * 4 + ["test"] * 2,
        "x": [1, 1, 2, 2, 3, 3],
        "h": [0, 2] * 3,
        "y": [1, 5, 2, 6, 3, 7],
    }


@pytest.mark.parametrize(
    ("written", "exact"),
    [
        ({"range": [1, 3]}, stats.uniform(1, 2)),
        ({"distribution": "log-uniform", "range": [1, 9]}, stats.loguniform(1, 9)),
        ({"distribution": "normal", "mean": 2, "sd": 1}, stats.norm(2, 1)),
        ({"distribution": "normal", "mean": 0, "sd": 1, "range": [0, 2]}, stats.truncnorm(0, 2)),
        ({"distribution": "log-normal", "mean": 0, "sd": 0.2}, stats.lognorm(0.2)),
    ],
)
def test_drawn_hidden_values_follow_their_distribution(spec_of, written, exact):
    spec = spec_of({"train": {"x": [0]}, "hidden": {"h": written}, "replicates": 300}, "square")
    evidence, truth = make_experiments(spec)
    drawn = np.array(table(truth)["h"])
    assert stats.kstest(drawn, exact.cdf).pvalue > 0.001
    assert evidence.observations.value == pytest.approx(drawn**2)
    assert truth.test == pytest.approx(exact.moment(2), rel=0.005)


@pytest.mark.parametrize(
    ("shape", "exact"),
    [
        ("normal", stats.norm()),
        ("uniform", stats.uniform(-(3**0.5), 2 * 3**0.5)),
        ("student-t", stats.t(4, scale=0.5**0.5)),
    ],
)
def test_every_shape_of_noise_has_the_sd_asked_for(spec_of, shape, exact):
    spec = spec_of({"replicates": 10_000, "noise": {"sd": 0.5, "distribution": shape}})
    assert exact.std() == pytest.approx(1)
    assert stats.kstest(errors(spec) / 0.5, exact.cdf).pvalue > 0.001


def test_blunders_spoil_a_share_of_the_training_measurements_and_nothing_else(spec_of):
    def made(**noise):
        experiments = {"test": {"x": [3]}, "replicates": 1000, "noise": {"sd": 0.5} | noise}
        return make_experiments(spec_of(experiments))

    (clean, truth), (spoilt, same_truth) = made(), made(blunders=0.1, blunder_size=8)
    shifts = (spoilt.observations.value - clean.observations.value) / 0.5
    assert np.mean(shifts != 0) == pytest.approx(0.1, abs=0.02)
    sizes = np.abs(shifts[shifts != 0])
    assert stats.kstest(sizes, stats.loguniform(4, 16).cdf).pvalue > 0.001
    assert abs(np.sign(shifts).sum()) < 50
    assert spoilt.observations.sd.tolist() == clean.observations.sd.tolist()
    assert same_truth.measured.tolist() == truth.measured.tolist()


def test_a_hidden_switch_reaches_reality_as_a_boolean(spec_of):
    _, truth = make_experiments(spec_of({"hidden": {"h": [False, True]}}, "square"))
    assert (table(truth)["h"], table(truth)["y"]) == (["False", "True"] * 2, [1, 2, 2, 3])


def test_a_swept_sd_keeps_the_draws_and_a_new_trial_does_not(spec_of):
    small, large = (spec_of({"noise": {"sd": sd}}) for sd in (0.1, 0.5))
    assert errors(large, 3) == pytest.approx(5 * errors(small, 3))
    assert errors(spec_of({"noise": {"relative": 0.1}}), 3) == pytest.approx(
        [2, 4] * errors(small, 3)
    )
    assert not np.isin(errors(small, 4), errors(small, 3)).any()


def test_relative_noise_is_stated_without_giving_the_truth_away(spec_of):
    evidence, _ = make_experiments(spec_of({"noise": {"relative": 0.1}, "test": {"x": [3]}}))
    assert evidence.observations.sd == pytest.approx(0.1 * evidence.observations.value)
    assert np.isnan(evidence.test.sd).all()
    assert evidence.test.relative_sd.tolist() == [0.1]


def test_each_output_has_its_own_noise_and_statement(spec_of):
    noise = {"y": {"sd": 1, "stated": 3}, "z": {"sd": 1, "bias": 2, "stated": "unknown"}}
    seen = make_experiments(spec_of({"noise": noise}, "pair", outputs=["y", "z"]))[0].observations
    np.testing.assert_array_equal(seen.sd, [3, np.nan, 3, np.nan])
    assert np.isnan(seen.bias_sd).all()


def test_a_bias_is_shared_by_training_and_test_measurements(spec_of):
    evidence, truth = make_experiments(spec_of({"noise": {"bias": 1}, "test": {"x": [3]}}))
    bias = truth.measured[0, 0] - 6
    assert bias != 0
    assert evidence.observations.value == pytest.approx([2 + bias, 4 + bias])
    assert evidence.observations.bias_sd.tolist() == [1, 1]


def test_reordering_keys_changes_nothing(spec_of):
    def backwards(entry):
        return (
            {k: backwards(v) for k, v in reversed(entry.items())} if type(entry) is dict else entry
        )

    experiments = {"train": {"lhs": 5}, "test": {"x": [1, 2], "w": [3, 4]}, "noise": {"sd": 1}}
    inputs = {"x": {"range": [0, 4]}, "w": {"range": [0, 5]}}
    made = [
        make_experiments(spec_of(order(experiments), "plane", inputs=order(inputs)))
        for order in (dict, backwards)
    ]
    assert len({fingerprint(evidence, truth.measured) for evidence, truth in made}) == 1


def test_each_curve_keeps_its_own_grid_unless_the_points_give_one(spec_of):
    evidence, truth = make_experiments(spec_of({"test": {"x": [2], "t": [1, 3]}}, **CURVE))
    assert evidence.observations.index.tolist() == [0, 1, 4, 0, 2, 4]
    assert evidence.observations.experiment.tolist() == [0, 0, 0, 1, 1, 1]
    assert (evidence.test.index.tolist(), truth.test.tolist()) == ([1, 3], [2, 6])
    with pytest.raises(BadInput, match="only from 0 to 4"):
        make_experiments(spec_of({"test": {"x": [2], "t": [5]}}, **CURVE))


def test_errors_are_correlated_along_a_curve_and_not_between_curves(spec_of):
    index = np.array([3, 0, 1])
    experiments = {
        "train": {"x": [1, 2], "t": index.tolist()},
        "replicates": 4000,
        "noise": {"sd": 1, "correlation_length": 2},
    }
    by_replicate = np.hstack(errors(spec_of(experiments, **CURVE)).reshape(2, -1, 3))
    expected = np.kron(np.eye(2), np.exp(-abs(index[:, None] - index) / 2))
    assert np.cov(by_replicate.T) == pytest.approx(expected, abs=4 * (2 / 4000) ** 0.5)


@pytest.mark.parametrize("per_group", [False, True])
def test_a_parameters_truth_follows_the_constant_varied(spec_of, per_group):
    experiments = {"train": {"x": [1], "lab": ["p", "q"]}, "group_constants": {"q": {"shift": 9}}}
    trials = {"vary": {"slope": {"range": [1, 3], "per_group": per_group}}}
    spec = spec_of(experiments, trials=trials, **GROUPED)
    assert make_experiments(spec)[1].train.tolist() == [2, 11]
    truth = make_experiments(spec, trial=0)[1]
    assert truth.train - [0, 9] == pytest.approx(truth.parameters[:, 0])
    assert len(set(truth.parameters[:, 0]) - {2}) == 1 + per_group


def test_a_group_is_measured_only_in_what_its_simulator_gives(spec_of):
    model = {"python": "models.py:line", "design": {"lhs": 5}}
    simulator = {"by_group": {"p": model | {"gives": ["y"]}, "q": model | {"gives": ["z"]}}}
    train = {"x": [2], "lab": ["p", "q"]}
    spec = spec_of({"train": train}, "pair", outputs=["y", "z"], simulator=simulator, **GROUPED)
    assert make_experiments(spec)[0].observations.value.tolist() == [2, 200]


def test_a_study_may_have_no_inputs(spec_of):
    evidence, truth = make_experiments(
        spec_of({"train": {}, "replicates": 3}, "constant", inputs={})
    )
    assert evidence.observations.x.shape == (3, 0)
    assert (truth.test.tolist(), evidence.held_out) == ([5], False)


@pytest.mark.parametrize(
    ("experiments", "message"),
    [
        ({"noise": {"sd": 1, "relative": 1}}, "not both"),
        ({"noise": {"sdd": 1}}, "did you mean 'sd'"),
        ({"noise": {"yy": {"sd": 1}}}, "not an output"),
        ({"noise": {"correlation_length": 1}}, "along a curve"),
        ({"hidden": {"x": [1]}}, "this is an input"),
        ({"hidden": {"h": {"distribution": "normal"}}}, "`mean` and `sd`"),
        ({"group_constants": {"p": {"shift": 1}}}, "not a group"),
        ({"replicates": 10**6}, "2,000,000 measurements"),
        ({"hidden": {name: list(range(100)) for name in "abcdef"}}, "values of reality"),
    ],
)
def test_bad_experiments_are_named(spec_of, experiments, message):
    with pytest.raises(BadInput, match=message):
        make_experiments(spec_of(experiments))


def test_a_universe_needs_no_spec():
    class Line:
        title, outputs = "a line", (Output("y"),)

        def run(self, runs):
            return ((run, {"y": 3 * run.values["x"]}) for run in runs)

    space = Space((Variable("x", 0, 4),), (Variable("slope", 0, 4),), Line.outputs)
    reality = Reality(space, Line(), Experiments(replicates=400, noise={"sd": 0.5}))
    made = manufacture(reality, {"x": np.array([1.0, 2.0])}, {"x": np.array([4.0])})
    errors = made.evidence.observations.value - 3 * made.evidence.observations.x[:, 0]
    assert (len(errors), made.truth.test.tolist()) == (800, [12])
    assert errors.std() == pytest.approx(0.5, rel=0.1)


@pytest.mark.parametrize("ends", [(0.5, 3.0), (9.0, 12.0), (1e-3, 0.1)])
@pytest.mark.parametrize("kind", ["normal", "log-normal"])
def test_quantiles_are_scipys(kind, ends):
    shares, scale = np.linspace(0.001, 0.999, 9), np.log if kind == "log-normal" else np.array
    found = quantile(Variable("k", *ends, prior=Prior(kind, 1.0, 0.7)), shares)
    exact = truncnorm.ppf(shares, *(scale(ends) - 1.0) / 0.7, 1.0, 0.7)
    assert scale(found) == pytest.approx(exact, rel=1e-9)


@pytest.mark.parametrize("outputs", [["y", "z"], ["z", "y"]])
def test_a_covariance_with_no_names_is_in_the_order_of_the_exported_table(spec_of, outputs):
    noise = {"covariance": np.diag([1, 4, 9, 16]).tolist()}
    spec = spec_of({"noise": noise}, "pair", outputs=outputs)
    table = experiments_rows(spec, make_experiments(spec)[0].observations)
    assert [table[f"{name}_sd"].tolist() for name in outputs] == [[1, 3], [2, 4]]
