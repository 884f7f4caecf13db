# The share of cells that survive a dose lies between 0 and 1, and is often nearly 0.
name: survival-bounded
seed: 1

inputs:
  dose: {range: [0.5, 10], unit: mg/L}
  hours: {range: [1, 6], unit: h}
parameters:
  potency: {range: [4, 12]}
  steepness: {range: [1.5, 4]}
outputs:
  alive: {min: 0, max: 1}

reality:
  python: models.py:weibull_kill
  vectorised: true

experiments:
  train: {lhs: 16}
  test: {sobol: 24}
  noise: {sd: 0.01}

simulator:
  python: models.py:logistic_kill
  vectorised: true
  design: {lhs: 100}

trials: {count: 40}
