# A constraint between parameters, which keeps two decay rates from trading places.
name: constraints
seed: 1

inputs:
  hours: {range: [0, 6], unit: h}
parameters:
  fast: {range: [0.1, 1.5], unit: 1/h, truth: 0.9}
  slow: {range: [0.1, 1.5], unit: 1/h, truth: 0.3}
constraints: ["slow < fast"]
outputs:
  activity: {unit: kBq}

reality:
  python: decay.py:activity
  constants: {fast: 0.9, slow: 0.3}

experiments:
  train: {grid: 10}
  test: {hours: [0.3, 1, 2.3, 3.7, 5]}
  noise: {sd: 0.5}

simulator:
  python: decay.py:activity
  design: {lhs: 80}

methods: [gp]
trials: {count: 40}
