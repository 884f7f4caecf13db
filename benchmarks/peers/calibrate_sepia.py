"""Tune SEPIA, sample with it and predict: PROBLEM.npz ANSWER.npz. Its imports are not timed."""

import sys
import time
import warnings
from functools import partial

import numpy as np
from sepia.SepiaData import SepiaData
from sepia.SepiaModel import SepiaModel
from sepia.SepiaPredict import SepiaFullPrediction

warnings.simplefilter("ignore")
problem = dict(np.load(sys.argv[1]))
inputs, index = problem["x"].shape[1], problem["index"]


def model_of(kronecker):
    runs = {"x_sim": problem["runs"][:, :inputs], "t_sim": problem["runs"][:, inputs:]}
    if kronecker:
        runs = {"xt_sim_sep": [np.unique(each, axis=0) for each in runs.values()]}
    grids = {"y_ind_sim": problem["grid"], "y_ind_obs": index} if len(index) > 1 else {}
    data = SepiaData(
        **runs,
        **grids,
        y_sim=problem["outputs"],
        x_obs=problem["x"],
        y_obs=problem["y"],
        Sigy=problem["sd"] ** 2 * np.eye(len(index)),
    )
    unit = np.outer([0, 1.0], np.ones(problem["runs"].shape[1]))
    data.transform_xt(x_range=unit[:, :inputs], t_range=unit[:, inputs:])
    data.standardize_y()
    if grids:
        data.create_K_basis(int(problem["components"]))
        at_index = np.array([np.interp(index, problem["grid"], each) for each in problem["bumps"]])
        data.create_D_basis(D_sim=problem["bumps"].copy(), D_obs=at_index)
    else:  # a scalar has a discrepancy only as a curve of one point
        data.scalar_out = False
        data.sim_data.K = data.obs_data.K = data.sim_data.D = data.obs_data.D = np.ones((1, 1))
    model = SepiaModel(data)
    model.set_param("lamOs", fix=1.0)
    # Rounding leaves this inverse lopsided, which would shift the posterior a little.
    model.num.SigObs = (model.num.SigObs + model.num.SigObs.T) / 2
    return model


def seconds_of(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def predict(model, samples, batches):
    for x in batches:
        SepiaFullPrediction(x_pred=x, samples=samples, model=model)


def pace(model):
    return seconds_of(lambda: model.do_mcmc(10, prog=False))


np.random.seed(int(problem["seed"]))  # noqa: NPY002  SEPIA draws from the global generator
modes = [False] * (len(problem["runs"]) <= 1000) + [True] * bool(problem["crossed"])
model = model_of(min(modes, key=lambda mode: pace(model_of(mode))) if len(modes) > 1 else modes[0])
tuning, iterations = problem["iterations"]
seconds = seconds_of(lambda: model.tune_step_sizes(tuning // 20, 20, prog=False, verbose=False))
seconds += seconds_of(lambda: model.do_mcmc(iterations, prog=False))
samples = model.get_samples(nburn=iterations // 10)
answer = {"seconds": seconds, **samples}
if len(problem["at"]):
    few = model.get_samples(numsamples=int(problem["draws"]), nburn=iterations // 10)
    # Its time grows as the cube of the points in one call, so it gets the best size of batch.
    answer["predicting"] = min(
        seconds_of(partial(predict, model, few, np.array_split(problem["at"], batches)))
        for batches in (10, 20, 40)
    )
np.savez(sys.argv[2], **answer)
