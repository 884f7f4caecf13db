"""The findings in docs/thesis.md. Bounds were set on seeds 1, 2 and 101 to 103, not on these."""

import functools

import pytest

from benchmarks import thesis

SEEDS = (201, 202, 203)
LONG = [pytest.param(seed, marks=pytest.mark.study) for seed in SEEDS]
quick = pytest.mark.parametrize("seed", [SEEDS[0], *LONG[1:]])
long = pytest.mark.parametrize("seed", LONG)


@functools.cache
def found(study, seed, method):
    figures = thesis.measure(study, seed, method)[method]
    is_filter = "share weighted" in figures  # which has no chains
    assert is_filter or figures["converged"]
    return figures


@quick
def test_perfect_measurements_sharpen_the_parameters_and_bias_the_diffusion_coefficient(seed):
    gpmsa = found("perfect", seed, "gpmsa")
    assert gpmsa["D"] == pytest.approx(0.309, abs=0.004) and gpmsa["sd of D"] < 0.008
    assert gpmsa["sigma_a"] == pytest.approx(0.0105, abs=0.0004)
    assert gpmsa["discrepancy"] < 0.001


@quick
def test_a_stationary_emulator_interpolates_poorly(seed):
    gpmsa = found("perfect", seed, "gpmsa")
    assert gpmsa["training rmse"] < 0.003 and gpmsa["rmse"] > 0.04
    assert gpmsa["width"] > 25 * gpmsa["training width"]


@quick
def test_gp_interpolates_well_and_covers(seed):
    gp = found("perfect", seed, "gp")
    assert gp["rmse"] < 0.002 and gp["coverage"] >= 7 / 8


@quick
def test_gp_covers_hidden_scatter_with_narrower_intervals(seed):
    gp, gpmsa = (found("hidden", seed, each) for each in ("gp", "gpmsa"))
    assert gp["held by measurement"] > 0.85
    assert gp["measurement width"] < gpmsa["measurement width"] / 2


@long
def test_noise_widens_the_parameters_and_is_not_chased(seed):
    noisy, perfect = found("noisy", seed, "gpmsa"), found("perfect", seed, "gpmsa")
    assert noisy["sd of D"] > 4 * perfect["sd of D"]
    assert noisy["noise precision"] < perfect["noise precision"] / 20
    assert noisy["discrepancy"] < 0.002


@long
@pytest.mark.parametrize("study", ["extra-run", "extra-measurement"])
def test_one_more_width_mends_the_prediction_only_near_it(study, seed):
    extra, before = found(study, seed, "gpmsa"), found("perfect", seed, "gpmsa")
    assert extra["error at 12"] < 0.002 and before["error at 12"] > 0.08
    assert 0.01 < extra["rmse"] < 0.7 * before["rmse"]


@long
def test_hidden_scatter_is_read_as_noise_unless_the_prior_is_changed(seed):
    default, changed = found("hidden", seed, "gpmsa"), found("hidden", seed, "low-precision")
    assert default["held by reality"] < 0.6 and default["held by measurement"] > 0.85
    assert changed["held by reality"] > 0.85
    assert changed["training width"] > 3 * default["training width"]


@long
def test_wide_ranges_let_the_parameters_absorb_the_discrepancy(seed):
    gpmsa = found("wide", seed, "gpmsa")
    assert gpmsa["D sigma_a"] == pytest.approx(0.207, abs=0.003)
    assert gpmsa["sd of D sigma_a"] < 0.004 and gpmsa["sd of D"] > 0.03
    assert gpmsa["discrepancy"] < 0.002 and gpmsa["true discrepancy"] > 0.03


@quick
def test_narrow_ranges_leave_it_to_the_discrepancy(seed):
    gpmsa = found("narrow", seed, "gpmsa")
    assert gpmsa["discrepancy"] == pytest.approx(gpmsa["true discrepancy"], abs=0.002)
    assert gpmsa["rmse"] < 0.0005


@long
def test_a_second_hinge_matters_more_than_the_degree(seed):
    def error(degree, hinges):
        return found("scan", seed, f"degree{degree}-hinges{hinges}")["emulator's held-out error"]

    assert error(1, 2) < error(1, 1) / 4 and error(1, 3) < error(1, 2)
    assert min(error(2, 2), error(3, 2)) > error(1, 2) / 1.5


@quick
def test_weights_narrow_the_bands_and_do_not_mend_the_mean(seed):
    weighted, unweighted = (found("weights", seed, each) for each in ("weighted", "unweighted"))
    assert weighted["width"] < 0.5 * unweighted["width"] and weighted["coverage"] == 1
    assert 0.003 < unweighted["rmse"] < 0.008 and 0.003 < weighted["rmse"] < 0.008


@long
def test_a_product_of_weights_is_sharper_and_overconfident(seed):
    product, summed = (found("weights", seed, each) for each in ("product", "weighted"))
    assert product["width"] < 0.15 * summed["width"] and product["coverage"] < 0.7


@long
def test_replicates_widen_the_filters_bands_through_emulator_and_simulator_alike(seed):
    emulated, simulated = (found("replicates", seed, each) for each in ("emulated", "simulated"))
    assert emulated["width"] > 1.5 * found("weights", seed, "weighted")["width"]
    assert emulated["width"] == pytest.approx(simulated["width"], rel=0.1)
    assert 0.7 < emulated["held by reality"] < 0.95


@long
def test_the_unphysical_filter_rules_out_half_the_samples_but_none_that_had_weight(seed):
    alone = found("unphysical", seed, "physical-alone")
    assert alone["share weighted"] == pytest.approx(0.53, abs=0.05)
    assert alone["weight on negative currents"] < 0.05
    assert found("unphysical", seed, "unfiltered")["weight on negative currents"] < 0.001
    assert found("unphysical", seed, "filtered")["D sigma_a"] == pytest.approx(0.21, abs=0.004)


@long
def test_the_hull_keeps_weight_among_the_runs(seed):
    assert found("hull", seed, "hull")["weight outside the hull"] == 0
    assert found("hull", seed, "box")["weight outside the hull"] > 0.1


@long
def test_only_the_top_one_percent_narrows_the_bands(seed):
    widths = [found("top", seed, f"top-{share}")["width"] for share in (1, 5, 10, 50)]
    assert widths[0] < 0.6 * widths[1] and widths[1] == pytest.approx(widths[3], rel=0.05)


@pytest.mark.study
@pytest.mark.parametrize("seed", [301, 302, 303])  # its bounds were also set on 201 to 203
def test_the_filters_bands_do_not_keep_up_with_its_error_away_from_the_data(seed):
    between, far = found("weights", seed, "weighted"), found("far", seed, "filter")
    assert between["width"] < between["training width"]
    assert far["rmse"] > 5 * far["training rmse"] and far["width"] < 2 * far["training width"]


@long
def test_a_second_bmars_mends_the_mean_and_adds_little_spread(seed):
    none, ten, one = (found("discrepancy", seed, each) for each in ("none", "top-10", "top-1"))
    assert ten["rmse"] < min(0.0002, none["rmse"])
    assert ten["sd of discrepancy"] < 0.2 * ten["sd of emulator"]
    assert one["width"] < 0.6 * ten["width"]


@long
def test_local_weights_give_narrower_bands_that_still_cover(seed):
    local, overall = found("local", seed, "local"), found("local", seed, "global")
    assert local["width"] < 0.4 * overall["width"] and local["rmse"] < overall["rmse"]
    assert local["coverage"] > 0.8
