# A heater's warming, as a curve. Its sensor lags, and its losses grow with its power.
name: heater-curves
seed: 1

inputs:
  power: {range: [5, 40], unit: W}
parameters:
  gain: {range: [1.2, 2.4], unit: K/W}
  lag: {range: [2, 5], unit: min, truth: 3}
outputs:
  rise: {unit: K, index: time, index_unit: min}

reality:
  python: models.py:two_lags

experiments:
  train: {power: [5, 15, 25, 40]}
  test: {power: [10, 20, 33]}
  noise: {sd: 0.2}

simulator:
  python: models.py:one_lag
  design: {lhs: 50}

trials: {count: 40}
