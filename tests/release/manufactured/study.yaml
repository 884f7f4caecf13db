# A small manufactured problem that uses every preset, a user's own method, and every command that
# stores something. Its results from each release are kept in the folders beside it.
seed: 2
inputs:
  width: {range: [1, 8], unit: cm}
parameters:
  slope: {range: [0.3, 0.7], prior: log-uniform}
outputs:
  reflected: {min: 0}
reality: {model: slab-transport, constants: {sigma_t: 1, c: 0.99}}
experiments:
  train: {width: [1, 3, 7]}
  test: {width: [5, 2]}
  noise: {sd: 0.02}
simulator: {python: "models.py:simulator", design: {lhs: 14}}
methods:
  - {preset: gp, ess: 200, draws: 200}
  - {preset: gpmsa, ess: 200, draws: 200}
  - {preset: sepia, ess: 200, draws: 200, priors: {noise_precision: {distribution: gamma, shape: 5, rate: 5}}}
  - {preset: bmars, ess: 200, draws: 200, emulator: {chains: 2, iterations: 2000, draws: 20}}
  - preset: bmars-filter
    draws: 200
    emulator: {chains: 2, iterations: 2000, draws: 20}
    filter: {samples: 100, combine: product}
  - {name: line, python: "models.py:line"}
trials: {count: 2}
